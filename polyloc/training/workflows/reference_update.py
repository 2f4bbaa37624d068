"""Enlarges a model's homology reference, and refits its integrators."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from polyloc.core.arrays import Float32Array
from polyloc.elements.builtin.homology import Homology, ReferenceProtein
from polyloc.errors import InputError
from polyloc.model.loader import DomainModel, Model
from polyloc.training.data.augmentation import generate_random_sequences
from polyloc.training.data.corpus import Corpus
from polyloc.training.data.eukaryotic import load_swissprot
from polyloc.training.data.folds import extend_folds
from polyloc.training.data.labels import (
    LabelSource,
    format_label_counts,
    read_labeled_proteins,
    restrict_to_compartments,
)
from polyloc.training.data.published import PublishedData, load_format_2_prokaryotes
from polyloc.training.data.records import LabeledProtein
from polyloc.training.encoder_cache import create_cached_encoder
from polyloc.training.model_writer import list_element_keys
from polyloc.training.recipes.elements.homology import HomologyRecipe
from polyloc.training.stage_cache import StageCache
from polyloc.training.trainer import Trainer
from polyloc.training.workflows.refit import (
    find_stored_rows,
    find_truncated_rows,
    load_fitted_element,
    refit_integrators,
)

logger = logging.getLogger(__name__)


def read_reference_entries(source: LabelSource, domain: DomainModel) -> list[ReferenceProtein]:
    """Read the proteins of `source`, restricted to the compartments of `domain`."""
    compartments = domain.entry.compartments
    proteins = read_labeled_proteins(source, domain.entry.organisms[0])
    labels = sorted(name for protein in proteins for name in protein.locations)
    if ignored_counts := Counter(name for name in labels if name not in compartments):
        logger.warning(
            "ignored labels that are not compartments of this model: "
            f"{format_label_counts(ignored_counts)}."
        )
    return [
        ReferenceProtein(
            " ".join(protein.accession.split()), tuple(sorted(protein.locations)), protein.sequence
        )
        for protein in restrict_to_compartments(proteins, compartments)
    ]


def load_published_training_set(
    domain: DomainModel, data_directory: Path, stage_cache: StageCache
) -> list[LabeledProtein]:
    """Load the labelled proteins that the shipped model's `domain` was trained on."""
    if domain.name == "eukaryote":
        return load_swissprot(data_directory)
    # Only a corpus that includes the benchmark tells experimental labels from inferred ones.
    if np.all(domain.held_out_arrays.get("experimental", True)):
        return load_format_2_prokaryotes(data_directory, stage_cache)
    return PublishedData(data_directory, stage_cache).prokaryotic_corpus.labeled_proteins


def enlarge_reference(
    base_model: Model,
    domain: DomainModel,
    training_proteins: list[LabeledProtein],
    new_entries: Sequence[ReferenceProtein],
    source_name: str,
    output_directory: Path,
    stage_cache: StageCache,
) -> None:
    """Write `base_model` with `new_entries` added to the homology reference of `domain`.

    `training_proteins` is the complete training set of `domain`. A new entry replaces an existing
    entry with the same sequence.
    """
    element_keys = list_element_keys(domain.entry)
    homology_elements = {
        key: element
        for key in sorted(element_keys)
        if domain.get_element_info(key).is_builtin
        and isinstance(element := domain.get_element(key), Homology)
    }
    if not homology_elements:
        raise InputError(
            f"The domain {domain.name!r} of this model has no homology element, and so no "
            "reference to enlarge."
        )
    if not new_entries:
        compartments = ", ".join(domain.entry.compartments)
        raise InputError(
            f"{source_name} has no protein in any of {compartments}. Check its labels."
        )
    truncated_rows = find_truncated_rows(domain, training_proteins)
    elements = {
        key: load_fitted_element(domain, key, training_proteins, truncated_rows)
        for key in element_keys
    }
    stored_set, _ = domain.get_stored_opinions(element_keys)
    held_out = stored_set.select_rows(find_stored_rows(training_proteins))
    folds = held_out.folds.tolist()
    proteins = [
        replace(protein, fold=fold) for protein, fold in zip(training_proteins, folds, strict=True)
    ]
    first_key = min(homology_elements)
    old_entries, _ = homology_elements[first_key].load_reference()
    reference = list({entry.sequence: entry for entry in (*old_entries, *new_entries)}.values())
    logger.info(f"The reference grows from {len(old_entries):,} to {len(reference):,} proteins.")

    random_count = len(elements[first_key].random_opinions)
    corpus = _build_corpus(domain, proteins, reference, random_count, stage_cache)
    corpus = replace(corpus, uses_fragments=truncated_rows is not None)
    recipes = {
        key: HomologyRecipe(
            _create_teacher(base_model, domain, element, new_entries), element.uses_fast_search
        )
        for key, element in homology_elements.items()
    }
    manifest = base_model.manifest
    encoder = create_cached_encoder(
        manifest.encoder, manifest.window, lambda: base_model.encoder, stage_cache
    )
    elements |= Trainer(corpus, recipes, encoder, stage_cache).fit_elements(list(recipes))
    training_data = {
        f"{domain.name} homology, enlarged": f"{len(new_entries):,} proteins of {source_name}"
    }
    refit_integrators(
        base_model,
        domain.name,
        domain.entry,
        proteins,
        elements,
        output_directory,
        stage_cache,
        training_data,
        experimental_mask=held_out.experimental_mask,
    )


@dataclass(frozen=True)
class _PrecomputedTeacher:
    model_id: str
    """Stands for `scores_by_sequence` in the stage's fingerprint."""
    scores_by_sequence: Mapping[str, Float32Array] = field(repr=False)

    def predict_scores(self, sequences: Sequence[str]) -> Float32Array:
        return np.array([self.scores_by_sequence[sequence] for sequence in sequences])


def _create_teacher(
    base_model: Model,
    domain: DomainModel,
    element: Homology,
    new_entries: Sequence[ReferenceProtein],
) -> _PrecomputedTeacher | None:
    """Retain the existing entries' model-labelled scores, and score a new entry by its labels."""
    if element.reference_scores is None:
        return None
    old_entries, _ = element.load_reference()
    old_sequences = (entry.sequence for entry in old_entries)
    scores = dict(zip(old_sequences, element.reference_scores, strict=True))
    for entry in new_entries:
        labels = np.isin(domain.entry.compartments, entry.locations).astype(np.float32)
        scores[entry.sequence] = np.broadcast_to(labels, element.reference_scores.shape[1:])
    return _PrecomputedTeacher(base_model.id, scores)


def _build_corpus(
    domain: DomainModel,
    proteins: list[LabeledProtein],
    reference: list[ReferenceProtein],
    random_count: int,
    stage_cache: StageCache,
) -> Corpus:
    """Build a corpus in which each reference entry has the fold of its nearest training protein."""
    training_folds = {
        protein.sequence: protein.fold for protein in proteins if protein.fold is not None
    }
    reference_sequences = [entry.sequence for entry in reference]
    return Corpus(
        domain.name,
        domain.entry.compartments,
        domain.entry.organisms,
        proteins,
        # The seed is fixed, so this regenerates the sequences of the model's random null.
        generate_random_sequences(list(training_folds), random_count),
        reference,
        fold_by_sequence=extend_folds(training_folds, reference_sequences, stage_cache.threads),
    )
