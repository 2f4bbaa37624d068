"""Builds the shipped model from the model of release 0.2.0. docs/training.md describes the steps.

python scripts/refit_frozen_model.py BASE_MODEL DATA OUTPUT
"""

import argparse
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import cast, override

import numpy as np

from polyloc.core.arrays import Float32Array, IndexArray
from polyloc.core.progress import log_to_console
from polyloc.elements.builtin.homology import Homology
from polyloc.elements.opinion import Opinion
from polyloc.evaluation.cross_validation import MetricTables
from polyloc.model.loader import DomainModel, Model, load_model
from polyloc.model.manifest import Manifest
from polyloc.model.organism_classifier import CLASSIFIER_PATH, PROBE_PATH
from polyloc.proteins.residues import MIN_RESIDUES
from polyloc.training.data.augmentation import create_prefixes, create_training_fragments
from polyloc.training.data.corpus import Corpus
from polyloc.training.data.published import PublishedData
from polyloc.training.data.records import LabeledProtein
from polyloc.training.encoder_cache import CachedEncoder, create_cached_encoder
from polyloc.training.integrator_trainer import IntegratorTrainer
from polyloc.training.model_writer import list_element_keys, write_model
from polyloc.training.recipes.elements.base import ElementRecipe, FitContext
from polyloc.training.recipes.elements.homology import HomologyRecipe
from polyloc.training.recipes.elements.location import CompositionRecipe, LanguageModelRecipe
from polyloc.training.recipes.elements.organism_probe import fit_organism_probe
from polyloc.training.robustness_metrics import evaluate_by_identity, evaluate_without_close_hits
from polyloc.training.stage_cache import StageCache
from polyloc.training.trainer import Trainer
from polyloc.training.workflows import external_merge, shipped_prokaryotes
from polyloc.training.workflows.refit import find_stored_rows
from polyloc.training.workflows.sublocation_head import add_sublocation_head

TRAINING_DATA = {
    "sub-locations": "MULocDeep's set, less close homologues of the HPA test set",
    "homology": (
        "SCL2205, scored by language-model, and UniProt's experimentally located human proteins, "
        "less close homologues of the HPA test set"
    ),
    "integrators and nulls, for truncated proteins": "MULocDeep's set",
    "prokaryotic composition, language-model, integrators": (
        "DeepLocPro's benchmark, and LocTree3's, PSORTb's and FESC-PSL's sets"
    ),
    "organism": "DeepLoc 2.0's Swiss-Prot set, and the prokaryotic location sets",
    "prokaryotic targeting": "SignalP 6.0's set, and LocTree3's and PSORTb's cytoplasmic proteins",
}
OUTDATED_TITLES = ("fragments", "what the signal elements add")

type Truncation = tuple[int, LabeledProtein]
"""The row of a labelled protein, and a truncated protein with its labels, organism and fold."""


@dataclass(frozen=True)
class ReusedRecipe(ElementRecipe):
    """Copies a fitted element, for opinions of proteins whose locations it has not learned."""

    checksums: tuple[str, ...]
    directory: Path = field(repr=False)

    def fit(self, context: FitContext) -> None:
        shutil.copytree(self.directory, context.get_fold_directory(None))

    @override
    def predict_out_of_fold(
        self, context: FitContext, proteins: Sequence[LabeledProtein]
    ) -> list[Opinion]:
        sequences = [protein.sequence for protein in proteins]
        return context.predict_opinions(sequences, [None] * len(sequences))


@dataclass(frozen=True)
class ReferenceTeacher:
    """Retains the base reference's model-labelled scores, and scores a new entry by its labels."""

    corpus: Corpus = field(repr=False)
    element: Homology = field(repr=False)

    def predict_scores(self, sequences: Sequence[str]) -> Float32Array:
        old_scores, (old_entries, _) = self.element.reference_scores, self.element.load_reference()
        assert old_scores is not None
        scores = {
            entry.sequence: np.broadcast_to(
                np.isin(self.corpus.compartments, entry.locations), old_scores.shape[1:]
            )
            for entry in self.corpus.reference
        } | {entry.sequence: row for entry, row in zip(old_entries, old_scores, strict=True)}
        return np.array([scores[sequence] for sequence in sequences], dtype=np.float32)


