"""Checks p-values and precisions by cross-validation, by length and kind of protein."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from polyloc.core.arrays import BoolArray, Float64Array
from polyloc.evaluation.cross_validation import MetricTables, cross_validate
from polyloc.integration.calibration import Scorer
from polyloc.integration.strata import Stratum, find_length_bands
from polyloc.integration.thresholds import build_compartment_mask

SIGNIFICANCE_LEVEL = 0.05
ERROR_RATE_TITLE = f"negatives with p < {SIGNIFICANCE_LEVEL}"
PRECISION_TITLE = "precision of calls"

# Both bounds are inclusive.
_LENGTH_RANGES = {
    "under 50": (1, 49),
    "50 to 120": (50, 120),
    "121 to 300": (121, 300),
    "over 300": (301, np.inf),
}
# The standard error of a rate of 0.05 is 0.022 at this count.
_MIN_NEGATIVE_COUNT = 100


def validate_statistics(scorer: Scorer) -> MetricTables:
    """Tabulate each compartment's type I error rate, and the stated and observed precision."""
    held_out = scorer.calibration_set
    result = cross_validate(scorer, held_out=held_out)
    p_values, precisions = compute_statistics_out_of_fold(scorer, result.scores)
    compartment_mask = build_compartment_mask(held_out.table.organisms, scorer.compartments)
    is_negative = ~held_out.labels & compartment_mask
    error_rates, call_precisions = {}, {}
    for group_name, mask in _list_groups(scorer):
        error_rates[group_name] = {"proteins": int(mask.sum())} | {
            name: float((p_values[rows, column] < SIGNIFICANCE_LEVEL).mean())
            for column, name in enumerate(scorer.compartments)
            if (rows := mask & is_negative[:, column]).sum() >= _MIN_NEGATIVE_COUNT
        }
        calls = result.calls & mask[:, None]
        call_precisions[group_name] = {
            "calls": int(calls.sum()),
            "stated": float(precisions[calls].mean()),
            "observed": float(held_out.labels[calls].mean()),
        }
    return {ERROR_RATE_TITLE: error_rates, PRECISION_TITLE: call_precisions}


def compute_statistics_out_of_fold(
    scorer: Scorer, scores: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Return the p-values and precisions of `scorer.calibration_set`, each from the other folds."""
    table, folds = scorer.calibration_set.table, scorer.calibration_set.folds
    bands = find_length_bands(table.lengths)
    p_values, precisions = np.ones(scores.shape), np.zeros(scores.shape)
    for organism in np.unique(table.organisms).tolist():
        calibration, is_organism = scorer.calibrate_scores(organism), table.organisms == organism
        for fold, band, is_fragment in product(np.unique(folds), np.unique(bands), (False, True)):
            mask = (
                is_organism & (folds == fold) & (bands == band) & (table.fragments == is_fragment)
            )
            if mask.any():
                p_values[mask], precisions[mask] = calibration.compute_statistics(
                    scores[mask], Stratum(int(band), is_fragment), int(fold)
                )
    return p_values, precisions


def _list_groups(scorer: Scorer) -> Iterator[tuple[str, BoolArray]]:
    """Yield the name and mask of each non-empty group of rows in `scorer.calibration_set`.

    All groups but the last have experimental labels.
    """
    table, is_experimental = scorer.calibration_set.table, scorer.calibration_set.experimental_mask
    is_whole = np.arange(len(table)) < len(scorer.held_out.table)
    for kind, kind_mask in (
        ("whole", is_experimental & is_whole),
        ("prefix", is_experimental & ~is_whole & ~table.fragments),
        ("N-terminus cut", is_experimental & ~is_whole & table.fragments),
    ):
        masks = {kind: kind_mask} | {
            f"{kind}, {name}": kind_mask & (minimum <= table.lengths) & (table.lengths <= maximum)
            for name, (minimum, maximum) in _LENGTH_RANGES.items()
        }
        yield from ((name, mask) for name, mask in masks.items() if mask.any())
    if (is_inferred := is_whole & ~is_experimental).any():
        yield "whole, inferred labels", is_inferred
