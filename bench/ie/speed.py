#!/usr/bin/env python3
"""Time sentences and tokens beside spaCy (`pip install spacy`), and a large dictionary beside a small one, on one core.

DATA is a folder with ud-english-ewt/en_ewt-ud-train.conllu.gz, whose documents are the text. freshet's time is that of
the whole process, which reads the text and the dictionary and writes a count for each document. spaCy's is that of its
pipeline alone, on texts in memory. Both get the same copies of the text, and take turns; times are medians.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.dont_write_bytecode = True
import corpus

# `length` reads every annotation, so the optimiser can skip none.
TOKENS = "$d = annotate sentences $d; $d = annotate tokens $d; $d = transform $d into length(annotations);"
NAMES = "$d = annotate entities $d using dictionary '{}'; $d = transform $d into length(annotations[*].entity);"
LEAST_SPEED_UP = 30
MOST_DICTIONARY_RATIO = 2


def documents(sentences: list[corpus.Sentence]) -> list[str]:
    texts: list[str] = []
    for sentence in sentences:
        if sentence.starts_document:
            texts.append(sentence.text)
        else:
            texts[-1] += ("\n\n" if sentence.starts_paragraph else " ") + sentence.text
    return texts


def names(sentences: list[corpus.Sentence], count: int) -> list[str]:
    """Half are pairs of the text's proper nouns, so that the automaton is entered, and half are invented words."""
    chance = random.Random(1)
    proper = sorted({word[1] for it in sentences for word in it.words if word[3] == "PROPN" and word[1].isalpha()})
    found = dict.fromkeys(chance.sample(proper, 50))
    while len(found) < count:
        invented = "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4)).title()
        found[f"{chance.choice(proper) if len(found) % 2 else invented} {chance.choice(proper)}"] = None
    return list(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("freshet", type=Path, help="the binary")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--copies", type=int, default=20, help="of the text, which has 200,000 words")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    import spacy

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sentences = corpus.read(options.data / "ud-english-ewt/en_ewt-ud-train.conllu.gz")
    texts = documents(sentences) * options.copies
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    times, counts = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus.write_lines(folder / "in.jsonl", ({"text": text} for text in texts))
        scripts = {"sentences and tokens": TOKENS}
        for size in (100, 100_000):
            (folder / f"{size}.txt").write_text("\n".join(names(sentences, size)), encoding="utf-8")
            scripts[f"{size} names"] = NAMES.format(f"{size}.txt")
        for _ in range(options.rounds):
            start = time.perf_counter()
            counts["spaCy"] = sum(len(document) for document in pipeline.pipe(texts))
            times["spaCy"].append(time.perf_counter() - start)
            for task, script in scripts.items():
                results, seconds = corpus.run(options.freshet, folder, script, "--workers", "1")
                counts[task] = sum(results)
                times[task].append(seconds)
    medians = {task: statistics.median(seconds) for task, seconds in times.items()}
    for task, median in medians.items():
        print(f"{task:22}{median:8.3f} s{counts[task]:10} found")
    speed_up, ratio = medians["spaCy"] / medians["sentences and tokens"], medians["100000 names"] / medians["100 names"]
    print(f"{speed_up:.1f} times as fast as spaCy {spacy.__version__} (at least {LEAST_SPEED_UP})")
    print(f"100,000 names take {ratio:.2f} times as long as 100 (at most {MOST_DICTIONARY_RATIO})")
    sys.exit(speed_up < LEAST_SPEED_UP or ratio > MOST_DICTIONARY_RATIO)


if __name__ == "__main__":
    main()
