//! Exit codes, messages and `explain`.

use crate::sandbox::Sandbox;

const PEOPLE: &str = "name,dept,pay,note\nAda,dev,10,x\nBo,dev,20,y\nCy,ops,x,z\n";

fn with_script(script: &str) -> Sandbox {
    Sandbox::with(&[
        ("job.meteor", script),
        ("people.csv", PEOPLE),
        ("depts.json", r#"[{"code": "dev", "floor": 2}]"#),
    ])
}

#[test]
fn a_script_fault_shows_its_place_its_line_and_a_suggestion() {
    let sandbox = with_script(
        "$p = read from 'people.csv';\n$p = transform $p into lenght(name);\nwrite $p to 'out.json';",
    );
    for command in ["run", "check", "explain"] {
        let outcome = sandbox.freshet(&[command, "job.meteor"]);
        let lines: Vec<_> = outcome.stderr.lines().collect();
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""));
        assert!(
            lines[0].starts_with("error: job.meteor:2:24: ") && lines[0].contains("`lenght`"),
            "{lines:?}"
        );
        assert_eq!(
            lines[1..],
            [
                " 2 | $p = transform $p into lenght(name);",
                "   |                        ^^^^^^",
                "help: did you mean `length`?"
            ]
        );
    }
}

#[test]
fn bad_arguments_exit_with_2() {
    let sandbox = with_script("");
    let flags = [
        ["--workers", "0"],
        ["--now", "soon"],
        ["-p", "nameless"],
        ["--seed", "x"],
        ["absent.pig", "--"],
        ["people.csv", "--"],
    ];
    for [flag, value] in flags {
        let outcome = sandbox.freshet(&["run", "job.meteor", flag, value]);
        assert!(outcome.code == Some(2) && outcome.stderr.contains(flag), "{outcome:?}");
    }
}

#[test]
fn a_failed_run_names_both_lines_and_replaces_no_output() {
    let sandbox = with_script(
        "$p = read from 'people.csv';\nwrite $p to 'first.json';\n$d = read from 'depts.json';\nwrite $d to 'second.json';",
    );
    sandbox.write("first.json", "earlier");
    sandbox.write("depts.json", "[\n{\"code\": 1},\n{\"code\" 2}\n]");
    let files = sandbox.files();
    let outcome = sandbox.freshet(&["run", "job.meteor"]);
    assert!(
        outcome.code == Some(1) && outcome.stderr.starts_with("error: job.meteor:3:6: depts.json:3: "),
        "{outcome:?}"
    );
    assert_eq!((sandbox.files(), sandbox.read("first.json")), (files, "earlier".into()));
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    let sandbox = with_script("$p = read from 'people.csv';\nwrite $p to './people.csv';");
    assert!(sandbox.freshet(&["run", "job.meteor"]).stderr.contains("both an input and an output"));
    assert_eq!(sandbox.read("people.csv"), PEOPLE);
}

#[test]
fn data_goes_to_standard_output_and_warnings_do_not() {
    let sandbox = with_script(
        "$p = read from 'people.csv';\n$p = transform $p into (int) pay * times;\nwrite jsonl $p to '/dev/stdout';",
    );
    let outcome = sandbox.succeed(&["run", "job.meteor", "-p", "times=3", "--rejects", "bad.jsonl"]);
    assert_eq!(outcome.stdout, "30\n60\n");
    assert!(
        outcome.stderr.starts_with("warning: job.meteor:2:") && outcome.stderr.lines().count() == 1,
        "{outcome:?}"
    );
}

#[test]
fn under_columns_a_record_that_is_no_object_is_a_data_fault() {
    let sandbox = with_script("$rows = [{a: 1}, [2, 3]];\nwrite $rows to 'out.csv' columns ['a', 'b'];");
    let outcome = sandbox.freshet(&["run", "job.meteor"]);
    let is_named = outcome.stderr.contains("`columns` needs records that are objects: [2,3]");
    assert!(outcome.code == Some(1) && is_named && !sandbox.path("out.csv").exists(), "{outcome:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_stream_that_cannot_be_written_keeps_files_from_being_replaced() {
    let sandbox = with_script("$a = [1]; write $a to 'out.json'; write $a to '-';");
    let status = sandbox
        .command(&["run", "job.meteor"])
        .stdout(std::fs::File::create("/dev/full").unwrap())
        .output()
        .unwrap()
        .status;
    assert_eq!((status.code(), sandbox.path("out.json").exists()), (Some(1), false));
}

#[test]
fn an_output_is_kept_off_the_script_and_warned_of_among_the_inputs() {
    let sandbox = with_script("$a = [1]; write json $a to 'job.meteor';");
    assert_eq!(sandbox.freshet(&["run", "job.meteor"]).code, Some(2));
    for (input, output, warns) in [
        ("*.csv", "./out.csv", true),
        (".", "in/out.json", true),
        ("*.csv", "in/out.csv", false),
        (".", "_out.json", false),
    ] {
        sandbox.write("job.meteor", format!("$a = read csv from '{input}'; write $a to '{output}';"));
        assert_eq!(
            sandbox.succeed(&["check", "job.meteor"]).stderr.contains("among the inputs"),
            warns,
            "{input} {output}"
        );
    }
}

#[test]
fn the_files_of_a_folder_decide_its_format_and_a_mean_outlasts_its_sum() {
    let sandbox =
        with_script("$a = read from 'in'; $m = group $a into mean($a[*].at); write jsonl $m to '-';");
    ["in/a.csv", "in/b.CSV"].iter().for_each(|name| sandbox.write(name, "at\n9000000000000000000\n"));
    assert_eq!(sandbox.succeed(&["run", "job.meteor"]).stdout, "9e18\n");
}

#[test]
fn explain_shows_what_the_optimiser_did() {
    let sandbox = with_script(
        "$p = read from 'people.csv'; $d = read from 'depts.json';
        $pairs = join $p, $d into { $p.dept, $p.pay, $d.code, $d.floor };
        $pairs = filter $pairs where dept == code and floor > 1;
        $sums = group $g in $pairs by $g.floor into { $g.floor, n: count($g), pay: sum($g[*].pay) };
        write $sums to 'out.json';",
    );
    let plan = |flags: &[&str]| sandbox.succeed(&[&["explain", "job.meteor"], flags].concat()).stdout;
    let (optimised, written) = (plan(&[]), plan(&["--no-optimize"]));
    assert!(
        optimised.starts_with("Operator plan\n") && optimised.contains("$sums = group($pairs by"),
        "{optimised}"
    );
    assert!(optimised.contains("Source csv 'people.csv', reading dept, pay"), "{optimised}");
    assert!(
        optimised.contains("Accumulate") && !optimised.contains("bag") && !optimised.contains("grid_cells"),
        "{optimised}"
    );
    assert!(written.contains("bag") && written.contains("grid_cells"), "{written}");
}
