"""Merges the opinions of common tools into an integrator's scores, with fitted weights.

There are two steps, each a logistic regression per compartment. The first shifts the log-odds
where signal and topology tools contradict the built-in feature calls. The second weighs the result
against location tools, with one fit for each combination of them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from polyloc.core.arrays import (
    BoolArray,
    Float32Array,
    Float64Array,
    FloatArray,
    logit,
    shift_log_odds,
    sigmoid,
)
from polyloc.elements.features import FEATURE_RULES
from polyloc.integration.calibration import Scorer
from polyloc.integration.opinion_table import FOLD_COUNT, HeldOutSet, OpinionTable
from polyloc.integration.protocol import Integrator

MERGE_FILE = "merge.safetensors"
MERGED_METHOD = "stack"
"""The method whose scores a merge is fitted to."""
FEATURE_TOOLS = frozenset(
    {"signalp", "targetp", "mitofates", "phobius", "tmhmm", "deeptmhmm", "tmbed"}
)
FEATURE_BLOCK = "feature-calls"

type ToolBlocks = Mapping[str, FloatArray]
"""Arrays with one row per protein, and NaN for no opinion.

A location tool's block has its name, and a column per compartment. `FEATURE_BLOCK` holds the tools'
feature calls less the built-in ones.
"""

# Held-out values are stored as int8 multiples of this step.
_STORED_STEP = 1 / 8
_STORED_NAN = -128
_WEIGHTS_PREFIX, _BLOCK_PREFIX = "weights/", "held_out/"


@dataclass(frozen=True)
class MergeInputs:
    """Which inputs a protein has. Proteins with the same inputs share one calibration."""

    location_tools: tuple[str, ...] = ()
    feature_columns: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.location_tools or self.feature_columns)

    @classmethod
    def from_blocks(cls, blocks: ToolBlocks) -> Self:
        """List the inputs of the first protein in `blocks`."""
        differences = blocks[FEATURE_BLOCK][0] if FEATURE_BLOCK in blocks else np.empty(0)
        return cls(
            tuple(sorted(blocks.keys() - {FEATURE_BLOCK})),
            tuple(np.flatnonzero(~np.isnan(differences)).tolist()),
        )


def get_fit_name(location_tools: Iterable[str]) -> str:
    return "+".join(sorted(location_tools))


def find_complete_rows(blocks: Iterable[FloatArray], row_count: int) -> BoolArray:
    """Return the mask of the rows that have an opinion in each of the location tools' `blocks`."""
    return np.all([np.ones(row_count, bool), *(~np.isnan(block[:, 0]) for block in blocks)], axis=0)


def build_feature_inputs(differences: FloatArray) -> Float64Array:
    """Return the columns "only the tools find the feature", then "only the built-in element"."""
    return np.fmax(np.hstack([differences, -differences], dtype=np.float64), 0)


def build_location_inputs(scores: Float64Array, blocks: ToolBlocks) -> Float64Array:
    """Return 1, the log-odds and each tool's value, in shape (proteins, compartments, inputs)."""
    tool_values = (blocks[name] for name in sorted(blocks))
    return np.stack([np.ones_like(scores), logit(scores), *tool_values], axis=-1)


