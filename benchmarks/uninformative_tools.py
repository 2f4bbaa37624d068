"""Measure what the default merge rule loses with a random or constant tool, and gains with others.

    python -m benchmarks.uninformative_tools [--model DIRECTORY] [--mode MODE] [--data DATA]

The built-in scores are cross-validated, from the model's stored held-out opinions.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.held_out_tools import load_location_blocks
from polyloc.core.arrays import Float64Array, sigmoid
from polyloc.elements.features import FEATURE_RULES
from polyloc.elements.opinion import Opinion
from polyloc.evaluation.cross_validation import cross_validate
from polyloc.evaluation.tables import format_markdown_table
from polyloc.integration.default_merge import apply_votes, merge_by_default_rule
from polyloc.integration.fitted_merge import MERGED_METHOD
from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.integration.thresholds import build_compartment_mask, call_compartments, round_scores
from polyloc.model.loader import DomainModel, load_model


def simulate_tools(
    domain: DomainModel, scores: Float64Array, data_directory: Path | None
) -> Iterator[tuple[str, Float64Array]]:
    """Yield each tool's name, and `scores` merged with its opinions."""
    generator = np.random.default_rng(0)
    compartments, labels = domain.entry.compartments, domain.held_out_arrays["labels"]
    one_hot = np.eye(len(compartments))
    random_locations = one_hot[generator.integers(len(compartments), size=len(labels))]
    true_locations = one_hot[(labels * generator.random(labels.shape)).argmax(axis=1)]
    is_informed = generator.random((len(labels), 1)) < 0.5
    scores_by_tool = {
        "Uniform random scores": generator.random(labels.shape),
        "A random location": random_locations,
        "Always 0.5": 0.5,
        "Always the class frequencies": labels.mean(axis=0),
        **{f"Always {name}": row for name, row in zip(compartments, one_hot, strict=True)},
        "Half true, half random": np.where(is_informed, true_locations, random_locations),
    }
    if data_directory and domain.name == "eukaryote":
        log_odds = load_location_blocks(domain, data_directory)["deeploc"]
        scores_by_tool["DeepLoc's retraining"] = sigmoid(log_odds)
    for name, tool_scores in scores_by_tool.items():
        yield name, apply_votes(scores, np.broadcast_to(tool_scores, (1, *scores.shape)))

    opinions = [Opinion(measures={min(rule.measures): 1.0}) for rule in FEATURE_RULES]
    rows = [
        merge_by_default_rule(row, compartments, [opinions[generator.integers(len(opinions))]])
        for row in scores
    ]
    yield "A random feature", np.array(rows)


def measure_tools(
    domain: DomainModel, mode: str, data_directory: Path | None
) -> dict[str, dict[str, float]]:
    """Return each tool's effect on the micro F1."""
    scorer = domain.get_scorer(mode, MERGED_METHOD)
    baseline, held_out = cross_validate(scorer), scorer.held_out
    baseline_f1 = baseline.compute_summary()["micro_f1"]
    mask = build_compartment_mask(held_out.table.organisms, scorer.compartments)
    fold_thresholds = [scorer.compute_thresholds(True, fold) for fold in range(FOLD_COUNT)]
    thresholds = np.array(fold_thresholds)[held_out.folds]
    table = {}
    for name, merged_scores in simulate_tools(domain, baseline.scores, data_directory):
        scores = round_scores(merged_scores, mask)
        result = replace(baseline, calls=call_compartments(scores, thresholds, mask))
        change = result.compute_summary()["micro_f1"] - baseline_f1
        table[name] = {"change in micro F1, times 100": 100 * change}
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    parser.add_argument("--data", type=Path, help="to merge DeepLoc's retraining too")
    parser.add_argument("--mode", default="standard")
    arguments = parser.parse_args()
    for name, domain in load_model(arguments.model).domains.items():
        print(format_markdown_table(name, measure_tools(domain, arguments.mode, arguments.data)))


if __name__ == "__main__":
    main()
