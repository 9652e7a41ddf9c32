//! Damaged files: no reader panics, and no cut changes what is read or rejected.

use prop::sample::Index;

use super::*;

const WORKBOOK: &[u8] = include_bytes!("../../../tests/fixtures/files/sales.xlsx");
const PARQUET: &[u8] = include_bytes!("../../../tests/fixtures/files/duckdb.parquet");

const TEXTS: [&str; 7] = [
    "a,b\n1,\"x\ny\"\n2,NA\n\"3\",\"q\"\"r\"\n,\n4,é\n5, 6\n",
    "Title\n\na;b\r\n1,5;x\r\n1.234,5;\"y;z\"\r\nNULL;w\r\n",
    "a, b\n1, \"x, y\"\n2, z\n3, \"\"\n",
    "\"a\",\"b\",\n\"1\",\"\",\n\"2\",\"x\",\n",
    "{\"a\":1}\n{\"a\":[2,{\"b\":\"é\\\"\"}]}\n[3]\n\"x\"\n",
    "[\n  {\"a\": 1},\n  {\n    \"a\": [2, \"]\"]\n  },\n  3\n]\n",
    "[{\"a\":1},{\"a\":\"é,\"},[2],3]",
];

fn damage(bytes: impl Strategy<Value = u8>) -> impl Strategy<Value = Vec<(Index, Option<u8>)>> {
    prop::collection::vec((any::<Index>(), prop::option::of(bytes)), 0..4)
}

/// The rows, and the list of rejects.
fn outcome(
    path: &Path,
    format: &FormatSpec,
    sizes: Sizes,
    is_lenient: bool,
    cut: Cut,
) -> Result<String, String> {
    let source = with_sizes(sizes, is_lenient).source(path.to_str().unwrap(), format.clone())?;
    let (rows, file) = (rows(&*source, cut)?, &settled(&*source)?[0]);
    source.inspector().detected(file).and(source.inspector().columns(file)).map_err(|error| error.message)?;
    Ok(format!("{rows:?} {:?}", source.rejects(file).map_err(|error| error.message)?))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_cut_of_damaged_text_gives_the_same(
        sample in 0..TEXTS.len(),
        edits in damage(prop::sample::select(b"\",;[]{} \r\n\\1\xe9".to_vec())),
        size in 1..30_usize,
    ) {
        let mut bytes = TEXTS[sample].as_bytes().to_vec();
        for (place, byte) in edits {
            let place = place.index(bytes.len());
            bytes.splice(place..place + usize::from(byte.is_none()), byte);
        }
        let (file, is_text) = (tempfile::NamedTempFile::new().unwrap(), str::from_utf8(&bytes).is_ok());
        fs::write(file.path(), bytes).unwrap();
        let quoted = FormatSpec::named("quoted").with("multiline", true).with("header", true);
        let formats = if sample < 4 { [csv(None), quoted] } else { [FormatSpec::named("json"), FormatSpec::named("jsonl")] };
        let (usual, small) = (Sizes::default(), Sizes { range: size, content: size, ..Sizes::default() });
        // The excerpt in a message about JSON ends with its piece, and broken text is found before any other flaw
        // of its piece. No run varies the size of those.
        let small = if sample < 4 && is_text { Sizes { piece: size, ..small } } else { small };
        for format in &formats {
            let [strict, lenient] = [false, true].map(|it| outcome(file.path(), format, usual, it, Cut::ByRange));
            for cut in [Cut::ByRange, Cut::ByContent] {
                prop_assert_eq!(&outcome(file.path(), format, small, false, cut), &strict);
                prop_assert_eq!(&outcome(file.path(), format, small, true, cut), &lenient);
            }
            prop_assert!(strict.is_err() || strict == lenient, "{strict:?} {lenient:?}");
        }
    }

    #[test]
    fn a_damaged_binary_file_is_read_or_named(is_workbook: bool, edits in damage(any::<u8>())) {
        let (bytes, format) = match is_workbook {
            true => (WORKBOOK, FormatSpec::named("xlsx")),
            false => (PARQUET, FormatSpec::named("parquet")),
        };
        let (mut bytes, is_whole) = (bytes.to_vec(), edits.is_empty());
        for (place, byte) in edits {
            let place = place.index(bytes.len());
            bytes[place] = byte.unwrap_or(bytes[place] ^ 1);
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), bytes).unwrap();
        let path = file.path().to_str().unwrap();
        if let Err(message) = rows(&*Connectors::default().source(path, format).unwrap(), Cut::ByContent) {
            prop_assert!(!is_whole && message.contains(path), "{message}");
        }
    }
}
