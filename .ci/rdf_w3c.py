"""Run the W3C suites for N-Triples, N-Quads and Turtle, and the SPARQL queries that are graph patterns.

Usage: rdf_w3c.py BINARY SUITES, where SUITES is a checkout of github.com/w3c/rdf-tests or a .tar.gz of one.
pyoxigraph reads the manifests and the expected results. freshet is used only through its command line.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyoxigraph as ox

HOME = "https://w3c.github.io/rdf-tests/"
SUITES = ["rdf/rdf11/rdf-n-triples", "rdf/rdf11/rdf-n-quads", "rdf/rdf11/rdf-turtle",
          "sparql/sparql10/basic", "sparql/sparql10/triple-match", "sparql/sparql10/optional",
          "sparql/sparql11/property-path", "sparql/sparql11/negation"]
# These demand that a relative IRI is refused. freshet must accept them.
RELATIVE = {"nt-syntax-bad-uri-06", "nt-syntax-bad-uri-07", "nt-syntax-bad-uri-08", "nt-syntax-bad-uri-09",
            "nq-syntax-bad-uri-01"}
# A query with any of these needs a part of SPARQL that patterns leave to the script.
BEYOND_PATTERNS = re.compile(r"\b(GRAPH|VALUES|ASK|AS)\b|\bFILTER(?![\s(]*(NOT\s+)?EXISTS)", re.IGNORECASE)

Solution = frozenset[tuple[str, Any]]


class Graph:
    """The objects of a Turtle file, by subject and by the last part of the predicate."""

    def __init__(self, path: Path, base: str) -> None:
        self.objects: dict[tuple[Any, str], list[Any]] = {}
        for quad in ox.parse(path=path, format=ox.RdfFormat.TURTLE, base_iri=base):
            self.objects.setdefault((quad.subject, quad.predicate.value.split("#")[-1]), []).append(quad.object)

    def all(self, subject: Any, name: str) -> list[Any]:
        return self.objects.get((subject, name), [])

    def one(self, subject: Any, name: str) -> Any:
        return self.all(subject, name)[0]

    def anywhere(self, name: str) -> list[Any]:
        return [value for (_, known), values in self.objects.items() if known == name for value in values]

    def items(self, cell: Any) -> Iterator[Any]:
        while self.all(cell, "first"):
            yield self.one(cell, "first")
            cell = self.one(cell, "rest")


def canonical(quads: Iterator[Any]) -> set[Any]:
    """The triples, with blank nodes named by their place in the graph."""
    dataset = ox.Dataset(ox.Quad(quad.subject, quad.predicate, quad.object) for quad in quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def term(text: str) -> Any:
    return next(ox.parse(f"<a:s> <a:p> {text} .", format=ox.RdfFormat.N_TRIPLES)).object


@dataclass
class Runner:
    binary: Path
    root: Path

    def path(self, iri: Any) -> Path:
        return self.root / iri.value.removeprefix(HOME)

    def run(self, script: str, name: str, data: bytes) -> tuple[int, str]:
        """The exit code, and what was stored or else the error."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / name).write_bytes(data)
            (folder / "test.pig").write_text(f"t = RDFLOAD('{name}');\n{script}")
            done = subprocess.run([self.binary, "run", "test.pig", "--workers", "1"], cwd=folder,
                                  capture_output=True, timeout=60, check=False)
            stored = b"".join(part.read_bytes() for part in sorted(folder.glob("out/part-*")))
            return done.returncode, (done.stderr if done.returncode else stored).decode()

    def syntax(self, action: Any, kind: str, result: list[Any]) -> str:
        path, store = self.path(action), "STORE t INTO 'out' USING RDFStorage();"
        code, text = self.run(store, path.name, path.read_bytes())
        if path.stem in RELATIVE:
            return "not applicable" if code == 0 else f"FAILED: a relative IRI is refused: {text}"
        if "Negative" in kind:
            is_refused = code == 1 and re.search(re.escape(path.name) + r":\d+", text)
            return "passed" if is_refused else f"FAILED: not refused with file and line: {text}"
        if code != 0:
            return f"FAILED: {text}"
        outcome = "passed"
        if re.search(r"^(\S+ ){0,2}<(?![A-Za-z][\w+.-]*:)", text, re.MULTILINE):
            code, text = self.run(store, path.name, f"@base <{action.value}> .\n".encode() + path.read_bytes())
            outcome = "passed with the suite's base declared"
        # A test of syntax alone has no expected triples, so the peer's reading stands for them.
        expected = ox.parse(path=self.path(result[0]) if result else path, base_iri=action.value)
        if code != 0 or canonical(ox.parse(text, format=ox.RdfFormat.N_TRIPLES)) != canonical(expected):
            return f"FAILED: other triples: {text}"
        return outcome

    def expected_solutions(self, result: Any) -> Counter[Solution]:
        if result.value.endswith(".srx"):
            answer: Any = ox.parse_query_results(path=self.path(result))
            names = [variable.value for variable in answer.variables]
            return Counter(frozenset((name, row[name]) for name in names if row[name]) for row in answer)
        graph = Graph(self.path(result), result.value)
        return Counter(frozenset((graph.one(binding, "variable").value, graph.one(binding, "value"))
                                 for binding in graph.all(solution, "binding"))
                       for solution in graph.anywhere("solution"))

    def query(self, query: Any, data: Any, result: Any) -> str:
        text = re.sub(r"^\s*#.*", "", self.path(query).read_text(), flags=re.MULTILINE)
        if beyond := BEYOND_PATTERNS.search(re.sub(r"<[^<>\s]*>|#.*|[?:]\w+", "", text)):
            return f"not applicable: it needs {beyond.group().upper()}"
        parts = re.search(r"(.*)^\s*SELECT(.*?)(?:WHERE)?\s*\{(.*)\}", text, re.DOTALL | re.MULTILINE | re.IGNORECASE)
        assert parts, query
        prologue, selected, pattern = parts.groups()
        # A pattern needs a variable, and this one has exactly one value.
        body = (prologue + pattern + " { <a:one> <a:p>? ?one }").replace("$", "\\$")
        script = f"m = BGP_FILTER t BY {{\n{body}\n}};\nSTORE m INTO 'out' USING JsonStorage();"
        code, text = self.run(script, self.path(data[0]).name if data else "empty.nt", self.path(data[0]).read_bytes() if data else b"")
        if code != 0:
            return f"FAILED: {text}"
        rows = [json.loads(line) for line in text.splitlines()]
        names = set(re.findall(r"[?$](\w+)", pattern if "*" in selected else selected))
        found = Counter(frozenset((name, term(row[name])) for name in names if row.get(name)) for row in rows)
        return "passed" if found == self.expected_solutions(result) else f"FAILED: other solutions: {text}"

    def suite(self, suite: str) -> Iterator[tuple[str, str]]:
        manifest = Graph(self.root / suite / "manifest.ttl", f"{HOME}{suite}/manifest.ttl")
        for test in manifest.items(manifest.anywhere("entries")[0]):
            action, kind = manifest.one(test, "action"), manifest.one(test, "type").value
            if kind.endswith("QueryEvaluationTest"):
                query, data = manifest.one(action, "query"), manifest.all(action, "data")
                yield self.path(query).stem, self.query(query, data, manifest.one(test, "result"))
            else:
                yield self.path(action).stem, self.syntax(action, kind, manifest.all(test, "result"))


def main() -> int:
    binary, suites = (Path(argument).resolve() for argument in sys.argv[1:])
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        if suites.is_file():
            with tarfile.open(suites) as archive:
                archive.extractall(scratch, filter="data")
        runner = Runner(binary, Path(scratch) if suites.is_file() else suites)
        for suite in SUITES:
            counts: Counter[str] = Counter()
            for name, outcome in runner.suite(suite):
                counts[outcome.split(":")[0]] += 1
                if outcome != "passed":
                    print(f"  {name}: {outcome.strip()}")
            print(f"{suite}:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
            failed |= "FAILED" in counts or not counts
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
