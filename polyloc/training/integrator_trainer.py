"""Fits one domain's integrators to the out-of-fold opinions of fitted elements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from polyloc.core.arrays import BoolArray, IndexArray
from polyloc.integration.calibration import Scorer
from polyloc.integration.methods.ensemble import Ensemble
from polyloc.integration.methods.registry import METHODS
from polyloc.integration.opinion_table import HeldOutSet, OpinionTable
from polyloc.proteins.protein import is_possible_fragment
from polyloc.training.data.augmentation import create_prefixes, create_training_fragments
from polyloc.training.data.corpus import Corpus
from polyloc.training.fitted_element import FittedElement
from polyloc.training.recipes.integrators.base import IntegratorTrainingSet
from polyloc.training.recipes.integrators.registry import INTEGRATOR_RECIPES
from polyloc.training.recipes.integrators.stack import StackRecipe
from polyloc.training.stage_cache import StageCache


@dataclass(frozen=True)
class IntegratorTrainer:
    corpus: Corpus
    elements: Mapping[str, FittedElement]
    """By element key. The held-out opinions of each start with `corpus.training_examples`."""
    stage_cache: StageCache
    stack_recipe: StackRecipe = field(default_factory=StackRecipe)
    """Overrides the registry's recipe for `stack`."""
    experimental_mask: BoolArray | None = None
    """Which of `corpus.labeled_proteins` have experimental labels. None means that all do."""

    @property
    def full_length_rows(self) -> IndexArray:
        """The rows of `build_held_out_set` that are labelled proteins, not their fragments."""
        return np.arange(len(self.corpus.labeled_proteins))

    @property
    def truncated_rows(self) -> IndexArray:
        """The other rows of `build_held_out_set`."""
        return np.arange(len(self.corpus.labeled_proteins), len(self.corpus.training_examples))

    @cached_property
    def source_rows(self) -> IndexArray:
        """For each row of `build_held_out_set`, the row of its full-length protein."""
        truncations = (create_training_fragments, create_prefixes)
        truncated_sources = [
            row
            for truncate in (truncations if self.corpus.uses_fragments else ())
            for row, protein in enumerate(self.corpus.labeled_proteins)
            if truncate([protein])
        ]
        return np.array([*self.full_length_rows, *truncated_sources])

    @property
    def random_lengths(self) -> IndexArray:
        return np.array(list(map(len, self.corpus.random_sequences)), dtype=np.intp)

    def build_held_out_set(self, element_keys: Sequence[str]) -> HeldOutSet:
        """Return the elements' opinions, with one row for each of `corpus.training_examples`."""
        held_out = self._select_opinions(element_keys, slice(len(self.corpus.training_examples)))
        if self.experimental_mask is None:
            return held_out
        return replace(held_out, experimental=self.experimental_mask[self.source_rows])

    def build_test_fragment_set(self, element_keys: Sequence[str]) -> HeldOutSet:
        """Return the elements' opinions of the test fragments, which nothing is fitted to."""
        return self._select_opinions(element_keys, slice(len(self.corpus.training_examples), None))

    def fit_integrator(self, element_keys: Sequence[str], method: str) -> Path:
        """Fit `method` to these elements, unless it is cached, and return its directory."""
        corpus, elements = self.corpus, [self.elements[key] for key in element_keys]
        recipe = (INTEGRATOR_RECIPES | {"stack": self.stack_recipe})[method]

        def build_stage(directory: Path) -> None:
            training_set = IntegratorTrainingSet(
                self.build_held_out_set(element_keys),
                len(corpus.labeled_proteins),
                Ensemble.from_infos(corpus.compartments, (element.info for element in elements)),
                corpus.organisms,
            )
            recipe.write_integrator(method, training_set, directory)

        stage_inputs = [
            recipe,
            corpus.fingerprint,
            corpus.organisms,
            *(element.fingerprint for element in elements),
        ]
        return self.stage_cache.run_stage(method, stage_inputs, build_stage)

    def create_scorer(self, element_keys: Sequence[str], method: str) -> Scorer:
        """Fit `method`, and pair it with the opinions that calibrate it."""
        elements = (self.elements[key] for key in element_keys)
        random_blocks = {element.info.name: element.random_opinions for element in elements}
        held_out = self.build_held_out_set(element_keys)
        return Scorer(
            METHODS[method].load(self.fit_integrator(element_keys, method)),
            self.corpus.compartments,
            held_out.select_rows(self.full_length_rows),
            OpinionTable.from_blocks(random_blocks, self.corpus.organisms[0], self.random_lengths),
            METHODS[method].threshold,
            held_out.select_rows(self.truncated_rows),
        )

    def _select_opinions(self, element_keys: Sequence[str], rows: slice) -> HeldOutSet:
        """Return the elements' opinions of these `rows` of `corpus.held_out_examples`."""
        corpus, examples = self.corpus, self.corpus.held_out_examples[rows]
        elements = (self.elements[key] for key in element_keys)
        table = OpinionTable(
            {element.info.name: element.held_out_opinions[rows] for element in elements},
            np.array([example.organism for example in examples]),
            np.array([is_possible_fragment(example.sequence) for example in examples]),
            np.array([len(example.sequence) for example in examples]),
        )
        return HeldOutSet(table, corpus.encode_labels(examples), corpus.get_folds(examples))
