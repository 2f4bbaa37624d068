"""Calibrates an integrator's scores on held-out proteins: thresholds, p-values and precisions."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polyloc.core.array_cache import cache_arrays
from polyloc.core.arrays import BoolArray, Float64Array
from polyloc.integration.opinion_table import HeldOutSet, OpinionTable
from polyloc.integration.protocol import Integrator
from polyloc.integration.significance import compute_p_values, estimate_precisions
from polyloc.integration.strata import (
    DEFAULT_MIN_LENGTH,
    Stratum,
    compute_distances,
    find_length_bands,
    select_nearest,
)
from polyloc.integration.thresholds import (
    SCORE_DECIMALS,
    build_compartment_mask,
    choose_thresholds,
    round_scores,
)
from polyloc.proteins.organisms import ORGANISMS

_SCORE_RESOLUTION = 10**SCORE_DECIMALS
_MIN_NULL_SIZE = 300
# Truncated negatives score higher than whole ones of equal length, and few of them are stored.
_TRUNCATED_WEIGHT = 4
# Proteins with inferred labels are easier to predict, and outnumber the others nine to one.
_INFERRED_LABEL_WEIGHT = 0.05
_MIN_PRECISION_SAMPLE_SIZE = 150
_MIN_SHORT_PROTEIN_COUNT = 10


@dataclass(frozen=True)
class Scorer:
    """An integrator with the stored opinions that calibrate it."""

    integrator: Integrator
    compartments: Sequence[str]
    held_out: HeldOutSet
    random_table: OpinionTable
    """Opinions of random sequences."""
    fixed_threshold: float | None = None
    """Set if the method prescribes one threshold for all compartments."""
    truncated: HeldOutSet | None = None
    """Prefixes and N-terminally truncated copies of some `held_out` proteins."""

    def score(self, table: OpinionTable, fold: int | None = None) -> Float64Array:
        """Return the integrator's scores, rounded and masked as they are reported."""
        compartment_mask = build_compartment_mask(table.organisms, self.compartments)
        return round_scores(self.integrator.score(table, fold), compartment_mask)

    def score_out_of_fold(self, held_out: HeldOutSet) -> Float64Array:
        """Score each protein with the fit that excludes its fold."""
        scores = np.zeros(held_out.labels.shape)
        for fold in np.unique(held_out.folds).tolist():
            fold_mask = held_out.folds == fold
            scores[fold_mask] = self.score(held_out.table.select_rows(fold_mask), fold)
        return scores

    def mark_failed(self, element_names: Collection[str]) -> Self:
        """Return a copy in which these elements failed for every stored protein."""
        return replace(
            self,
            held_out=self.held_out.mark_failed(element_names),
            truncated=self.truncated and self.truncated.mark_failed(element_names),
            random_table=self.random_table.mark_failed(element_names),
        )

    def compute_thresholds(self, organism_specified: bool, fold: int | None = None) -> Float64Array:
        """Choose thresholds on the integrator's training proteins, which exclude `fold`.

        Unless `organism_specified`, each protein is scored with only its domain as the organism.
        """
        if self.fixed_threshold is not None:
            return np.full(len(self.compartments), self.fixed_threshold)
        training_set = self.held_out
        if fold is not None:
            training_set = training_set.select_rows(training_set.folds != fold)
        table = training_set.table
        if not organism_specified:
            table = table.replace_organism(ORGANISMS[table.organisms[0]].domain)
        return choose_thresholds(self.score(table, fold), training_set.labels)

    def calibrate_scores(self, organism: str, random_null: bool = False) -> ScoreCalibration:
        """Calibrate for `organism`, which may name the domain.

        A compartment's null distribution is the scores of the held-out proteins that are not in it
        or, with `random_null`, those of the random sequences.
        """
        return ScoreCalibration(self, organism, random_null)

    @cached_property
    def calibration_set(self) -> HeldOutSet:
        """`held_out`, followed by `truncated`."""
        if self.truncated is None:
            return self.held_out
        return HeldOutSet.concatenate([self.held_out, self.truncated])


