"""Checks a real model's entities against the same weights run in NumPy, and that no score depends on its batch.

Usage: ie_model.py BINARY MODEL
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer

SENTENCES = [
    "Angela Merkel met engineers from Siemens in Munich.",
    "😀 Zoë Østergaard flew from São Paulo to Reykjavík for the United Nations.",
    "Nothing is named here.",
    "Later, Kwame Boateng of Halden Marine wrote to Ingrid Halvorson.",
]
# More pieces than the model takes at once.
LONG = "and so on, " * 140 + "said Angela Merkel."
TYPES = {"PER": "person", "ORG": "organization", "LOC": "location", "MISC": "misc"}
# The names of a layer's weights.
PARTS = {
    "distilbert": "transformer.layer attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.lin2 output_layer_norm",
    "bert": "encoder.layer attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
}


def extract(binary: Path, model: str, texts: list[str], *options: str) -> list[list[dict[str, Any]]]:
    """The entities of each text."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in.json").write_text(json.dumps([{"id": at, "text": text} for at, text in enumerate(texts)]))
        script = f"$d = read from 'in.json'; $e = ie:extract entities $d using model '{model}'; write $e to 'out.json';"
        (folder / "script.meteor").write_text(script)
        subprocess.run([binary, "run", "script.meteor", *options], cwd=folder, check=True)
        found: list[list[dict[str, Any]]] = [[] for _ in texts]
        for entity in sorted(json.loads((folder / "out.json").read_bytes()), key=lambda it: it["start"]):
            found[entity.pop("id")].append(entity)
        return found


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class Reference:
    def __init__(self, model: str) -> None:
        # The hub's own client must find what freshet has put into the cache.
        names = ["config.json", "model.safetensors"]
        config, weights = (hf_hub_download(model, name, local_files_only=True) for name in names)
        self.config, self.weights = json.loads(Path(config).read_bytes()), load_file(weights)
        self.tokenizer = BertWordPieceTokenizer(hf_hub_download(model, "vocab.txt"), lowercase=False)

    def linear(self, name: str, x: Any) -> Any:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def norm(self, name: str, x: Any) -> Any:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def probabilities(self, ids: list[int]) -> Any:
        family, size = self.config["model_type"], len(ids)
        layers, *parts = PARTS[family].split()
        heads = self.config.get("n_heads") or self.config["num_attention_heads"]
        table = f"{family}.embeddings.{{}}_embeddings.weight"
        x = self.weights[table.format("word")][ids] + self.weights[table.format("position")][:size]
        x = self.norm(f"{family}.embeddings.LayerNorm", x + self.weights.get(table.format("token_type"), [0])[0])
        for layer in range(self.config.get("n_layers") or self.config["num_hidden_layers"]):
            *projections, attended, first_norm, widen, narrow, last_norm = (
                f"{family}.{layers}.{layer}.{part}" for part in parts
            )
            q, k, v = (self.linear(name, x).reshape(size, heads, -1).swapaxes(0, 1) for name in projections)
            context = (softmax(q @ k.swapaxes(1, 2) / math.sqrt(q.shape[-1])) @ v).swapaxes(0, 1).reshape(size, -1)
            x = self.norm(first_norm, x + self.linear(attended, context))
            inner = self.linear(widen, x)
            gelu = inner * (1 + np.vectorize(math.erf, otypes="f")(inner / math.sqrt(2))) / 2
            x = self.norm(last_norm, x + self.linear(narrow, gelu))
        return softmax(self.linear("classifier", x))

    def entities(self, text: str) -> list[dict[str, Any]]:
        encoding = self.tokenizer.encode(text)
        probabilities = self.probabilities(encoding.ids)
        runs: list[dict[str, Any]] = []
        before = ""
        for word in sorted(set(encoding.word_ids) - {None}):
            first = probabilities[encoding.word_to_tokens(word)[0]]
            label, (start, end) = self.config["id2label"][str(first.argmax())], encoding.word_to_chars(word)
            if label != "O":
                if label != f"I-{before[2:]}":
                    runs.append({"type": TYPES[label[2:]], "start": start, "score": []})
                runs[-1].update(end=end, score=[*runs[-1]["score"], first.max()])
            before = label
        return [{**it, "entity": text[it["start"] : it["end"]], "score": float(np.mean(it["score"]))} for it in runs]


def main() -> None:
    binary, model = Path(sys.argv[1]).resolve(), sys.argv[2]
    together = extract(binary, model, [*SENTENCES, LONG], "--workers", "1")
    assert [(it["entity"], it["type"]) for it in together[0]] == [
        ("Angela Merkel", "person"),
        ("Siemens", "organization"),
        ("Munich", "location"),
    ], together[0]
    assert [(it["entity"], it["end"]) for it in together[-1]] == [("Angela Merkel", len(LONG) - 1)], together[-1]

    reference = Reference(model)
    for text, found in zip(SENTENCES, together):
        for entity, expected in zip(found, reference.entities(text), strict=True):
            assert abs(entity["score"] - expected["score"]) < 2e-4, (entity, expected)
            assert {**entity, "score": 0} == {**expected, "score": 0}, (entity, expected)

    apart = extract(binary, model, SENTENCES[:0:-2], "--processes", "2")
    assert apart == together[len(SENTENCES) - 1 : 0 : -2], apart
    print(f"{model}: {sum(map(len, together))} entities are as expected")


if __name__ == "__main__":
    main()
