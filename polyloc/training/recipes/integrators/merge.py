"""Fits the merge of common tools to a scorer's out-of-fold scores."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from polyloc.core.arrays import BoolArray, Float64Array, logit, sigmoid
from polyloc.integration.calibration import Scorer
from polyloc.integration.fitted_merge import (
    FEATURE_BLOCK,
    FittedMerge,
    ToolBlocks,
    build_feature_inputs,
    build_location_inputs,
    find_complete_rows,
    get_fit_name,
)
from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.integration.thresholds import build_compartment_mask

_MAX_NEWTON_STEPS = 50
_NEWTON_TOLERANCE = 1e-4


@dataclass(frozen=True)
class MergeRecipe:
    feature_penalty: float = 10.0
    """The L2 penalty on the weights of the feature calls."""
    location_penalty: float = 30.0
    """The L2 penalty on the difference between a compartment's weights and the pooled ones."""
    group_size: int = 20
    """The least number of proteins among which `resample_blocks` redistributes a tool's values."""

    def fit_merge(self, scorer: Scorer, blocks: ToolBlocks) -> FittedMerge:
        """Fit the merge to `blocks`, whose rows are those of `scorer.held_out`."""
        held_out = scorer.held_out
        scores, labels = scorer.score_out_of_fold(held_out), held_out.labels
        compartment_mask = build_compartment_mask(held_out.table.organisms, scorer.compartments)
        # No protein is in fold `FOLD_COUNT`, so the last mask has all folds.
        masks = [
            compartment_mask & (held_out.folds != fold)[:, None] for fold in range(FOLD_COUNT + 1)
        ]
        inputs = build_feature_inputs(blocks[FEATURE_BLOCK])
        fits = {FEATURE_BLOCK: [self._fit_features(inputs, scores, labels, mask) for mask in masks]}
        tools = sorted(blocks.keys() - {FEATURE_BLOCK})
        for tool_count in range(1, len(tools) + 1):
            for names in combinations(tools, tool_count):
                tool_blocks = {name: blocks[name] for name in names}
                rows = find_complete_rows(tool_blocks.values(), len(labels))
                inputs = build_location_inputs(scores, tool_blocks)
                fits[get_fit_name(names)] = [
                    self._fit_locations(inputs, labels, mask & rows[:, None]) for mask in masks
                ]
        return FittedMerge({name: np.array(fit, np.float32) for name, fit in fits.items()}, blocks)

    def resample_blocks(self, scorer: Scorer, blocks: ToolBlocks) -> dict[str, Float64Array]:
        """Return location `blocks` that have the tools' distribution, but no protein's opinion.

        For each compartment, proteins with the same label and tools are grouped by organism and
        built-in score. A group's values are sorted and then assigned at random, so the result
        depends only on their histogram. That suffices to calibrate a merge, which reads each
        compartment separately.
        """
        held_out, generator = scorer.held_out, np.random.default_rng(0)
        scores = scorer.score_out_of_fold(held_out)
        # The shape is (proteins, compartments, tools).
        values = np.stack(list(blocks.values()), axis=-1, dtype=np.float64)
        tool_sets = ~np.isnan(values[:, 0]) @ 2 ** np.arange(len(blocks))
        for column, labels in enumerate(held_out.labels.T):
            order = np.lexsort((scores[:, column], held_out.table.organisms))
            strata = 2 * tool_sets[order] + labels[order]
            for stratum in np.unique(strata):
                rows = order[strata == stratum]
                for group in np.array_split(rows, max(len(rows) // self.group_size, 1)):
                    group_values = values[group, column]
                    sorted_values = group_values[np.lexsort(group_values.T)]
                    values[group, column] = generator.permutation(sorted_values)
        return {name: values[..., index] for index, name in enumerate(blocks)}

    def _fit_features(
        self, inputs: Float64Array, scores: Float64Array, labels: BoolArray, mask: BoolArray
    ) -> list[Float64Array]:
        """Return each compartment's weights, which are added to the log-odds of `scores`."""
        mask = mask & inputs.any(axis=1, keepdims=True)
        return [
            _fit_logistic_regression(
                inputs[rows],
                labels[rows, column],
                logit(scores[rows, column]),
                self.feature_penalty,
            )
            for column, rows in enumerate(mask.T)
        ]

    def _fit_locations(
        self, inputs: Float64Array, labels: BoolArray, mask: BoolArray
    ) -> list[Float64Array]:
        """Return each compartment's weights, shrunk toward those of all compartments pooled."""
        pooled_weights = _fit_logistic_regression(inputs[mask], labels[mask], 0.0, penalty=1.0)
        offsets = inputs @ pooled_weights
        return [
            pooled_weights
            + _fit_logistic_regression(
                inputs[rows, column],
                labels[rows, column],
                offsets[rows, column],
                self.location_penalty,
            )
            for column, rows in enumerate(mask.T)
        ]


def _fit_logistic_regression(
    inputs: Float64Array, labels: BoolArray, offsets: Float64Array | float, penalty: float
) -> Float64Array:
    """Fit L2-penalized weights by Newton's method. scikit-learn's regression takes no `offsets`."""
    weights = np.zeros(inputs.shape[1])
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = sigmoid(offsets + inputs @ weights)
        gradient = inputs.T @ (probabilities - labels) + penalty * weights
        hessian = (inputs.T * probabilities * (1 - probabilities)) @ inputs
        step = np.linalg.solve(hessian + penalty * np.eye(len(weights)), gradient)
        step_size = np.abs(step).max()
        # A full step can diverge where the probabilities saturate.
        weights -= step / max(step_size, 1)
        if step_size < _NEWTON_TOLERANCE:
            break
    return weights
