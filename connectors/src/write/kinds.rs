//! Keeps an output from passing for a file of another kind, and from replacing one.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use freshet_plan::format::WriteFormat;

use crate::location::ends_in;
use crate::packing::Packing;

/// The endings of binary files that freshet does not write.
const BINARY_ENDINGS: &str = "7z accdb arrow db db3 dbf ddb doc docx dta duckdb feather gif gpkg h5 hdf5 jar jpeg jpg \
    mdb npy npz ods odt pdf pickle pkl png pptx rar rdata rds sas7bdat sav sqlite sqlite3 tar tgz xlsb xlsm xpt";

/// How some binary files start whose first bytes could be text.
const SIGNATURES: [(usize, &[u8], &str); 7] = [
    (0, b"SQLite format 3\0", "a SQLite database"),
    (8, b"DUCK\x40\0", "a DuckDB database"),
    (0, b"PK\x03\x04", "a ZIP archive or an office document"),
    (0, b"%PDF-1.", "a PDF document"),
    (0, b"ARROW1\0", "an Arrow file"),
    (0, b"Obj\x01", "an Avro file"),
    (257, b"ustar\0", "a tar archive"),
];

/// How much of a file tells its kind.
const HEAD_BYTES: u64 = 4096;

/// Refuses a name that would make other programs take the output for what it is not.
pub fn check_name(path: &Path, format: &WriteFormat) -> Result<(), String> {
    let is_parquet = matches!(format, WriteFormat::Parquet | WriteFormat::ParquetParts(_));
    let binary = BINARY_ENDINGS.split(' ').find(|ending| is_file(format) && ends_in(path, ending));
    let cause = if ends_in(path, "xlsx") {
        "`.xlsx` files are only read; for a spreadsheet, write CSV"
    } else if ends_in(path, "parquet") && !is_parquet {
        "the name ends in `.parquet`, but the format is text; use `write parquet` or `ParquetStorer`"
    } else if is_parquet && Packing::of_name(path).is_some() {
        "Parquet compresses its columns itself, so its name takes no further ending"
    } else if let Some(ending) = binary {
        &format!(
            "`.{ending}` files are not written; choose a name that ends as its format does, such as `.csv`"
        )
    } else {
        return Ok(());
    };
    Err(format!("{}: {cause}", path.display()))
}

/// A folder of parts has its own guard: it replaces only what freshet wrote.
fn is_file(format: &WriteFormat) -> bool {
    !matches!(format, WriteFormat::Delimited { .. } | WriteFormat::Parts(_) | WriteFormat::ParquetParts(_))
}

/// Fails if the path holds a file of another kind than the format and the name stand for.
pub fn check_content(path: &Path, format: &WriteFormat) -> io::Result<()> {
    if !is_file(format) || !super::place::replaceable(path)?.is_some_and(|target| target.is_file()) {
        return Ok(());
    }
    let mut head = Vec::new();
    match File::open(path) {
        Ok(file) => file.take(HEAD_BYTES).read_to_end(&mut head)?,
        // A file that may only be written is there to be written.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
        Err(error) => return Err(error),
    };
    let is_parquet = matches!(format, WriteFormat::Parquet);
    let kind = match kind_of(&head) {
        Kind::Other(kind) => kind,
        Kind::Parquet if !is_parquet => "a Parquet file",
        Kind::Packed if Packing::of_name(path).is_none() => "a compressed file",
        Kind::Text if is_parquet && !head.is_empty() && !ends_in(path, "parquet") => "a text file",
        _ => return Ok(()),
    };
    Err(io::Error::other(format!("it is {kind}; remove it, choose another path, or pass --overwrite")))
}

enum Kind {
    Text,
    Packed,
    Parquet,
    Other(&'static str),
}

fn kind_of(head: &[u8]) -> Kind {
    let has =
        |(at, bytes, _): &&(usize, &[u8], &str)| head.get(*at..).is_some_and(|it| it.starts_with(bytes));
    let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    match head {
        // A header of CSV could start with the same letters, but not go on with a control character.
        [b'P', b'A', b'R', b'1', 0x15, ..] => Kind::Parquet,
        _ if Packing::of_content(head).is_some() || matches!(head, [b'B', b'Z', b'h', _, 0x17, ..]) => {
            Kind::Packed
        }
        _ if let Some((.., kind)) = SIGNATURES.iter().find(has) => Kind::Other(kind),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Kind::Text,
        _ if head.contains(&0) && !is_utf8 => Kind::Other("a binary file"),
        _ => Kind::Text,
    }
}