@dataclass(frozen=True, eq=False)
class FittedMerge:
    """The merge of one domain and mode."""

    weights: Mapping[str, Float32Array]
    """By fit name or `FEATURE_BLOCK`, in shape (fits, compartments, inputs).

    Fit k excludes fold k, and the last fit has all folds.
    """
    held_out_blocks: ToolBlocks
    """A row for each of the model's held-out proteins, with which the merged score is calibrated.

    A saved merge has no tool's opinion of a protein, only values with the same distribution.
    """

    @classmethod
    def load(cls, path: Path) -> Self:
        weights, blocks = {}, {}
        for key, array in load_file(path).items():
            if key.startswith(_WEIGHTS_PREFIX):
                weights[key.removeprefix(_WEIGHTS_PREFIX)] = array
            else:
                block = np.where(array == _STORED_NAN, np.nan, array * _STORED_STEP)
                blocks[key.removeprefix(_BLOCK_PREFIX)] = block.astype(np.float16)
        return cls(weights, blocks)

    def save(self, path: Path) -> None:
        arrays = {_WEIGHTS_PREFIX + name: array for name, array in self.weights.items()}
        blocks = {
            _BLOCK_PREFIX + name: np.nan_to_num(block / _STORED_STEP, nan=_STORED_NAN)
            .round()
            .astype(np.int8)
            for name, block in self.held_out_blocks.items()
        }
        save_file(arrays | blocks, path)

    @property
    def location_tools(self) -> frozenset[str]:
        return frozenset(self.held_out_blocks) - {FEATURE_BLOCK}

    @property
    def tools(self) -> frozenset[str]:
        return self.location_tools | FEATURE_TOOLS

    def merge_scores(
        self, scores: Float64Array, blocks: ToolBlocks, fold: int | None = None
    ) -> Float64Array:
        """Merge the tools among `blocks` into `scores`, with the fit that excludes `fold`."""
        fit_index = FOLD_COUNT if fold is None else fold
        if FEATURE_BLOCK in blocks:
            weights = self.weights[FEATURE_BLOCK][fit_index]
            scores = shift_log_odds(scores, build_feature_inputs(blocks[FEATURE_BLOCK]) @ weights.T)
        if location_blocks := {name: blocks[name] for name in self.location_tools & blocks.keys()}:
            weights = self.weights[get_fit_name(location_blocks)][fit_index]
            scores = sigmoid((build_location_inputs(scores, location_blocks) * weights).sum(-1))
        return scores

    def create_scorer(self, builtin_scorer: Scorer, inputs: MergeInputs) -> Scorer:
        """Return the scorer of the merged score, on the held-out proteins that have `inputs`.

        No tool has opinions of the random sequences, so they keep their built-in scores.
        """
        held_out, truncated = builtin_scorer.held_out, builtin_scorer.truncated
        blocks = {name: self.held_out_blocks[name] for name in inputs.location_tools}
        rows = find_complete_rows(blocks.values(), len(held_out.labels))
        if inputs.feature_columns:
            differences = self.held_out_blocks[FEATURE_BLOCK]
            is_input = np.isin(np.arange(differences.shape[1]), inputs.feature_columns)
            blocks[FEATURE_BLOCK] = np.where(is_input, differences, np.nan)
        if truncated and not inputs.location_tools:
            # Most proteins keep their scores, so truncated ones still calibrate short queries.
            shape = len(truncated.labels), len(FEATURE_RULES)
            truncated = _add_blocks(truncated, {FEATURE_BLOCK: np.zeros(shape)})
        else:
            truncated = None
        return replace(
            builtin_scorer,
            integrator=_MergedIntegrator(builtin_scorer, self),
            held_out=_add_blocks(held_out, blocks).select_rows(rows),
            truncated=truncated,
        )


def _add_blocks(held_out: HeldOutSet, blocks: ToolBlocks) -> HeldOutSet:
    new_blocks = {name: block.astype(np.float16) for name, block in blocks.items()}
    table = replace(held_out.table, blocks={**held_out.table.blocks, **new_blocks})
    return replace(held_out, table=table)


class _MergedIntegrator(Integrator):
    def __init__(self, builtin_scorer: Scorer, merge: FittedMerge) -> None:
        self._builtin_scorer, self._merge = builtin_scorer, merge

    @property
    def element_names(self) -> tuple[str, ...]:
        return self._builtin_scorer.integrator.element_names

    def score(self, table: OpinionTable, fold: int | None = None) -> Float32Array:
        builtin_scores = self._builtin_scorer.score(table, fold)
        return self._merge.merge_scores(builtin_scores, table.blocks, fold).astype(np.float32)
