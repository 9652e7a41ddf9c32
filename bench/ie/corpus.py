"""Reads the sentences of Universal Dependencies and of Universal NER, and runs scripts on documents."""

import gzip
import json
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Sentence:
    text: str = ""
    starts_document: bool = False
    starts_paragraph: bool = False
    # The columns of each word.
    words: list[list[str]] = field(default_factory=list)
    has_space_after: bool = True

    def spans(self) -> list[tuple[int, int]]:
        """Where each word is in the text. One that is spelled otherwise there is empty."""
        spans, done = [], 0
        for word in self.words:
            start = self.text.find(word[1], done)
            spans.append((done, done) if start < 0 else (start, start + len(word[1])))
            done = spans[-1][1]
        return spans


def read(path: Path) -> list[Sentence]:
    if not path.is_file():
        sys.exit(f"The labelled data is not part of this repository, and {path} is absent.")
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    sentences = []
    for block in content.decode().strip().split("\n\n"):
        sentence = Sentence()
        for line in block.strip("\n").split("\n"):
            columns = line.split("\t")
            sentence.starts_document |= line.startswith("# newdoc")
            sentence.starts_paragraph |= line.startswith(("# newdoc", "# newpar"))
            if line.startswith("# text = "):
                sentence.text = line.removeprefix("# text = ")
            elif columns[0].isdigit():
                sentence.words.append(columns)
                sentence.has_space_after = "SpaceAfter=No" not in columns[-1]
        sentences.append(sentence)
    return sentences


def write_lines(path: Path, records: Iterable[Any]) -> None:
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")


def run(freshet: Path, folder: Path, statements: str, *options: str) -> tuple[list[Any], float]:
    """Passes `$d`, from `in.jsonl` in the folder, through the statements. Gives the results and the seconds."""
    script = f"using ie; $d = read from 'in.jsonl'; {statements} write $d to 'out.jsonl';"
    (folder / "script.meteor").write_text(script)
    start = time.perf_counter()
    subprocess.run([freshet.resolve(), "run", "script.meteor", *options], cwd=folder, check=True)
    seconds = time.perf_counter() - start
    with (folder / "out.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines], seconds
