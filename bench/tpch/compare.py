#!/usr/bin/env python3
"""Time queries derived from TPC-H in freshet and in DuckDB, on the same text files, and check that they agree.

Needs `pip install duckdb tpchgen-cli`. Times are medians of runs taken in turn: freshet's whole process, and
DuckDB's query alone.
"""

import argparse
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import duckdb

HERE = Path(__file__).resolve().parent
TYPES = {"long": "BIGINT", "int": "INT", "double": "DOUBLE", "chararray": "VARCHAR"}


def generate(scale: float) -> Path:
    folder = Path(tempfile.gettempdir()) / f"freshet-tpch-{scale:g}"
    if not folder.exists():
        draft = tempfile.mkdtemp()
        subprocess.run(["tpchgen-cli", "-s", str(scale), "--output-dir", draft], check=True)
        shutil.move(draft, folder)
    return folder


def in_duckdb(query: str, data: Path) -> tuple[float, list[tuple[Any, ...]]]:
    with duckdb.connect() as database:
        for table, schema in re.findall(r"LOAD '(\w+)\.tbl'.*?AS \((.*?)\)", (HERE / "tables.pig").read_text(), re.DOTALL):
            columns = {name: "DATE" if name.endswith("date") else TYPES[kind]
                       for name, kind in re.findall(r"(\w+):(\w+)", schema)}
            database.read_csv(str(data / f"{table}.tbl"), sep="|", header=False, quotechar="", auto_detect=False,
                              columns=columns | {"after_last_bar": "VARCHAR"}).create_view(table)
        start = time.perf_counter()
        rows = database.execute(query).fetchall()
        return time.perf_counter() - start, rows


def in_freshet(binary: Path, script: Path, data: Path) -> tuple[float, list[list[str]]]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([binary, "run", script, "-p", f"out={folder}/out"], cwd=data, check=True)
        seconds = time.perf_counter() - start
        return seconds, [line.split("\t") for line in Path(folder, "out", "part-00000").read_text().splitlines()]


def agree(got: list[list[str]], want: list[tuple[Any, ...]]) -> bool:
    """DuckDB rounds as it adds, so sums of doubles differ in their last digits."""
    def same(text: str, value: object) -> bool:
        return math.isclose(float(text), value, rel_tol=1e-10) if isinstance(value, float) else text == str(value)

    return [len(row) for row in got] == [len(row) for row in want] and all(
        same(text, value) for rows in zip(got, want) for text, value in zip(*rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build")
    parser.add_argument("names", nargs="*", help="such as q01 (default: all)")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="1 is about 1.1 GB")
    options = parser.parse_args()
    data, ratios, failed = generate(options.scale), [], 0
    for name in options.names or [path.stem for path in sorted(HERE.glob("q*.pig"))]:
        rounds = [(in_duckdb((HERE / f"{name}.sql").read_text(), data),
                   in_freshet(options.binary.resolve(), HERE / f"{name}.pig", data)) for _ in range(options.runs)]
        peer, own = median(it[0][0] for it in rounds), median(it[1][0] for it in rounds)
        is_right = all(want and agree(got, want) for (_, want), (_, got) in rounds)
        failed += not is_right
        ratios.append(own / peer)
        print(f"{name}  duckdb {peer:.2f}  freshet {own:.2f}  ratio {own / peer:.2f}", "" if is_right else "DIFFERS", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}  failed {failed}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
