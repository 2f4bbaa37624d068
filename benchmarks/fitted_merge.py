"""Cross-validate a model's fitted merges against each of their inputs.

    python -m benchmarks.fitted_merge DATA [--model DIRECTORY]

The location tools' predictions come from DATA, and the built-in opinions from the model.
"""

import argparse
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.held_out_tools import load_location_blocks, require_merge
from polyloc.core.arrays import BoolArray, Float64Array, sigmoid
from polyloc.elements.features import FEATURE_RULES
from polyloc.evaluation.cross_validation import CrossValidationResult, MetricTables, cross_validate
from polyloc.evaluation.statistics_validation import (
    ERROR_RATE_TITLE,
    SIGNIFICANCE_LEVEL,
    compute_statistics_out_of_fold,
)
from polyloc.evaluation.tables import format_markdown_table
from polyloc.integration.calibration import Scorer
from polyloc.integration.fitted_merge import (
    MERGED_METHOD,
    FittedMerge,
    MergeInputs,
    find_complete_rows,
)
from polyloc.integration.opinion_table import FOLD_COUNT, HeldOutSet
from polyloc.integration.thresholds import (
    build_compartment_mask,
    call_compartments,
    choose_thresholds,
)
from polyloc.model.loader import load_model

ALL_FEATURES = tuple(range(len(FEATURE_RULES)))


def summarize_result(result: CrossValidationResult) -> dict[str, float]:
    summary = result.compute_summary()
    return {name: summary[name] for name in ("micro_f1", "macro_f1")}


def summarize_statistics(stored_scorer: Scorer, result: CrossValidationResult) -> dict[str, float]:
    """Check the calibration that the model stores against the scores of the real predictions."""
    held_out = result.held_out
    p_values, precisions = compute_statistics_out_of_fold(
        replace(stored_scorer, truncated=None), result.scores
    )
    mask = build_compartment_mask(held_out.table.organisms, stored_scorer.compartments)
    negatives, calls = mask & ~held_out.labels, result.calls & held_out.experimental_mask[:, None]
    error_rates = ((p_values < SIGNIFICANCE_LEVEL) & negatives).sum(axis=0) / negatives.sum(axis=0)
    return {
        f"{ERROR_RATE_TITLE}, worst compartment": error_rates.max(),
        "stated precision": precisions[calls].mean(),
        "observed precision": held_out.labels[calls].mean(),
    }


def cross_validate_deeploc(scorer: Scorer, merge: FittedMerge) -> CrossValidationResult:
    """Call compartments from DeepLoc's scores, with the organism and thresholds as ours have."""
    held_out = scorer.held_out
    mask = build_compartment_mask(held_out.table.organisms, scorer.compartments)
    scores = sigmoid(merge.held_out_blocks["deeploc"]) * mask
    training_masks = (held_out.folds != fold for fold in range(FOLD_COUNT))
    thresholds = [choose_thresholds(scores[rows], held_out.labels[rows]) for rows in training_masks]
    calls = call_compartments(scores, np.array(thresholds)[held_out.folds], mask)
    return CrossValidationResult(held_out, scores, calls)


def measure_f1(scorer: Scorer, merge: FittedMerge, stored_merge: FittedMerge) -> MetricTables:
    """Score each merge on the proteins that its tools have opinions of."""
    inputs_by_name = {
        "built-in": MergeInputs(),
        "with signal and topology tools": MergeInputs((), ALL_FEATURES),
        **{f"with {name}": MergeInputs((name,)) for name in sorted(merge.location_tools)},
    }
    table = {}
    for name, inputs in inputs_by_name.items():
        result = cross_validate(merge.create_scorer(scorer, inputs))
        statistics = summarize_statistics(stored_merge.create_scorer(scorer, inputs), result)
        table[name] = summarize_result(result) | statistics
    if "deeploc" in merge.location_tools:
        table["deeploc alone"] = summarize_result(cross_validate_deeploc(scorer, merge))
    return table


def compute_accuracies(
    held_out: HeldOutSet, scores: Float64Array, rows: BoolArray
) -> dict[str, float]:
    """Return the accuracy of the top compartment among `rows`. A row of NaN counts as wrong."""
    is_right = held_out.labels[np.arange(len(scores)), scores.argmax(axis=1)]
    is_right &= ~np.isnan(scores[:, 0])
    organisms = held_out.table.organisms
    accuracies = {
        str(name): is_right[rows & (organisms == name)].mean() for name in np.unique(organisms)
    }
    return accuracies | {"all": is_right[rows].mean()}


def measure_benchmark_accuracy(scorer: Scorer, merge: FittedMerge) -> MetricTables:
    """Score DeepLocPro's benchmark. Where PSORTb abstains, the score without it applies."""
    held_out, blocks = scorer.held_out, merge.held_out_blocks
    row_count = len(held_out.labels)
    scores_by_name = {"built-in": scorer.score_out_of_fold(held_out)}
    tools = "deeplocpro", "psortb"
    scores_by_name |= {f"{name} alone": blocks[name] for name in tools}
    scores_by_tools = {(): scores_by_name["built-in"]}
    for names in (*combinations(tools, 1), *combinations(tools, 2)):
        merged_scorer = merge.create_scorer(scorer, MergeInputs(names))
        scores = scores_by_tools[names[:-1]].copy()
        rows = find_complete_rows((blocks[name] for name in names), row_count)
        scores[rows] = merged_scorer.score_out_of_fold(merged_scorer.held_out)
        scores_by_tools[names] = scores_by_name[f"with {' and '.join(names)}"] = scores
    benchmark_rows = find_complete_rows([blocks["deeplocpro"]], row_count)
    return {
        name: compute_accuracies(held_out, scores, benchmark_rows)
        for name, scores in scores_by_name.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    arguments = parser.parse_args()
    for domain in load_model(arguments.model).domains.values():
        real_blocks = load_location_blocks(domain, arguments.data)
        for mode in domain.entry.modes:
            title, scorer = f"{domain.name}, {mode}", domain.get_scorer(mode, MERGED_METHOD)
            stored_merge = require_merge(domain, mode)
            blocks = {**stored_merge.held_out_blocks, **real_blocks}
            merge = replace(stored_merge, held_out_blocks=blocks)
            print(format_markdown_table(title, measure_f1(scorer, merge, stored_merge)))
            if "deeplocpro" in merge.location_tools:
                table = measure_benchmark_accuracy(scorer, merge)
                print(format_markdown_table(f"{title}: accuracy on DeepLocPro's benchmark", table))


if __name__ == "__main__":
    main()
