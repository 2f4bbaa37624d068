"""The training data of one domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from polyloc.core.arrays import BoolArray, UInt8Array
from polyloc.elements.builtin.homology import ReferenceProtein
from polyloc.training.data.augmentation import (
    create_prefixes,
    create_test_fragments,
    create_training_fragments,
)
from polyloc.training.data.records import (
    AnchorExample,
    HasSequence,
    LabeledProtein,
    TargetingExample,
    TopologyExample,
    encode_labels,
)
from polyloc.training.stage_cache import compute_fingerprint


@dataclass(frozen=True)
class Corpus:
    domain: str
    compartments: tuple[str, ...]
    organisms: tuple[str, ...]
    labeled_proteins: list[LabeledProtein]
    """Each has a `fold`."""
    random_sequences: list[str]
    reference: list[ReferenceProtein] = field(default_factory=list)
    targeting_examples: list[TargetingExample] = field(default_factory=list)
    topology_examples: list[TopologyExample] = field(default_factory=list)
    anchor_examples: list[AnchorExample] = field(default_factory=list)
    fold_by_sequence: Mapping[str, int] = field(default_factory=dict)
    """Folds of the records other than `labeled_proteins`."""
    excluded_sequences: frozenset[str] = frozenset()
    """Close homologues of a test set, which no element may be fitted to."""
    uses_fragments: bool = True
    """False where opinions are available only for the full-length proteins."""

    def filter_trainable[T: HasSequence](self, records: Sequence[T]) -> list[T]:
        """Drop the `records` whose sequence is in `excluded_sequences`."""
        return [record for record in records if record.sequence not in self.excluded_sequences]

    def get_folds(self, records: Sequence[HasSequence]) -> UInt8Array:
        # A fragment has its protein's `fold`, and no entry in `fold_by_sequence`.
        folds = [
            record.fold
            if isinstance(record, LabeledProtein)
            else self.fold_by_sequence[record.sequence]
            for record in records
        ]
        return np.array(folds, dtype=np.uint8)

    def encode_labels(self, proteins: Sequence[LabeledProtein]) -> BoolArray:
        """Return the label matrix, of shape (proteins, compartments)."""
        return encode_labels(proteins, self.compartments)

    @cached_property
    def training_examples(self) -> list[LabeledProtein]:
        """`labeled_proteins`, followed by the training fragments and the prefixes."""
        proteins = self.labeled_proteins
        if not self.uses_fragments:
            return proteins
        return proteins + create_training_fragments(proteins) + create_prefixes(proteins)

    @cached_property
    def held_out_examples(self) -> list[LabeledProtein]:
        """`training_examples`, followed by the test fragments. Each gets out-of-fold opinions."""
        fragments = create_test_fragments(self.labeled_proteins) if self.uses_fragments else []
        return self.training_examples + fragments

    @cached_property
    def fingerprint(self) -> str:
        # Sets are sorted because their `repr` varies between processes.
        labeled_proteins = (
            (protein.sequence, sorted(protein.locations), protein.organism, protein.fold)
            for protein in self.labeled_proteins
        )
        return compute_fingerprint(
            [
                self.compartments,
                self.organisms,
                *labeled_proteins,
                self.random_sequences,
                self.reference,
                self.targeting_examples,
                self.topology_examples,
                self.anchor_examples,
                sorted(self.excluded_sequences),
                self.uses_fragments,
            ]
        )
