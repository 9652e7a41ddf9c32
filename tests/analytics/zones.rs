//! Dates in time zones, above all where the clocks jump.

use super::{assert_refused, lines_of};
use crate::sandbox::Sandbox;

#[test]
fn local_times_follow_the_clocks() {
    let cases = [
        ("date('2024-07-01 12:00', f, berlin)", "2024-07-01T10:00:00Z"),
        ("date('2024-03-31 02:30', f, berlin)", "2024-03-31T01:30:00Z"),
        ("date('2024-10-27 02:30', f, berlin)", "2024-10-27T00:30:00Z"),
        ("date('2024-07-01 12 -0100', '%Y-%m-%d %H %z', berlin)", "2024-07-01T13:00:00Z"),
        ("formatDate('2024-10-27T01:30:00Z', '%H:%M %z', berlin)", "02:30 +0100"),
        (
            "formatDate('2024-01-01T01:00:00Z', '%Y-%m-%d %H:%M %z', 'America/St_Johns')",
            "2023-12-31 21:30 -0330",
        ),
        ("truncate('2024-10-27T01:30:00Z', 'hour', berlin)", "2024-10-27T01:00:00Z"),
        ("truncate('2024-10-27T12:00:00Z', 'day', berlin)", "2024-10-26T22:00:00Z"),
        ("truncate('2024-05-01T10:20:30Z', 'hour', 'Asia/Kolkata')", "2024-05-01T09:30:00Z"),
        ("truncate('2018-11-04T12:00:00Z', 'day', 'America/Sao_Paulo')", "2018-11-04T03:00:00Z"),
        ("truncate('1969-12-31T23:59:59.5Z', 'second')", "1969-12-31T23:59:59Z"),
        ("truncate('2024-05-01T10:20:30Z', 'minute')", "2024-05-01T10:20:00Z"),
        ("truncate('2021-01-03T23:00:00Z', 'week')", "2020-12-28"),
        ("truncate('2021-01-03T23:00:00Z', 'week', berlin)", "2021-01-03T23:00:00Z"),
        ("truncate('2024-03-31T22:30:00Z', 'month', berlin)", "2024-03-31T22:00:00Z"),
        ("truncate('2024-06-30T12:00:00Z', 'quarter')", "2024-04-01"),
        ("truncate('2024-06-30T12:00:00Z', 'year', berlin)", "2023-12-31T23:00:00Z"),
        ("addDays('2024-03-30T11:00:00Z', 1, berlin)", "2024-03-31T10:00:00Z"),
        ("addDays('2024-03-30T01:30:00Z', 1, berlin)", "2024-03-31T01:30:00Z"),
        ("addDays('2024-10-27T01:30:00Z', 0, berlin)", "2024-10-27T01:30:00Z"),
        ("addMonths('2024-01-30T23:00:00Z', 3, berlin)", "2024-04-29T22:00:00Z"),
    ];
    let sandbox = Sandbox::with(&[]);
    let all = cases.map(|case| case.0).join(", ");
    let script = format!("f = '%Y-%m-%d %H:%M'; berlin = 'Europe/Berlin'; $y = [[{all}]];");
    let results: Vec<String> = serde_json::from_str(&lines_of(&sandbox, &script, &[])[0]).unwrap();
    assert_eq!(Vec::from_iter(cases.iter().zip(&results).map(|(case, it)| (case.0, it.as_str()))), cases);
}

#[test]
fn an_unknown_zone_or_unit_is_refused() {
    let sandbox = Sandbox::with(&[]);
    for (call, code, words) in [
        ("truncate(d, 'day', 'Europe/Berlim')", 2, "the name of a time zone"),
        ("addDays(d, 1, 'Berlin')", 2, "the name of a time zone"),
        ("truncate(d, 'days')", 2, "the units are"),
        ("formatDate(d, '%Y', zone)", 1, "the name of a time zone"),
    ] {
        let script = format!("$x = [{{d: '2024-01-01', zone: 'Mars'}}]; $y = transform $x into {call};");
        assert_refused(&sandbox, &script, code, words);
    }
}
