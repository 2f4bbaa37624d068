"""Opinions of many proteins as arrays: the input of an integrator, in training and prediction."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polyloc.core.arrays import BoolArray, IndexArray, UInt8Array, logit
from polyloc.elements.features import HELIX_COUNT_MEASURE, sum_peptide_probabilities
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import ElementInfo

STATE_CODES = {"given": 1, "abstained": 0, "failed": -1}
FOLD_COUNT = 5
UNKNOWN_LENGTH = 0
"""The length of every stored protein in a model of format 1 or 2."""

type OpinionBlock = NDArray[np.float16]
"""One element's opinions, in shape (proteins, 1 + compartments + measures).

The columns are the state code, the log-odds of each score, and the measures. Unless the state is
"given", the other columns are 0.
"""


def encode_opinions(info: ElementInfo, opinions: Sequence[Opinion]) -> OpinionBlock:
    """Encode `opinions`, each of which must have every score and measure that `info` lists."""
    block = np.zeros((len(opinions), 1 + len(info.compartments) + len(info.measures)), np.float16)
    for row, opinion in zip(block, opinions, strict=True):
        row[0] = STATE_CODES[opinion.state]
        if opinion.state == "given":
            log_odds = logit([opinion.scores[name] for name in info.compartments])
            row[1:] = [*log_odds, *(opinion.measures[name] for name in info.measures)]
    return block


def infer_element_schema(info: ElementInfo, opinions: Iterable[Opinion]) -> ElementInfo:
    """Return a copy of `info` that lists the compartments and measures found in `opinions`."""
    scores: dict[str, float] = {}
    measures: dict[str, float] = {}
    for opinion in opinions:
        scores |= _infer_scores(opinion)
        measures |= opinion.measures
    return replace(info, compartments=tuple(scores), measures=tuple(measures))


def encode_external_opinions(info: ElementInfo, opinions: Iterable[Opinion]) -> OpinionBlock:
    """Encode an external element's opinions. `info` comes from `infer_element_schema`.

    Tools omit the classes that they rule out, so a missing value is encoded as 0. The helix count
    is log-transformed, like that of the built-in element.
    """

    def normalize_opinion(opinion: Opinion) -> Opinion:
        measures = dict.fromkeys(info.measures, 0.0) | opinion.measures
        if HELIX_COUNT_MEASURE in measures:
            measures[HELIX_COUNT_MEASURE] = math.log1p(measures[HELIX_COUNT_MEASURE])
        scores = dict.fromkeys(info.compartments, 0.0) | _infer_scores(opinion)
        return Opinion(opinion.state, scores, measures)

    return encode_opinions(info, list(map(normalize_opinion, opinions)))


def _infer_scores(opinion: Opinion) -> dict[str, float]:
    """Return the opinion's scores or, for a peptide predictor, those that its peptides imply."""
    if opinion.scores or HELIX_COUNT_MEASURE in opinion.measures:
        return opinion.scores
    return sum_peptide_probabilities(opinion.measures)


@dataclass(frozen=True)
class OpinionTable:
    blocks: Mapping[str, OpinionBlock]
    """By element name."""
    organisms: NDArray[np.str_]
    fragments: BoolArray
    """Whether each protein may lack its N-terminus."""
    lengths: IndexArray
    """Each protein's number of residues."""

    @classmethod
    def from_blocks(
        cls, blocks: Mapping[str, OpinionBlock], organism: str, lengths: ArrayLike = UNKNOWN_LENGTH
    ) -> Self:
        """Create a table of full-length proteins that are all from `organism`."""
        row_count = len(next(iter(blocks.values())))
        organisms, fragments = np.full(row_count, organism), np.zeros(row_count, dtype=bool)
        return cls(blocks, organisms, fragments, np.full(row_count, lengths, dtype=np.intp))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Join the rows of `tables`, each of which must have the elements of the first."""
        return cls(
            {
                name: np.vstack([table.blocks[name] for table in tables])
                for name in tables[0].blocks
            },
            np.concatenate([table.organisms for table in tables]),
            np.concatenate([table.fragments for table in tables]),
            np.concatenate([table.lengths for table in tables]),
        )

    @property
    def has_lengths(self) -> bool:
        return UNKNOWN_LENGTH not in self.lengths

    def __len__(self) -> int:
        return len(self.organisms)

    def select_rows(self, rows: NDArray[Any]) -> Self:
        """Return the rows that an index array or a boolean mask selects."""
        blocks = {name: block[rows] for name, block in self.blocks.items()}
        return type(self)(blocks, self.organisms[rows], self.fragments[rows], self.lengths[rows])

    def replace_organism(self, organism: str) -> Self:
        return replace(self, organisms=np.full(len(self), organism))

    def mark_failed(self, element_names: Collection[str]) -> Self:
        """Return a copy in which these elements failed for every protein."""
        blocks = dict(self.blocks)
        for name in element_names:
            blocks[name] = np.zeros_like(blocks[name])
            blocks[name][:, 0] = STATE_CODES["failed"]
        return replace(self, blocks=blocks)


@dataclass(frozen=True)
class HeldOutSet:
    """Labelled proteins, each with the opinions of elements that were fitted without its fold."""

    table: OpinionTable
    labels: BoolArray
    """Shape (proteins, compartments)."""
    folds: UInt8Array
    experimental: BoolArray | None = None
    """Whether each protein's labels have experimental evidence. None means that all do."""

    @classmethod
    def concatenate(cls, held_out_sets: Sequence[Self]) -> Self:
        return cls(
            OpinionTable.concatenate([held_out.table for held_out in held_out_sets]),
            np.vstack([held_out.labels for held_out in held_out_sets]),
            np.concatenate([held_out.folds for held_out in held_out_sets]),
            np.concatenate([held_out.experimental_mask for held_out in held_out_sets]),
        )

    @property
    def experimental_mask(self) -> BoolArray:
        return np.ones(len(self.folds), bool) if self.experimental is None else self.experimental

    def select_rows(self, rows: NDArray[Any]) -> Self:
        table, experimental = self.table.select_rows(rows), self.experimental_mask[rows]
        return type(self)(table, self.labels[rows], self.folds[rows], experimental)

    def mark_failed(self, element_names: Collection[str]) -> Self:
        return replace(self, table=self.table.mark_failed(element_names))
