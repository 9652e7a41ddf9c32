"""Checks freshet's readers and writers against other programs.

Usage: formats.py BINARY [DATA]     DATA holds the folders csv-spectrum, febrl and dblp-acm.
       formats.py --fixtures DIR    writes the Parquet files and the workbook of tests/fixtures/files.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import openpyxl
import polars

# For each column: its value in SQL, and as freshet writes it in JSON.
COLUMNS = {
    "flag": ("true", "true"),
    "tiny": ("-8::TINYINT", "-8"),
    "long": ("-9223372036854775807::BIGINT", "-9223372036854775807"),
    "unsigned": ("4294967295::UINTEGER", "4294967295"),
    "huge": ("18446744073709551615::UBIGINT", "18446744073709551615"),
    "single": ("0.1::FLOAT", "0.1"),
    "real": ("-1e-300::DOUBLE", "-1e-300"),
    "money": ("-12.30::DECIMAL(9, 2)", "-12.30"),
    "wide": ("'-12345678901234567890123.45'::DECIMAL(30, 2)", "-12345678901234567890123.45"),
    "text": ("'é😀\"'", '"é😀\\""'),
    "day": ("DATE '1969-12-31'", '"1969-12-31"'),
    "instant": ("TIMESTAMP '1969-12-31 23:59:59.123'", '"1969-12-31T23:59:59.123Z"'),
    "nanos": ("TIMESTAMP_NS '2024-01-31 08:30:00'", '"2024-01-31T08:30:00Z"'),
    "zoned": ("TIMESTAMPTZ '2024-01-31 08:30:00+02'", '"2024-01-31T06:30:00Z"'),
    "clock": ("TIME '08:30:01.5'", '"08:30:01.5"'),
    "lists": ("[[1, NULL], [], NULL, [2]]", "[[1, null], [], null, [2]]"),
    "pairs": ("{x: [{y: 'a'}, {y: NULL}], z: 1}", '{"x": [{"y": "a"}, {"y": null}], "z": 1}'),
    "record": ("{x: [{y: 'a'}, NULL, {y: NULL}], z: 1}", '{"x": [{"y": "a"}, null, {"y": null}], "z": 1}'),
}
# Polars has no types for these.
DUCKDB_COLUMNS = {
    "id": ("'00112233-4455-6677-8899-aabbccddeeff'::UUID", '"00112233-4455-6677-8899-aabbccddeeff"'),
    "map": ("MAP {'k': [1], 'l': NULL}", '{"k": [1], "l": null}'),
    "document": ('\'{"a": [1, "b"]}\'::JSON', '{"a": [1, "b"]}'),
    "span": ("INTERVAL '1 month 2 days 3 seconds'", '{"months": 1, "days": 2, "milliseconds": 3000}'),
}
ROWS = 5000


def parsed(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


def sql(statement: str) -> Any:
    return duckdb.sql(statement)


def meteor(script: str) -> list[Any]:
    Path("s.meteor").write_text(script, encoding="utf-8")
    run = subprocess.run([BINARY, "run", "s.meteor"], capture_output=True, check=False, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    assert all("`encoding`" in line for line in run.stderr.splitlines()), run.stderr
    return [parsed(line) for line in run.stdout.split("\n") if line]


def records(path: object, properties: str = "") -> list[Any]:
    return meteor(f"$x = read from '{path}' {properties}; write jsonl $x to '-';")


def table(columns: dict[str, tuple[str, str]]) -> tuple[str, list[Any]]:
    """A query in whose rows each column is null in its turn, and the records that it stands for."""
    cases = [
        f'CASE WHEN i % 7 <> {n % 7} THEN {value} END AS "{name}"'
        for n, (name, (value, _)) in enumerate(columns.items())
    ]
    values = [(name, parsed(text)) for name, (_, text) in columns.items()]
    expected = [
        {"i": i} | {name: None if i % 7 == n % 7 else value for n, (name, value) in enumerate(values)}
        for i in range(ROWS)
    ]
    return f"SELECT i, {', '.join(cases)} FROM range({ROWS}) t(i) ORDER BY i", expected


def check_theirs() -> None:
    query, expected = table(COLUMNS | DUCKDB_COLUMNS)
    for options in [
        "COMPRESSION snappy",
        "COMPRESSION gzip",
        "COMPRESSION zstd, PARQUET_VERSION v2",
        "COMPRESSION lz4",
        "COMPRESSION brotli",
    ]:
        sql(f"COPY ({query}) TO 'duckdb.parquet' ({options}, ROW_GROUP_SIZE 2048)")
        assert records("duckdb.parquet") == expected, options
    query, expected = table(COLUMNS)
    sql(f"COPY ({query}) TO 'plain.parquet'")
    polars.read_parquet("plain.parquet").write_parquet("polars.parquet", row_group_size=1500, data_page_size=512)
    assert records("polars.parquet") == expected
    print(f"Parquet of DuckDB ({len(COLUMNS | DUCKDB_COLUMNS)} types, 5 codecs) and of Polars reads right")


def check_ours() -> None:
    meteor("$x = read from 'plain.parquet'; write $x to 'meteor.parquet';")
    pig = "a = LOAD 'plain.parquet' USING ParquetLoader(); STORE a INTO 'pig' USING ParquetStorer();"
    subprocess.run([BINARY, "run", "-e", pig], check=True)
    sql("SET TimeZone = 'UTC'")
    # A bag holds only tuples, so Pig makes a record of any other element, null too.
    for ours, skipped in [("meteor.parquet", []), ("pig/part-00000.parquet", ["lists", "record"])]:
        theirs, read = polars.read_parquet("plain.parquet"), polars.read_parquet(ours)
        for name in [name for name in COLUMNS if name not in skipped]:
            kind = sql(f"SELECT \"{name}\" FROM 'plain.parquet'").types[0]
            differing = f"""SELECT count(*) FROM 'plain.parquet' a FULL JOIN '{ours}' b USING (i)
                            WHERE a."{name}" IS DISTINCT FROM b."{name}"::{kind}"""
            assert sql(differing).fetchall() == [(0,)], (ours, name)
            column = read[name].str.to_time() if name == "clock" else read[name]
            assert column.cast(theirs[name].dtype).equals(theirs[name]), (ours, name)
    meteor("$x = [{a: 1, b: null}, {a: 'x'}]; write $x to 'mixed.parquet'; $y = []; write $y to 'empty.parquet';")
    assert sql("FROM 'mixed.parquet'").fetchall() == [("1", None), ('"x"', None)]
    assert polars.read_parquet("mixed.parquet").height == 2
    assert sql("FROM 'empty.parquet'").fetchall() == [] and polars.read_parquet("empty.parquet").height == 0
    print("DuckDB and Polars read the Parquet of both languages")


def check_public(data: Path) -> None:
    cases = sorted((data / "csv-spectrum/csvs").glob("*.csv"))
    for case in cases:
        expected = json.loads((data / "csv-spectrum/json" / f"{case.stem}.json").read_text(encoding="utf-8"))
        types = ", ".join(f"'{name}': string" for name in expected[0])
        assert records(case, f"types {{{types}}}") == expected, case
    files = sorted([*(data / "febrl").glob("*.csv"), *(data / "dblp-acm").glob("*.csv")])
    for file in files:
        encoding = "windows-1252" if file.name == "DBLP2.csv" else "utf-8"
        with file.open(encoding=encoding, newline="") as text:
            expected = list(csv.DictReader(text, skipinitialspace=True))
        found = records(file, f"encoding '{encoding}'")
        read = [{name: "" if value is None else str(value) for name, value in it.items()} for it in found]
        assert read == expected, (file, next(pair for pair in zip(read, expected, strict=True) if pair[0] != pair[1]))
    assert cases and files
    print(f"{len(cases)} cases of csv-spectrum and {len(files)} files of FEBRL and DBLP-ACM read right")


def write_fixtures() -> None:
    rows = """('Ann', 3, 1.50::DECIMAL(9, 2), DATE '2024-01-31', ['a', NULL], {x: 1, y: 'b'}),
              (NULL, NULL, -20, NULL, [], NULL)"""
    sql(f"""COPY (FROM (VALUES {rows}) t(name, qty, price, day, tags, "at")) TO 'duckdb.parquet'""")
    polars.read_parquet("duckdb.parquet").write_parquet("polars.parquet", row_group_size=1)
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Sales"
    sheet.append(["Sales report"])
    sheet.append([])
    sheet.append(["Name", "Qty", "Zip", "Day", "At", "Paid"])
    sheet.append(["Ann", 3, "007", date(2024, 1, 31), time(8, 30), True])
    sheet.append(["Bo", "N/A", "#DIV/0!", datetime.fromisoformat("2024-02-01T12:00")])
    sheet.append(["Cy", 2.5])
    notes = book.create_sheet("Notes")
    notes.append(["note"])
    notes.append(["checked"])
    book.save("sales.xlsx")


if sys.argv[1] == "--fixtures":
    os.chdir(sys.argv[2])
    write_fixtures()
else:
    BINARY = os.path.abspath(sys.argv[1])
    public = Path(sys.argv[2]).resolve() if sys.argv[2:] and sys.argv[2] else None
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        check_theirs()
        check_ours()
        if public and public.is_dir():
            check_public(public)
        else:
            print("csv-spectrum, FEBRL and DBLP-ACM are not read: no folder that holds them is given.")
