"""PSI's three methods (Liu et al. 2013): rank voting, and a perceptron on scores or rank votes."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from polyloc.core.arrays import BoolArray, Float32Array, Float64Array, FloatArray, sigmoid
from polyloc.integration.methods.base import JsonIntegrator
from polyloc.integration.methods.ensemble import EnsembleScores
from polyloc.integration.opinion_table import OpinionTable

_MAX_QUANTILE_COUNT = 1000


@dataclass(frozen=True)
class RankFit:
    pooled: list[list[float]]
    """Per member: its sorted training log-odds, subsampled to `_MAX_QUANTILE_COUNT` quantiles."""

    @classmethod
    def from_scores(cls, training_scores: EnsembleScores) -> Self:
        pooled = []
        for log_odds in training_scores.log_odds.swapaxes(0, 1):
            values = np.sort(log_odds[~np.isnan(log_odds)])
            if len(values) > _MAX_QUANTILE_COUNT:
                midpoints = 2 * np.arange(_MAX_QUANTILE_COUNT) + 1
                values = values[midpoints * len(values) // (2 * _MAX_QUANTILE_COUNT)]
            # Store the shortest decimals that round-trip at half precision.
            pooled.append([float(str(value)) for value in values.astype(np.float16)])
        return cls(pooled)

    @cached_property
    def _distributions(self) -> list[tuple[Float32Array, Float64Array]]:
        """Per member: the distinct log-odds and their percentiles, with midranks for ties."""
        distributions = []
        for log_odds in self.pooled:
            values, counts = np.unique(np.array(log_odds or [0], np.float16), return_counts=True)
            percentiles = (counts.cumsum() - counts / 2) / counts.sum()
            distributions.append((values.astype(np.float32), percentiles))
        return distributions

    def compute_percentiles(self, member_scores: EnsembleScores) -> Float64Array:
        """Convert `member_scores.log_odds` to percentiles from 0 to 1, preserving NaN."""
        log_odds = member_scores.log_odds
        percentiles = np.empty(log_odds.shape)
        for member_index, distribution in enumerate(self._distributions):
            percentiles[:, member_index] = np.interp(log_odds[:, member_index], *distribution)
        percentiles[np.isnan(log_odds)] = np.nan
        return percentiles

    def compute_rank_vote(self, member_scores: EnsembleScores) -> Float64Array:
        """Average the percentiles of the members that score each compartment; NaN if none does."""
        percentiles = self.compute_percentiles(member_scores)
        member_counts = (~np.isnan(percentiles)).sum(axis=1)
        denominators = np.where(member_counts, member_counts, np.nan)
        votes: Float64Array = np.fmax(percentiles, 0).sum(axis=1) / denominators
        return votes


class RankVoteIntegrator(JsonIntegrator[RankFit]):
    fit_type = RankFit
    scores_are_ranks = True

    def describe_fit(self) -> str:
        return f"the mean percentile over {', '.join(self.element_names)}"

    def score(self, table: OpinionTable, fold: int | None = None) -> Float32Array:
        votes = self.fits[fold].compute_rank_vote(self.ensemble.extract_scores(table))
        return np.fmax(votes, 0).astype(np.float32)


@dataclass(frozen=True)
class Perceptron:
    """A multilayer perceptron of logistic units. A NaN input is imputed with its training mean."""

    mean: list[float]
    weights: list[list[list[float]]]
    biases: list[list[float]]

    @property
    def hidden_sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.biases[:-1]))

    @cached_property
    def _mean_and_layers(self) -> tuple[Float64Array, list[tuple[Float64Array, Float64Array]]]:
        layers = zip(map(np.array, self.weights), map(np.array, self.biases), strict=True)
        return np.array(self.mean), list(layers)

    def predict_scores(self, inputs: FloatArray) -> FloatArray:
        mean, layers = self._mean_and_layers
        activations = np.where(np.isnan(inputs), 0, inputs - mean)
        for weights, biases in layers:
            activations = sigmoid(activations @ weights + biases)
        return activations


def format_architecture(hidden_sizes: tuple[int, ...]) -> str:
    """Format equally sized hidden layers as "layers x units"."""
    return f"{len(hidden_sizes)} x {hidden_sizes[0]}"


@dataclass(frozen=True)
class NetworkFit:
    perceptron: Perceptron
    kept: list[bool]
    """Per member: whether the perceptron reads it."""
    ranks: RankFit | None = None
    """Set if the inputs are rank votes instead of scores."""
    search: dict[str, dict[str, float]] = field(default_factory=dict)
    """By search stage and candidate: the pooled AUROC on the inner fold."""


def build_score_inputs(
    member_scores: EnsembleScores, support_mask: BoolArray, member_mask: list[bool]
) -> Float32Array:
    """Flatten the supported scores of the members in `member_mask` to shape (proteins, inputs)."""
    return member_scores.scores[:, support_mask & np.array(member_mask)[:, None]]


class PerceptronIntegrator(JsonIntegrator[NetworkFit]):
    fit_type = NetworkFit

    @property
    def element_names(self) -> tuple[str, ...]:
        return tuple(compress(self.ensemble.member_names, self.fits[None].kept))

    def describe_fit(self) -> str:
        fit = self.fits[None]
        return (
            f"{format_architecture(fit.perceptron.hidden_sizes)} hidden units on the "
            f"{'rank votes' if fit.ranks else 'scores'} of {', '.join(self.element_names)}"
        )

    def score(self, table: OpinionTable, fold: int | None = None) -> Float32Array:
        fit, member_scores = self.fits[fold], self.ensemble.extract_scores(table)
        inputs: FloatArray
        if fit.ranks:
            inputs = fit.ranks.compute_rank_vote(member_scores)
        else:
            inputs = build_score_inputs(member_scores, self.ensemble.support_mask, fit.kept)
        return fit.perceptron.predict_scores(inputs).astype(np.float32)