@dataclass(frozen=True)
class SubstituteCorpus(Corpus):
    """A corpus whose truncated proteins are given."""

    truncations: Sequence[Truncation] = ()
    includes_full_length: bool = True

    @cached_property
    def training_examples(self) -> list[LabeledProtein]:
        full_length = self.labeled_proteins if self.includes_full_length else []
        return full_length + [protein for _, protein in self.truncations]

    @cached_property
    def held_out_examples(self) -> list[LabeledProtein]:
        return self.training_examples


class SubstituteTrainer(IntegratorTrainer):
    @cached_property
    def source_rows(self) -> IndexArray:
        truncations = cast(SubstituteCorpus, self.corpus).truncations
        return np.array([*self.full_length_rows, *(row for row, _ in truncations)])


def create_substitute_truncations(data: PublishedData) -> list[Truncation]:
    """Cut proteins that no element has learned from, as training would cut the labelled ones.

    The base model has no per-fold elements, so it has no held-out opinion of a labelled protein's
    fragment. A substitute has the fold and the labels of the protein that it replaces.
    """
    fold_map, pools = data.fold_map, defaultdict(list)
    eligible_sequences = fold_map.novel_sequences - fold_map.test_homologues
    for sequence, locations in sorted({p.sequence: p.locations for p in data.uniloc}.items()):
        if sequence in eligible_sequences and sequence.startswith("M"):
            pools[fold_map.fold_by_sequence[sequence], locations].append(sequence)
    generator, truncations = np.random.default_rng(0), {}
    for row, protein in enumerate(data.swissprot):
        pool, cuts = pools[protein.fold, protein.locations], []
        for fragment in create_training_fragments([protein]):
            offset = len(protein.sequence) - len(fragment.sequence)
            cuts = [sequence[offset:] for sequence in pool]
        for prefix in create_prefixes([protein]):
            length = len(prefix.sequence)
            cuts = [sequence[:length] for sequence in pool if len(sequence) > length]
        if cuts := [cut for cut in cuts if len(cut) >= MIN_RESIDUES]:
            cut = cuts[generator.integers(len(cuts))]
            truncations[cut] = row, replace(protein, sequence=cut)
    return list(truncations.values())


def create_reused_recipes(base: Model, domain: DomainModel) -> dict[str, ElementRecipe]:
    return {
        key: ReusedRecipe(
            tuple(
                checksum
                for path, checksum in base.manifest.checksums.items()
                if path.startswith(f"{domain.name}/elements/{key}/")
            ),
            domain.get_element_directory(key),
        )
        for key in list_element_keys(domain.entry)
    }


def refit_eukaryotes(
    base: Model, data: PublishedData, encoder: CachedEncoder
) -> tuple[IntegratorTrainer, dict[str, MetricTables]]:
    """Add the reference and sub-locations. Return the trainer, and new metrics by mode."""
    domain, stage_cache = base.domains["eukaryote"], data.stage_cache
    fields = {name: getattr(data.eukaryotic_corpus, name) for name in Corpus.__dataclass_fields__}
    corpus = SubstituteCorpus(**fields, truncations=create_substitute_truncations(data))
    teacher = ReferenceTeacher(corpus, cast(Homology, domain.get_element("homology")))
    recipes = {"homology": HomologyRecipe(teacher), "homology-fast": HomologyRecipe(teacher, True)}
    trainer = Trainer(corpus, recipes, encoder, stage_cache)
    reused_recipes = create_reused_recipes(base, domain)
    truncated_corpus = replace(corpus, includes_full_length=False)
    truncated_trainer = Trainer(truncated_corpus, reused_recipes, encoder, stage_cache)

    elements = trainer.fit_elements(recipes)
    stored_rows = find_stored_rows(corpus.labeled_proteins)
    for key, element in truncated_trainer.fit_elements(
        sorted({*reused_recipes} - {*recipes})
    ).items():
        blocks = domain.get_stored_blocks(key)["real"][stored_rows], element.held_out_opinions
        elements[key] = replace(element, held_out_opinions=np.concatenate(blocks))

    elements["language-model"], sublocation_metrics = add_sublocation_head(
        elements["language-model"], data.uniloc, data.fold_map, encoder, stage_cache
    )

    integrator_trainer = SubstituteTrainer(corpus, elements, stage_cache)
    scorer = integrator_trainer.create_scorer(domain.entry.modes["standard"].elements, "stack")
    masked = evaluate_without_close_hits(trainer.run_recipe("homology"), scorer)
    by_identity = evaluate_by_identity(corpus, scorer, stage_cache)
    return integrator_trainer, {
        "standard": {
            "close hits masked": {"over 50%": masked},
            "by identity to the nearest training protein": by_identity,
            **sublocation_metrics,
        }
    }


