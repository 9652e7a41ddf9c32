//! Whether a run fails, and which records it rejects, depends on neither the optimiser, the workers nor saved state.

use std::collections::BTreeSet;

use freshet_lowering::Report;
use freshet_plan::primitive::explain;
use freshet_plan::{Output, RunError};

use super::memory::{Page, Table};
use super::random::Random;
use super::reruns::{edit, start};
use super::{all_seeds, expected, placement, prepared, reference, seeds};

/// The rows and the rejected records of a run, unless it fails.
type Verdict = Option<(String, BTreeSet<String>)>;

fn plain_verdict(output: &Output) -> Verdict {
    let faults = reference::faults(&output.node);
    let rejects =
        faults.iter().filter_map(|tally| tally.rejection()).map(|(reason, text)| format!("{reason} {text}"));
    faults.iter().all(|tally| !tally.fatal).then(|| (expected(output), rejects.collect()))
}

fn verdict(outcome: Result<Report, RunError>, page: &Page) -> Verdict {
    let report = outcome.inspect_err(|error| assert!(!error.message.contains("internal"), "{error}")).ok()?;
    let reason = |reason: &str| {
        reason.rsplit_once(" (").filter(|_| reason.ends_with(" times)")).map_or(reason, |it| it.0).to_owned()
    };
    Some((
        page.text(),
        report.rejects.iter().map(|it| format!("{} {}", reason(&it.reason), it.text)).collect(),
    ))
}

/// A random plan on the tables, which rejects its faulty rows for every other seed.
fn random_output(random: &mut Random, seed: u64, tables: &[Table], page: &Page) -> Output {
    let steps = 1 + random.below(4);
    let root = random.plan(&Vec::from_iter(tables.iter().map(Table::node)), steps).pop().unwrap();
    let mut outputs = [page.output(root.clone(), random.order(root.width()))];
    if seed % 2 == 1 {
        freshet_optimizer::reject_faulty_rows(&mut outputs);
    }
    outputs[0].clone()
}

#[test]
fn random_plans_fail_and_reject_as_in_the_plain_evaluator() {
    let (mut failed, mut rejecting) = (0, 0);
    for seed in all_seeds(400) {
        let (mut random, page) = (Random::with_data_faults(seed), Page::default());
        let tables = ["left", "right"].map(|name| Table::new(name, random.files()));
        let output = random_output(&mut random, seed, &tables, &page);
        let want = plain_verdict(&output);
        failed += u64::from(want.is_none());
        rejecting += u64::from(want.as_ref().is_some_and(|(_, rejects)| !rejects.is_empty()));
        for (optimize, workers) in [(false, 2), (true, 1), (true, 3)] {
            let outputs = prepared(&output, optimize, false);
            let got = verdict(freshet_lowering::run(&outputs, &placement(workers, workers == 2)), &page);
            assert_eq!(got, want, "seed {seed}:\n{}\nran as\n{}", explain(&[output]), explain(&outputs));
        }
    }
    let all = seeds(400).end;
    assert!(
        failed * 20 > all && failed * 2 < all && rejecting * 20 > all,
        "{failed} failed, {rejecting} rejected"
    );
}

#[test]
fn reruns_fail_and_reject_as_fresh_runs_do() {
    for seed in all_seeds(60) {
        let (mut random, page) = (Random::with_data_faults(seed), Page::default());
        let tables = ["left", "right"].map(|name| Table::new(name, random.files()));
        let (output, folder) =
            (random_output(&mut random, seed, &tables, &page), tempfile::tempdir().unwrap());
        for round in 0..4 {
            let (outputs, placement) =
                (prepared(&output, true, true), placement(1 + random.below(3), round == 2));
            let outcome = start(folder.path(), "job", &outputs, placement).update(&|| Ok(None));
            let plan = explain(std::slice::from_ref(&output));
            assert_eq!(
                verdict(outcome, &page),
                plain_verdict(&output),
                "seed {seed}, round {round}:\n{plan}"
            );
            edit(&mut random, &tables[round % 2]);
        }
    }
}
