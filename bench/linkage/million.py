#!/usr/bin/env python3
"""Time `remove duplicates` without a blocking key on 100,000 and on 1,000,000 invented people."""

import argparse
import random
import resource
import string
import subprocess
import tempfile
import time
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path

SCRIPT = """using cleansing;
$people = read from 'people.csv';
$people = remove duplicates $people where average(levenshtein(name), dateSim(born)) > 0.95;
write $people to 'out.jsonl';
"""


def names(chance: random.Random, kinds: int, count: int) -> list[str]:
    """Names of two to four syllables, of which a few are common and most are rare."""

    def syllable() -> str:
        return chance.choice("bcdfghjklmnprstvwz") + chance.choice("aeiou")

    known = ["".join(syllable() for _ in range(chance.randint(2, 4))).title() for _ in range(kinds)]
    return chance.choices(known, cum_weights=list(accumulate(1 / (rank + 10) for rank in range(kinds))), k=count)


def write_people(path: Path, count: int) -> None:
    """About every tenth row is the one before it with a wrong letter."""
    chance = random.Random(1)
    name, born = "", date.min
    with path.open("w") as file:
        file.write("id,name,born\n")
        for row, (given, family) in enumerate(zip(names(chance, 2000, count), names(chance, 50000, count))):
            if name and chance.random() < 0.1:
                place = chance.randrange(len(name))
                name = name[:place] + chance.choice(string.ascii_lowercase) + name[place + 1 :]
            else:
                name, born = f"{given} {family}", date(1940, 1, 1) + timedelta(chance.randrange(25000))
            file.write(f"{row},{name},{born}\n")


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("freshet", type=Path, help="the binary")
    freshet = parser.parse_args().freshet.resolve()
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_people(folder / "people.csv", count)
            (folder / "script.meteor").write_text(SCRIPT)
            start, cpu_before = time.perf_counter(), cpu_seconds()
            subprocess.run([freshet, "run", "script.meteor"], cwd=folder, check=True)
            seconds, cpu = time.perf_counter() - start, cpu_seconds() - cpu_before
            kept = (folder / "out.jsonl").read_bytes().count(b"\n")
            print(f"{count:9} people {kept:9} kept {seconds:7.2f} s {cpu:7.2f} CPU s")


if __name__ == "__main__":
    main()
