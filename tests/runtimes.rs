//! The programs that user code needs, without which its tests are skipped.

use std::io::Write;

/// Whether the program is on the PATH. If not, it says what is skipped, except under CI, where it fails.
pub fn has(program: &str, test: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).any(|folder| folder.join(program).is_file());
    assert!(found || std::env::var_os("CI").is_none(), "{test} needs `{program}`, which CI must install");
    if !found {
        // The test harness would hide what `eprintln!` prints.
        let _ = writeln!(std::io::stderr(), "skipped {test}: `{program}` is not on the PATH");
    }
    found
}

/// Whether all is there that the script calls on.
pub fn has_all_for(script: &str, test: &str) -> bool {
    let signs = [("python", "python3"), ("jython", "python3"), ("javaudf", "java"), ("rscript", "Rscript")];
    signs.iter().all(|(sign, program)| !script.to_lowercase().contains(sign) || has(program, test))
}
