"""P-values, q-values and the empirical precision of a score."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from polyloc.core.arrays import BoolArray, Float64Array, IndexArray

_MAX_WINDOW_RADIUS = 0.05
_MIN_WINDOW_SIZE = 30
_POOLED_WEIGHT = 20


def compute_p_values(
    scores: Float64Array, null_scores: Float64Array, weights: Float64Array | None = None
) -> Float64Array:
    """Return (1 + k) / (1 + n), where k of the n `null_scores` are at least the score.

    With `weights`, k / n is their weighted fraction.
    """
    null_count, order = len(null_scores), np.argsort(null_scores)
    sorted_weights = np.ones(null_count) if weights is None else weights[order]
    tail_weights = np.r_[np.cumsum(sorted_weights[::-1])[::-1], 0]
    starts = np.searchsorted(null_scores[order], scores, side="left")
    exceedance_counts: Float64Array = null_count * tail_weights[starts] / (tail_weights[0] or 1)
    return (1 + exceedance_counts) / (1 + null_count)


def estimate_precisions(
    scores: Float64Array, held_out_scores: Float64Array, labels: BoolArray
) -> Float64Array:
    """Return the fraction of true `labels` among the `held_out_scores` near each score.

    All arrays have one column per compartment. A compartment's fraction is shrunk toward that of
    all compartments together, which counts as `_POOLED_WEIGHT` proteins.
    """
    pooled_index = _ScoreIndex(held_out_scores.ravel(), labels.ravel())
    precisions = np.zeros(scores.shape)
    for column, column_scores in enumerate(scores.T):
        index = _ScoreIndex(held_out_scores[:, column], labels[:, column])
        positive_counts, sizes = index.count_neighbors(column_scores)
        pooled_counts, pooled_sizes = pooled_index.count_neighbors(column_scores, _MIN_WINDOW_SIZE)
        prior_counts = _POOLED_WEIGHT * pooled_counts / np.maximum(pooled_sizes, 1)
        precisions[:, column] = (positive_counts + prior_counts) / (sizes + _POOLED_WEIGHT)
    return precisions


class _ScoreIndex:
    def __init__(self, scores: Float64Array, labels: BoolArray) -> None:
        order = np.argsort(scores, kind="stable")
        self._scores = scores[order]
        self._cumulative_positives = np.r_[0, np.cumsum(labels[order])]

    def count_neighbors(
        self, scores: Float64Array, min_size: int = 0
    ) -> tuple[IndexArray, IndexArray]:
        """Return the number of positives in a window around each score, and the window's size.

        The radius is 0.05, or half the distance to 0 or 1 if that is smaller. A window with fewer
        than `min_size` entries is widened.
        """
        radii = np.minimum(_MAX_WINDOW_RADIUS, np.minimum(scores, 1 - scores) / 2)
        starts = np.searchsorted(self._scores, scores - radii, side="left")
        ends = np.searchsorted(self._scores, scores + radii, side="right")
        sizes = np.minimum(np.maximum(ends - starts, min_size), len(self._scores))
        starts = np.clip((starts + ends - sizes) // 2, 0, len(self._scores) - sizes)
        return self._cumulative_positives[starts + sizes] - self._cumulative_positives[
            starts
        ], sizes


def round_significant(value: float) -> float:
    """Round to the 4 significant digits with which p-values and q-values are reported."""
    return float(f"{value:.4g}")


def compute_q_values(p_value_counts: Mapping[float, int]) -> dict[float, float]:
    """Map each p-value to its Benjamini-Hochberg q-value, from the number of proteins with each."""
    p_values = np.array(sorted(p_value_counts))
    ranks = np.cumsum([p_value_counts[p_value] for p_value in p_values])
    q_values = np.minimum.accumulate((p_values * ranks[-1] / ranks)[::-1])[::-1]
    return dict(zip(p_values.tolist(), map(round_significant, q_values.tolist()), strict=True))


class PValueCounter:
    """Counts p-values by compartment. Memory use is bounded by the number of distinct values."""

    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[float]] = defaultdict(Counter)

    def add_p_values(self, p_value_by_compartment: Mapping[str, float]) -> None:
        for compartment, p_value in p_value_by_compartment.items():
            self._counts[compartment][p_value] += 1

    def compute_q_tables(self) -> dict[str, dict[float, float]]:
        """Return a mapping from p-value to q-value for each compartment."""
        return {name: compute_q_values(counts) for name, counts in self._counts.items()}
