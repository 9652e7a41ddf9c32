//! The cells of a workbook, as ECMA-376 has them.

use std::io::Write;
use std::sync::Arc;

use freshet_plan::fields::Expected;
use zip::write::SimpleFileOptions;

use super::*;

const FORMATS: [&str; 5] = ["0.00 kg", "00000", "yyyy-mm-dd", "hh:mm:ss.000", "#,##0 &quot;days&quot;"];

/// The records of a sheet. A cell is a text, `=` and a formula without a value, `#` and an error, or a number
/// that `@` and the place of its format may follow.
fn read(rows: &[&[&str]], merged: &str, sizes: Sizes) -> Result<String, String> {
    let cell = |text: &&str| match text.split_once('@').unwrap_or((text, "0")) {
        ("", _) => "<c/>".to_owned(),
        (formula, _) if formula.starts_with('=') => format!("<c><f>{}</f></c>", &formula[1..]),
        (error, _) if error.starts_with('#') => format!("<c t=\"e\"><v>{error}</v></c>"),
        (number, style) if number.parse::<f64>().is_ok() => format!("<c s=\"{style}\"><v>{number}</v></c>"),
        _ => format!("<c t=\"inlineStr\"><is><t>{}</t></is></c>", text.trim_start_matches('\'')),
    };
    let rows = String::from_iter(
        rows.iter().map(|row| format!("<row>{}</row>", String::from_iter(row.iter().map(cell)))),
    );
    let merged = if merged.is_empty() {
        String::new()
    } else {
        format!("<mergeCells><mergeCell ref=\"{merged}\"/></mergeCells>")
    };
    let formats =
        (164..).zip(FORMATS).map(|(id, code)| format!("<numFmt numFmtId=\"{id}\" formatCode=\"{code}\"/>"));
    let styles = [0].into_iter().chain(164..164 + FORMATS.len()).map(|id| format!("<xf numFmtId=\"{id}\"/>"));
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |to: &str, target: &str| {
        format!(
            "<Relationships><Relationship Id=\"r1\" Type=\"{kind}/{to}\" Target=\"{target}\"/></Relationships>"
        )
    };
    let parts = [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/s.xml")),
        (
            "xl/workbook.xml",
            format!(
                "<workbook xmlns:r=\"{kind}\"><sheets><sheet name=\"S\" sheetId=\"1\" r:id=\"r1\"/></sheets></workbook>"
            ),
        ),
        (
            "xl/styles.xml",
            format!(
                "<styleSheet><numFmts>{}</numFmts><cellXfs>{}</cellXfs></styleSheet>",
                String::from_iter(formats),
                String::from_iter(styles)
            ),
        ),
        ("xl/worksheets/s.xml", format!("<worksheet><sheetData>{rows}</sheetData>{merged}</worksheet>")),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut archive = zip::ZipWriter::new(file.as_file());
    for (name, text) in parts {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
    let format = FormatSpec::named("xlsx");
    let source = with_sizes(sizes, false).source(file.path().to_str().unwrap(), format)?;
    let source = source.expecting(Arc::new(Expected { is_copied: true, ..Expected::default() })).unwrap();
    Ok(String::from_iter(super::rows(&*source, Cut::ByContent)?.iter().map(|row| row[0].to_string())))
}

fn usual(rows: &[&[&str]]) -> Result<String, String> {
    read(rows, "", Sizes::default())
}

#[test]
fn a_number_format_makes_a_date_only_without_a_place_for_digits() {
    let records = usual(&[&["kg", "zip", "day", "at", "n"], &["12.5@1", "501@2", "45407@3", "0.5@4", "3@5"]]);
    assert_eq!(records.unwrap(), r#"{"kg":12.5,"zip":"00501","day":"2024-04-25","at":"12:00:00","n":3}"#);
}

#[test]
fn a_column_has_one_type() {
    let records = usual(&[
        &["name", "n", "day", "id"],
        &["two\nlines", "1.125", "45407@3", "7"],
        &["b", "'2", "N/A", "x7"],
        &["c", "#N/A", "2024-05-01", "8"],
    ]);
    let expected = [
        r#"{"name":"two\nlines","n":1.125,"day":"2024-04-25","id":"7"}"#,
        r#"{"name":"b","n":2,"day":null,"id":"x7"}"#,
        r#"{"name":"c","n":null,"day":"2024-05-01","id":"8"}"#,
    ];
    assert_eq!(records.unwrap(), expected.concat());
}

#[test]
fn each_row_of_a_merged_range_has_its_value() {
    let records = read(&[&["region", "n"], &["north", "1"], &["", "2"]], "A2:A3", Sizes::default());
    assert_eq!(records.unwrap(), r#"{"region":"north","n":1}{"region":"north","n":2}"#);
}

#[test]
fn a_title_and_a_total_are_no_records() {
    let records = usual(&[&["Sales report"], &[], &["shop", "n"], &["a", "1"], &["b", "2"], &["Total", "3"]]);
    assert_eq!(records.unwrap(), r#"{"shop":"a","n":1}{"shop":"b","n":2}"#);
}

#[test]
fn a_formula_without_a_value_is_no_null() {
    assert!(
        usual(&[&["a", "n"], &["x", "=1+1"]]).unwrap_err().contains("the formula in B2 has no saved value")
    );
    let failed = usual(&[&["a", "n"], &["two\nlines", "1"], &["y", "#DIV/0!"]]).unwrap_err();
    assert!(failed.contains(":3: ") && failed.contains("`nulls ['#DIV/0!']`"), "{failed}");
}

#[test]
fn a_workbook_past_the_limit_is_refused() {
    let (text, sizes) = ("x".repeat(20_000), Sizes { max_record: 1000, ..Sizes::default() });
    assert!(read(&[&["a"], &[&text]], "", sizes).unwrap_err().contains("--max-record"));
}
