"""Threshold selection and compartment calls."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polyloc.core.arrays import BoolArray, Float64Array, FloatArray
from polyloc.proteins.organisms import ORGANISMS

SCORE_DECIMALS = 4
_BIN_COUNT = 100
_CANDIDATE_THRESHOLDS = np.arange(1, _BIN_COUNT) / _BIN_COUNT
_SMOOTHING_KERNEL = np.ones(9)
# Weight of the best common threshold in each compartment's threshold.
_SHRINKAGE = 0.35


def build_compartment_mask(organisms: NDArray[np.str_], compartments: Sequence[str]) -> BoolArray:
    """Return whether each protein's organism has each compartment, as (proteins, compartments)."""
    mask = np.ones((len(organisms), len(compartments)), dtype=bool)
    for organism in np.unique(organisms):
        absent_compartments = ORGANISMS[organism].absent_compartments
        mask[organisms == organism] = [name not in absent_compartments for name in compartments]
    return mask


def round_scores(scores: FloatArray, compartment_mask: BoolArray) -> Float64Array:
    """Round `scores` to the reported precision, and set them to 0 where the mask is False.

    Calls and p-values are derived from the result, so they are consistent with the reported scores.
    """
    return np.where(compartment_mask, np.round(scores.astype(np.float64), SCORE_DECIMALS), 0.0)


def choose_thresholds(scores: Float64Array, labels: BoolArray) -> Float64Array:
    """Maximize each compartment's F1, then shrink toward the threshold with the best micro F1."""
    bins = np.minimum(scores * _BIN_COUNT + 1e-9, _BIN_COUNT - 1).astype(int)
    true_positives = np.array(list(map(_count_at_thresholds, bins.T, labels.T, strict=True)))
    call_counts = np.array(list(map(_count_at_thresholds, bins.T)))
    f1_denominators = call_counts + labels.sum(axis=0)[:, None]
    f1_curves = 2 * true_positives / np.maximum(f1_denominators, 1)
    micro_f1_curve = 2 * true_positives.sum(axis=0) / f1_denominators.sum(axis=0)
    best_thresholds = np.array(list(map(_find_best_threshold, f1_curves)))
    common_threshold = _find_best_threshold(micro_f1_curve)
    thresholds: Float64Array = (1 - _SHRINKAGE) * best_thresholds + _SHRINKAGE * common_threshold
    return thresholds.round(2)


def call_compartments(
    scores: Float64Array,
    thresholds: Float64Array,
    compartment_mask: BoolArray,
    scores_are_ranks: bool = False,
) -> BoolArray:
    """Call each compartment that reaches its threshold, or else the one most likely to be right.

    That is the highest score. Ranks are comparable only relative to their thresholds.
    """
    calls = (scores >= thresholds) & compartment_mask
    priorities = scores / thresholds if scores_are_ranks else scores
    top_columns = np.where(compartment_mask, priorities, -1).argmax(axis=1)
    weak_rows = np.flatnonzero(~calls.any(axis=1))
    calls[weak_rows, top_columns[weak_rows]] = True
    return calls


def _count_at_thresholds(bins: NDArray[np.int_], mask: BoolArray | None = None) -> Float64Array:
    """Count the proteins in `mask` whose score bin reaches each of `_CANDIDATE_THRESHOLDS`."""
    counts = np.bincount(bins, mask, minlength=_BIN_COUNT)
    return counts[::-1].cumsum(dtype=np.float64)[::-1][1:]


def _find_best_threshold(f1_curve: Float64Array) -> float:
    """Return the threshold at the maximum of the smoothed curve, or the median of a plateau."""
    window_sizes = np.convolve(np.ones_like(f1_curve), _SMOOTHING_KERNEL, "same")
    smoothed_curve = np.convolve(f1_curve, _SMOOTHING_KERNEL, "same") / window_sizes
    return float(np.median(_CANDIDATE_THRESHOLDS[smoothed_curve >= smoothed_curve.max() - 1e-12]))
