"""Replaces one domain of a model, with its integrators refitted to stored or new opinions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from polyloc.core.arrays import BoolArray, IndexArray
from polyloc.errors import InputError
from polyloc.integration.fitted_merge import MERGE_FILE
from polyloc.model.loader import NETWORKS_DIRECTORY, DomainModel, Model
from polyloc.model.manifest import DomainEntry, Manifest
from polyloc.training.data.augmentation import (
    create_prefixes,
    create_training_fragments,
    generate_random_sequences,
)
from polyloc.training.data.corpus import Corpus
from polyloc.training.data.records import LabeledProtein, compute_stored_order
from polyloc.training.fitted_element import FittedElement
from polyloc.training.integrator_trainer import IntegratorTrainer
from polyloc.training.model_writer import write_model
from polyloc.training.recipes.integrators.stack import StackRecipe, create_stack_recipe
from polyloc.training.stage_cache import StageCache


def find_stored_rows(training_proteins: Sequence[LabeledProtein]) -> IndexArray:
    """Return each protein's row in the held-out arrays of the model trained on these proteins."""
    return np.argsort(compute_stored_order([protein.sequence for protein in training_proteins]))


def is_training_set(domain: DomainModel, proteins: Sequence[LabeledProtein]) -> bool:
    """Return whether the labels of `proteins` match those of the domain's held-out opinions."""
    order = compute_stored_order([protein.sequence for protein in proteins])
    compartments = domain.entry.compartments
    labels = np.array([[name in proteins[row].locations for name in compartments] for row in order])
    return np.array_equal(labels, domain.held_out_arrays["labels"])


def find_truncated_rows(
    domain: DomainModel, proteins: Sequence[LabeledProtein]
) -> IndexArray | None:
    """Return the stored rows of the truncated copies of the training set `proteins`, if any."""
    truncated_proteins = create_training_fragments(proteins) + create_prefixes(proteins)
    lengths = sorted(len(protein.sequence) for protein in truncated_proteins)
    stored_lengths = sorted(domain.held_out_arrays.get("truncated_lengths", ()))
    return find_stored_rows(truncated_proteins) if lengths and lengths == stored_lengths else None


def load_fitted_element(
    domain: DomainModel,
    element_key: str,
    proteins: Sequence[LabeledProtein],
    truncated_rows: IndexArray | None = None,
) -> FittedElement:
    """Load `element_key` with its out-of-fold opinions of `proteins`, then of `truncated_rows`.

    Raises `InputError` unless `proteins` is the complete training set of `domain`.
    """
    if not is_training_set(domain, proteins):
        training_count = len(domain.held_out_arrays["labels"])
        raise InputError(
            f"The labels of the {len(proteins):,} input proteins do not match the "
            f"{training_count:,} training proteins of domain {domain.name!r}. Pass the model's "
            "original training set."
        )
    blocks, info = domain.get_stored_blocks(element_key), domain.get_element_info(element_key)
    directory = domain.get_element_directory(element_key) if info.is_builtin else None
    held_out_opinions = blocks["real"][find_stored_rows(proteins)]
    if truncated_rows is not None:
        held_out_opinions = np.vstack([held_out_opinions, blocks["truncated"][truncated_rows]])
    return FittedElement(info, directory, held_out_opinions, blocks["random"])


def refit_integrators(
    base_model: Model,
    domain_name: str,
    entry: DomainEntry,
    proteins: list[LabeledProtein],
    elements: Mapping[str, FittedElement],
    output_directory: Path,
    stage_cache: StageCache,
    training_data: Mapping[str, str],
    stack_recipe: StackRecipe | None = None,
    experimental_mask: BoolArray | None = None,
) -> None:
    """Write `base_model` with one domain replaced by `entry`, whose keys `elements` must cover.

    The other domains are retained only if `entry` has all organisms of the replaced domain.
    `training_data` is added to the manifest's description of the training data. Either all
    `elements` have opinions of the truncated copies of `proteins`, or none has.
    """
    first_element = next(iter(elements.values()))
    sequences = [protein.sequence for protein in proteins]
    corpus = Corpus(
        domain_name,
        entry.compartments,
        entry.organisms,
        proteins,
        # Only their lengths are read, which the fixed seed makes equal to those of `base_model`.
        generate_random_sequences(sequences, len(first_element.random_opinions)),
        uses_fragments=len(first_element.held_out_opinions) > len(proteins),
    )
    stack_recipe = stack_recipe or create_stack_recipe(len(proteins))
    trainer = IntegratorTrainer(corpus, elements, stage_cache, stack_recipe, experimental_mask)
    base_manifest = base_model.manifest
    manifest = Manifest(
        name=output_directory.resolve().name,
        encoder=base_manifest.encoder,
        window=base_manifest.window,
        domains={domain_name: entry},
        training_data={**base_manifest.training_data, **training_data},
    )
    extra_files = {}
    if entry.organisms == base_manifest.domains[domain_name].organisms:
        quality = base_manifest.quality
        changes = {
            "format_version": manifest.format_version,
            "name": manifest.name,
            "domains": base_manifest.domains | manifest.domains,
            "training_data": manifest.training_data,
            "quality": {name: tables for name, tables in quality.items() if name != domain_name},
        }
        manifest = base_manifest.model_copy(update=changes)
        extra_files = {
            path: base_model.directory / path
            for path in base_manifest.checksums
            if Path(path).parts[0] not in (domain_name, NETWORKS_DIRECTORY)
            # An unchanged entry has the same held-out proteins, which a merge's rows refer to.
            or (Path(path).name == MERGE_FILE and entry == base_manifest.domains[domain_name])
        }
    write_model(
        output_directory,
        manifest,
        {domain_name: trainer},
        base_model.network_directories,
        extra_files,
    )
