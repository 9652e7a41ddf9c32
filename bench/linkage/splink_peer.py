"""The tasks of score.py in Splink, with its stock comparisons and the same blocking keys where it can have them."""

import logging
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any

duckdb, splink, library = map(import_module, ["duckdb", "splink", "splink.comparison_library"])

FEBRL_COLUMNS = ["given", "surname", "number", "street", "place", "suburb", "postcode", "state", "born", "ssn"]


def people(path: Path) -> Any:
    fields = ", ".join(f"nullif(trim({name}), '') AS {name}" for name in FEBRL_COLUMNS)
    source = f"read_csv(?, header = true, all_varchar = true, names = {['unique_id', *FEBRL_COLUMNS]})"
    return duckdb.sql(f"SELECT unique_id, {fields} FROM {source}", params=[str(path)]).to_arrow_table()


def papers(path: Path) -> Any:
    def plain(name: str) -> str:
        return f"nullif(trim(regexp_replace(lower({name}), '[^a-z0-9]+', ' ', 'g')), '') AS {name}"

    source = "read_csv(?, header = true, all_varchar = true, encoding = 'latin-1')"
    query = f"SELECT id AS unique_id, {plain('title')}, {plain('authors')}, year FROM {source}"
    return duckdb.sql(query, params=[str(path)]).to_arrow_table()


def setup(task: str) -> tuple[list[Any], list[Any], list[Any]]:
    """The comparisons, the passes that predict, and the passes that train."""
    on = splink.block_on
    if task == "dblp-acm":
        texts = [library.JaroWinklerAtThresholds(name, [0.95, 0.85, 0.7]) for name in ["title", "authors"]]
        passes = [on("substr(title, 1, 12)"), on("right(title, 12)"), on("year", "substr(authors, 1, 8)")]
        return [*texts, library.ExactMatch("year")], passes, [on("title"), on("authors")]
    comparisons = [
        library.NameComparison("given"),
        library.NameComparison("surname"),
        library.LevenshteinAtThresholds("born", [1, 2]),
        library.LevenshteinAtThresholds("postcode", [1, 2]).configure(term_frequency_adjustments=True),
        library.ExactMatch("state").configure(term_frequency_adjustments=True),
    ]
    passes = [on("given"), on("surname"), on("born"), on("postcode")]
    if task != "febrl3-five-fields":
        comparisons += [library.LevenshteinAtThresholds(name, [1, 2]) for name in ["street", "place", "suburb", "ssn"]]
        comparisons.append(library.ExactMatch("number"))
        passes = [on("given", "surname"), on("born"), on("postcode"), on("street"), on("ssn")]
    return comparisons, passes, [on("born"), on("postcode")]


def one_to_one(links: list[dict[str, Any]]) -> list[list[str]]:
    taken: set[str] = set()
    kept = []
    for link in sorted(links, key=lambda link: -link["match_weight"]):
        ends = [link["unique_id_l"], link["unique_id_r"]]
        if taken.isdisjoint(ends):
            taken.update(ends)
            kept.append(ends)
    return kept


def run(task: str, files: list[Path]) -> tuple[list[list[str]], float]:
    """The groups that Splink finds, and the seconds of its training and prediction alone."""
    database = splink.DuckDBAPI()
    tables = [database.register(papers(path) if task == "dblp-acm" else people(path)) for path in files[:2]]
    comparisons, passes, training = setup(task)
    settings = splink.SettingsCreator(
        link_type="dedupe_only" if len(tables) == 1 else "link_only",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=passes,
    )
    linker = splink.Linker(tables, settings, log_level=logging.ERROR)
    certain = splink.block_on("title") if task == "dblp-acm" else splink.block_on("given", "surname", "born")

    start = time.perf_counter()
    linker.training.estimate_probability_two_random_records_match([certain], recall=0.7)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for rule in training:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    links = linker.inference.predict(threshold_match_probability=0.5)
    seconds = time.perf_counter() - start

    if len(tables) > 1:
        return one_to_one(links.as_record_list()), seconds
    clusters = defaultdict(list)
    for record in linker.clustering.cluster_pairwise_predictions_at_threshold(links, 0.5).as_record_list():
        clusters[record["cluster_id"]].append(record["unique_id"])
    return list(clusters.values()), seconds