class ScoreCalibration:
    """Valid for one organism and one set of failed elements. Each part is computed on first use.

    With a `cache_key`, whose `repr` identifies `scorer`, later processes read the parts from disk.
    """

    def __init__(
        self, scorer: Scorer, organism: str, random_null: bool, cache_key: object = None
    ) -> None:
        self._cache_key = cache_key
        self._scorer, self._organism, self._random_null = scorer, organism, random_null
        self._held_out = scorer.calibration_set
        self._scores = np.zeros(self._held_out.labels.shape)
        self._is_scored = np.zeros(len(self._scores), dtype=bool)
        self._tables: dict[Stratum, Float64Array] = {}

    @cached_property
    def thresholds(self) -> Float64Array:
        is_specified = ORGANISMS[self._organism].domain != self._organism
        return self._cache_part("thresholds", lambda: self._scorer.compute_thresholds(is_specified))

    @cached_property
    def min_length(self) -> int:
        """Too few held-out proteins are shorter than this for a precision or p-value to apply."""
        table = self._held_out.table
        if not table.has_lengths:
            return DEFAULT_MIN_LENGTH
        shortest_lengths = np.sort(table.lengths[self._held_out.experimental_mask])
        return min(int(shortest_lengths[:_MIN_SHORT_PROTEIN_COUNT].max()), DEFAULT_MIN_LENGTH)

    def get_statistics(
        self, scores: Float64Array, length: int, is_fragment: bool
    ) -> tuple[Float64Array, Float64Array]:
        """Return the p-values and precisions of a protein's rounded `scores`."""
        stratum = Stratum(0, is_fragment=False)
        if self._has_lengths:
            stratum = Stratum(int(find_length_bands(length)), is_fragment)
        if stratum not in self._tables:
            grid = np.round(np.arange(_SCORE_RESOLUTION + 1) / _SCORE_RESOLUTION, SCORE_DECIMALS)
            all_scores = np.broadcast_to(grid[:, None], (len(grid), scores.shape[-1]))
            self._tables[stratum] = self._cache_part(
                stratum, lambda: np.stack(self.compute_statistics(all_scores, stratum))
            )
        p_value_table, precision_table = self._tables[stratum]
        indices = np.rint(scores * _SCORE_RESOLUTION).astype(int), np.arange(scores.shape[-1])
        return p_value_table[indices], precision_table[indices]

    def compute_statistics(
        self, scores: Float64Array, stratum: Stratum, excluded_fold: int | None = None
    ) -> tuple[Float64Array, Float64Array]:
        """Return the p-values and precisions of `scores`, of shape (proteins, compartments)."""
        held_out, compartments = self._held_out, self._scorer.compartments
        distances = compute_distances(held_out, compartments, self._organism, stratum)
        is_candidate = held_out.folds != excluded_fold
        if self._random_null:
            p_value_columns = list(
                map(compute_p_values, scores.T, self._random_scores.T, strict=True)
            )
        else:
            mask = select_nearest(distances, is_candidate, _MIN_NULL_SIZE)
            null_scores, weights = self._score_rows(mask), self._null_weights[mask]
            p_value_columns = [
                compute_p_values(scores[:, column], null_scores[rows, column], weights[rows])
                for column, rows in enumerate(~held_out.labels[mask].T)
            ]
        is_candidate &= held_out.experimental_mask
        mask = select_nearest(distances, is_candidate, _MIN_PRECISION_SAMPLE_SIZE)
        precisions = estimate_precisions(scores, self._score_rows(mask), held_out.labels[mask])
        return np.column_stack(p_value_columns), precisions

    def _cache_part(self, part: object, compute: Callable[[], Float64Array]) -> Float64Array:
        if self._cache_key is None:
            return compute()
        key = self._cache_key, self._organism, self._random_null, part
        return cache_arrays("integration", key, lambda: {"values": compute()})["values"]

    @cached_property
    def _has_lengths(self) -> bool:
        return self._held_out.table.has_lengths

    @cached_property
    def _null_weights(self) -> Float64Array:
        weights = np.where(self._held_out.experimental_mask, 1, _INFERRED_LABEL_WEIGHT)
        weights[len(self._scorer.held_out.labels) :] *= _TRUNCATED_WEIGHT
        return weights

    @cached_property
    def _random_scores(self) -> Float64Array:
        return self._scorer.score(self._scorer.random_table.replace_organism(self._organism))

    def _score_rows(self, mask: BoolArray) -> Float64Array:
        """Return the out-of-fold scores of these proteins, each taken to be from the organism."""
        if (is_missing := mask & ~self._is_scored).any():
            subset = self._held_out.select_rows(is_missing)
            subset = replace(subset, table=subset.table.replace_organism(self._organism))
            self._scores[is_missing] = self._scorer.score_out_of_fold(subset)
            self._is_scored[is_missing] = True
        return self._scores[mask]
