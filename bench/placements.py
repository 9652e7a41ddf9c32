#!/usr/bin/env python3
"""Time the relational workloads on one worker, on two, and in two processes, taking turns.

Usage: bench/placements.py BINARY
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

sys.dont_write_bytecode = True
import tables

PLACEMENTS = ["--workers 1", "--workers 2", "--processes 2 --workers 1"]
RUNS = 3


def seconds(command: list[str | Path], data: Path) -> float:
    output = data / "out"
    shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
    start = time.perf_counter()
    subprocess.run(command, cwd=data, check=True)
    return time.perf_counter() - start


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    data = Path(tempfile.gettempdir()) / "freshet-bench-1-1"
    figures = []
    for script in sorted((Path(__file__).resolve().parent / "workloads").iterdir()):
        if script.suffix in (".pig", ".meteor") and script.stem not in ("dedupe", "bgp"):
            tables.generate(data, 1, 1, script.read_text())
            rounds = [[seconds([binary, "run", script, *it.split()], data) for it in PLACEMENTS] for _ in range(RUNS)]
            figures.append([median(times) for times in zip(*rounds)])
            print(f"{script.stem:10}", *(f"{it}: {s:.2f}" for it, s in zip(PLACEMENTS, figures[-1])), sep="  ", flush=True)
    one, two, processes = (geometric_mean(column) for column in zip(*figures))
    print(f"geometric means: one worker / two {one / two:.2f}  two processes / two workers {processes / two:.2f}")


if __name__ == "__main__":
    main()
