#!/usr/bin/env python3
"""Run the linkage scripts on labelled data, and print their pairwise F1 and their time.

DATA is a folder with febrl/dataset{3,4a,4b}.csv and dblp-acm/{DBLP2,ACM,DBLP-ACM_perfectMapping}.csv.
Only this scorer reads the labels. With --splink (`pip install splink`), Splink is timed in the same run.
Times are medians of runs taken in turn.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
FILES = {
    "febrl3-five-fields": ["febrl/dataset3.csv"],
    "febrl3": ["febrl/dataset3.csv"],
    "febrl4": ["febrl/dataset4a.csv", "febrl/dataset4b.csv"],
    "dblp-acm": ["dblp-acm/DBLP2.csv", "dblp-acm/ACM.csv", "dblp-acm/DBLP-ACM_perfectMapping.csv"],
}

Pairs = set[frozenset[str]]


def pairs_within(groups: Iterable[list[str]]) -> Pairs:
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def rows_of(path: Path) -> list[list[str]]:
    with path.open(encoding="iso-8859-1", newline="") as file:
        return list(csv.reader(file))[1:]


def true_pairs(task: str, files: list[Path]) -> Pairs:
    if task == "dblp-acm":
        return pairs_within(rows_of(files[-1]))
    people = defaultdict(list)
    for path in files:
        for row in rows_of(path):
            people[row[0].split("-")[1]].append(row[0])
    return pairs_within(people.values())


def run_freshet(freshet: Path, task: str, data: Path) -> tuple[list[list[str]], float]:
    """The groups that the script finds, and the seconds that the whole process takes."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "groups.jsonl"
        start = time.perf_counter()
        script = HERE / f"{task}.meteor"
        subprocess.run([freshet, "run", script, "-p", f"data={data}", "-p", f"out={out}"], check=True)
        seconds = time.perf_counter() - start
        return [json.loads(line) for line in out.read_text().splitlines()], seconds


def report(task: str, tool: str, runs: list[tuple[list[list[str]], float]], truth: Pairs) -> None:
    found, seconds = pairs_within(runs[0][0]), median(seconds for _, seconds in runs)
    right = len(found & truth)
    precision, recall = right / max(len(found), 1), right / len(truth)
    f1 = 2 * right / (len(found) + len(truth))
    print(f"{task:20}{tool:9}{precision:10.4f}{recall:8.4f}{f1:8.4f}{seconds:9.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("freshet", type=Path, help="the binary")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", choices=FILES, action="append", help="run this task; may be repeated")
    parser.add_argument("--splink", action="store_true", help="run Splink too")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    data = options.data.resolve()
    tasks = {task: [data / name for name in FILES[task]] for task in options.only or FILES}
    absent = sorted({str(path) for files in tasks.values() for path in files if not path.is_file()})
    if absent:
        sys.exit(f"The labelled data is not part of this repository, and these files are absent: {', '.join(absent)}")
    print(f"{'task':20}{'tool':9}{'precision':>10}{'recall':>8}{'F1':>8}{'seconds':>9}")
    for task, files in tasks.items():
        runs = defaultdict(list)
        for _ in range(options.runs):
            runs["freshet"].append(run_freshet(options.freshet.resolve(), task, data))
            if options.splink:
                import splink_peer

                runs["splink"].append(splink_peer.run(task, files))
        for tool, results in runs.items():
            report(task, tool, results, true_pairs(task, files))


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    main()
