#!/usr/bin/env python3
"""Count the triangles of a skewed graph with BGP_FILTER, check the count against DuckDB, and print time and memory.

Usage: bench/triangles.py BINARY [EDGES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

sys.dont_write_bytecode = True
import tables

SCRIPT = """PREFIX : <http://example.org/>;
triangles = BGP_FILTER (RDFLOAD('graph.nt')) BY { ?a :to ?b . ?b :to ?c . ?c :to ?a };
DUMP (ACCUMULATE triangles GENERATE COUNT(a));
"""


def main() -> None:
    binary, edges = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as db:
        db.execute(tables.MACROS.format(seed=1))
        db.execute(f"""CREATE TABLE e AS SELECT DISTINCT skewed(range, 1, {edges // 10}) AS a,
                       skewed(range, 2, {edges // 10}) AS b FROM range({2 * edges}) ORDER BY hash(a, b) LIMIT {edges}""")
        db.execute(f"""COPY (SELECT concat_ws(' ', node('n', a), node('to', ''), node('n', b), '.') FROM e)
                       TO '{scratch}/graph.nt' (FORMAT csv, HEADER false, QUOTE '')""")
        [(paths,)] = db.sql("""SELECT sum(i * o) FROM (SELECT b AS n, count(*) AS i FROM e GROUP BY b)
                               JOIN (SELECT a AS n, count(*) AS o FROM e GROUP BY a) USING (n)""").fetchall()
        start = time.perf_counter()
        child = subprocess.Popen([binary, "run", "--execute", SCRIPT], cwd=scratch, stdout=subprocess.PIPE, text=True)
        printed = child.stdout.read() if child.stdout else ""
        usage, middle = os.wait4(child.pid, 0)[2], time.perf_counter()
        [(expected,)] = db.sql("SELECT count(*) FROM e x, e y, e z WHERE x.b = y.a AND y.b = z.a AND z.b = x.a").fetchall()
        print(f"{edges} edges, {paths} paths of two, {expected} solutions: {middle - start:.1f} s and "
              f"{usage.ru_maxrss // 1024} MB; DuckDB on integer ids {time.perf_counter() - middle:.1f} s")
    if printed != f"({expected})\n":
        sys.exit(f"freshet counts {printed}")


if __name__ == "__main__":
    main()
