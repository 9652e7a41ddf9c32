#!/usr/bin/env python3
"""Score the `ie` package on the development sets of the English Web Treebank. Fails if a score is below its floor.

DATA is a folder with ud-english-ewt/en_ewt-ud-dev.conllu and uner-english-ewt/en_ewt-ud-dev.iob2.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
import corpus

ENTITY_TYPES = {"PER": "person", "ORG": "organization", "LOC": "location"}

# What is scored, the score, and the least that it must be.
Result = tuple[str, float, float | None]


def f1(found: set[Any], truth: set[Any]) -> float:
    """Where each word has one answer, this is the accuracy."""
    return 2 * len(found & truth) / (len(found) + len(truth))


def annotations(freshet: Path, documents: list[dict[str, Any]], operator: str, kind: str) -> list[tuple[int, Any]]:
    """Each annotation of the kind that the operator gives, with the place of its document."""
    with tempfile.TemporaryDirectory() as folder:
        corpus.write_lines(Path(folder) / "in.jsonl", ({"id": at, **it} for at, it in enumerate(documents)))
        results, _ = corpus.run(freshet, Path(folder), f"$d = {operator};")
    return [(result["id"], it) for result in results for it in result["annotations"] if it["kind"] == kind]


def whole(sentence: corpus.Sentence, more: list[dict[str, Any]]) -> dict[str, Any]:
    """A document that is known to be this one sentence."""
    return {"text": sentence.text, "annotations": [{"kind": "sentence", "start": 0, "end": len(sentence.text)}, *more]}


def sentence_ends(freshet: Path, sentences: list[corpus.Sentence]) -> Iterator[Result]:
    """The end of a paragraph is given, so it does not count."""
    texts: list[str] = []
    truth = set()
    for before, sentence in zip([corpus.Sentence(), *sentences], sentences):
        if sentence.starts_paragraph:
            texts.append(sentence.text)
        else:
            truth.add((len(texts) - 1, len(texts[-1])))
            texts[-1] += " " * before.has_space_after + sentence.text
    for using, floor in [("rules", None), ("trained", 0.89)]:
        found = annotations(freshet, [{"text": it} for it in texts], f"annotate sentences $d using {using}", "sentence")
        ends = {(at, it["end"]) for at, it in found if it["end"] < len(texts[at].rstrip())}
        yield f"sentence ends, {using}: F1", f1(ends, truth), floor


def tokens(freshet: Path, sentences: list[corpus.Sentence]) -> Iterator[Result]:
    truth = {(at, *span) for at, sentence in enumerate(sentences) for span in sentence.spans()}
    documents = [whole(sentence, []) for sentence in sentences]
    for using, floor in [("rules", None), ("treebank", 0.975)]:
        found = annotations(freshet, documents, f"annotate tokens $d using {using}", "token")
        yield f"tokens, {using}: F1", f1({(at, it["start"], it["end"]) for at, it in found}, truth), floor


def tags_and_lemmas(freshet: Path, sentences: list[corpus.Sentence]) -> Iterator[Result]:
    words = [list(zip(sentence.spans(), sentence.words)) for sentence in sentences]
    given = [[{"kind": "token", "start": a, "end": b, "token": word[1]} for (a, b), word in it] for it in words]
    documents = [whole(sentence, tokens) for sentence, tokens in zip(sentences, given)]
    for kind, column, floor in [("pos", 3, 0.945), ("lemma", 2, 0.975)]:
        truth = {(at, span, word[column].lower()) for at, it in enumerate(words) for span, word in it}
        found = annotations(freshet, documents, f"annotate {kind} $d", kind)
        answers = {(at, (it["start"], it["end"]), it[kind].lower()) for at, it in found}
        yield f"{kind} on gold tokens: accuracy", f1(answers, truth), floor


def entities(freshet: Path, sentences: list[corpus.Sentence], model: str) -> Iterator[Result]:
    """An entity is right if its span and its type are."""
    truth: list[tuple[int, str, int, int]] = []
    for at, sentence in enumerate(sentences):
        for (start, end), word in zip(sentence.spans(), sentence.words):
            if word[2] != "O":
                truth.append((at, ENTITY_TYPES[word[2][2:]], start if word[2][0] == "B" else truth.pop()[2], end))
    types = "".join(f" and type.{name}" for name in ENTITY_TYPES.values())
    documents = [whole(sentence, []) for sentence in sentences]
    found = annotations(freshet, documents, f"annotate entities $d using model '{model}'{types}", "entity")
    answers = {(at, it["type"], it["start"], it["end"]) for at, it in found}
    yield f"entities, {model}: F1", f1(answers, set(truth)), 0.67


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("freshet", type=Path, help="the binary")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", help="also score this model's entities, such as dslim/distilbert-NER")
    options = parser.parse_args()
    sentences = corpus.read(options.data / "ud-english-ewt/en_ewt-ud-dev.conllu")
    tasks = [task(options.freshet, sentences) for task in (sentence_ends, tokens, tags_and_lemmas)]
    if options.model:
        named = corpus.read(options.data / "uner-english-ewt/en_ewt-ud-dev.iob2")
        tasks.append(entities(options.freshet, named, options.model))
    missed = []
    for name, score, floor in (result for task in tasks for result in task):
        print(f"{name:42}{score:.4f}" + (f"  (at least {floor})" if floor else ""), flush=True)
        missed += [name] if floor and score < floor else []
    if missed:
        sys.exit(f"Below the floor: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