def refit_prokaryotes(
    base: Model, data: PublishedData, encoder: CachedEncoder
) -> tuple[IntegratorTrainer, dict[str, MetricTables]]:
    """Fit the elements that learn locations again. Return what `refit_eukaryotes` returns."""
    domain, corpus = base.domains["prokaryote"], data.prokaryotic_corpus
    recipes = create_reused_recipes(base, domain) | {
        "composition": CompositionRecipe(),
        "language-model": LanguageModelRecipe(),
    }
    elements = Trainer(corpus, recipes, encoder, data.stage_cache).fit_elements(recipes)
    experimental_mask = shipped_prokaryotes.build_experimental_mask(data)
    trainer = IntegratorTrainer(
        corpus, elements, data.stage_cache, experimental_mask=experimental_mask
    )
    return trainer, {
        name: {
            "DeepLocPro's benchmark": shipped_prokaryotes.evaluate_benchmark(
                trainer.create_scorer(mode.elements, "stack"), len(data.benchmark)
            )
        }
        for name, mode in domain.entry.modes.items()
    }


def merge_metrics(
    old_metrics: Mapping[str, MetricTables], new_metrics: Mapping[str, MetricTables]
) -> dict[str, MetricTables]:
    """Update `old_metrics` by mode, without the tables that describe only the base model."""
    return {
        mode: {
            title: table for title, table in tables.items() if not title.startswith(OUTDATED_TITLES)
        }
        | new_metrics.get(mode, {})
        for mode, tables in old_metrics.items()
    }


def refit_model(base: Model, data: PublishedData, output_directory: Path) -> None:
    old_manifest = base.manifest
    encoder = create_cached_encoder(
        old_manifest.encoder, old_manifest.window, lambda: base.encoder, data.stage_cache
    )
    trainers, quality = {}, {}
    for domain, refit in (("eukaryote", refit_eukaryotes), ("prokaryote", refit_prokaryotes)):
        trainers[domain], metrics = refit(base, data, encoder)
        quality[domain] = merge_metrics(old_manifest.quality[domain], metrics)
    manifest = Manifest(
        name=old_manifest.name,
        encoder=old_manifest.encoder,
        window=old_manifest.window,
        domains=old_manifest.domains,
        training_data=old_manifest.training_data | TRAINING_DATA | external_merge.TRAINING_DATA,
        quality=quality,
    )
    extra_files = {
        CLASSIFIER_PATH: base.directory / CLASSIFIER_PATH,
        PROBE_PATH: fit_organism_probe(data, encoder),
    }
    extra_files |= external_merge.fit_merges(manifest.domains, trainers, data)
    write_model(output_directory, manifest, trainers, {}, extra_files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "base_model", "data", "output":
        parser.add_argument(argument, type=Path)
    arguments = parser.parse_args()
    with log_to_console():
        cache = StageCache(Path.home() / ".cache/polyloc/training")
        refit_model(
            load_model(arguments.base_model), PublishedData(arguments.data, cache), arguments.output
        )
