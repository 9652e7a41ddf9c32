//! A scratch folder in which tests run the `freshet` binary as a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    /// None if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// A folder with these files, given by name and content.
    pub fn with(files: &[(&str, &str)]) -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| sandbox.write(name, content));
        sandbox
    }

    /// A folder with a copy of everything in `folder`.
    pub fn copy_of(folder: &Path) -> Sandbox {
        let sandbox = Sandbox::with(&[]);
        files_under(folder).iter().for_each(|name| sandbox.write(name, fs::read(folder.join(name)).unwrap()));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The text of a file, or of the parts of a stored folder.
    pub fn read(&self, name: &str) -> String {
        let path = self.path(name);
        if path.is_dir() {
            let parts = files_under(&path).into_iter().filter(|part| part.starts_with("part-"));
            return parts.map(|part| self.read(&format!("{name}/{part}"))).collect();
        }
        String::from_utf8_lossy(&fs::read(path).unwrap_or_else(|error| panic!("{name}: {error}")))
            .into_owned()
    }

    pub fn files(&self) -> Vec<String> {
        files_under(self.0.path())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_freshet"));
        command.args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn freshet(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.freshet(arguments);
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
        outcome
    }
}

/// The paths of all files below the folder, relative to it and sorted.
pub fn files_under(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(files_under(&entry.path()).iter().map(|inner| format!("{name}/{inner}")));
        } else {
            files.push(name);
        }
    }
    files.sort();
    files
}
