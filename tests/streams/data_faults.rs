//! Data faults in the records of a socket.

use crate::sandbox::Sandbox;

#[test]
fn a_record_with_a_data_fault_ends_a_stream_or_is_rejected() {
    let sandbox = Sandbox::with(&[]);
    let run = |flags: &[&str]| {
        let address = super::serving("{\"ts\":1,\"v\":5}\n{\"ts\":2,\"v\":\"x\"}\n{\"ts\":13,\"v\":7}\n");
        let statements =
            "$w = window $e range 10 on ts; $x = group $w into sum($w[*].v); write jsonl $x to '-';";
        sandbox.write("s.meteor", format!("using stream; $e = read socket from '{address}'; {statements}"));
        sandbox.freshet(&[&["run", "s.meteor"], flags].concat())
    };
    let failed = run(&[]);
    assert!(failed.code == Some(1) && failed.stderr.contains("not numbers: \"x\""), "{failed:?}");
    let rejecting = run(&["--rejects", "bad.jsonl"]);
    assert_eq!((rejecting.code, rejecting.stdout.as_str()), (Some(0), "5\n7\n"), "{rejecting:?}");
    let list = sandbox.read("bad.jsonl");
    assert!(list.lines().count() == 1 && list.contains(r#"{\"ts\":2,\"v\":\"x\"}"#), "{list}");
}
