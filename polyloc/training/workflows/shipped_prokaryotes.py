"""Recipes, modes and stored metrics of the shipped model's prokaryotic domain."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from polyloc.core.arrays import BoolArray
from polyloc.evaluation.cross_validation import MetricTables, cross_validate
from polyloc.integration.calibration import Scorer
from polyloc.model.manifest import ModeEntry
from polyloc.model.organism_classifier import classify_organism, predict_log_probabilities
from polyloc.training.data.published import PublishedData
from polyloc.training.integrator_trainer import IntegratorTrainer
from polyloc.training.multitask.fitted_network import FittedNetwork
from polyloc.training.networks.training_loop import Schedule
from polyloc.training.recipes.elements.base import ElementRecipe
from polyloc.training.recipes.elements.homology import HomologyRecipe
from polyloc.training.recipes.elements.location import CompositionRecipe
from polyloc.training.recipes.elements.membrane import MembraneRecipe
from polyloc.training.recipes.elements.multitask import create_network_recipes
from polyloc.training.recipes.elements.organism import (
    EVALUATION_FOLD,
    OrganismRecipe,
    get_classifier_path,
)
from polyloc.training.recipes.elements.targeting import TargetingRecipe
from polyloc.training.signal_metrics import evaluate_targeting
from polyloc.training.trainer import Trainer
from polyloc.training.workflows.published_methods import PUBLISHED_METHODS

_STANDARD_ELEMENTS = ("composition", "language-model", "homology", "targeting", "membrane")
_FAST_ELEMENTS = ("composition", "targeting-fast", "membrane-fast")
_ACCURATE_ELEMENTS = (
    "language-model-accurate",
    "homology",
    "targeting-accurate",
    "membrane-accurate",
)
MODES = {
    "standard": ModeEntry(elements=_STANDARD_ELEMENTS, methods=("stack", *PUBLISHED_METHODS)),
    "fast": ModeEntry(elements=_FAST_ELEMENTS, methods=("stack",)),
    "accurate": ModeEntry(elements=_ACCURATE_ELEMENTS, methods=("stack",)),
}

TRAINING_DATA = {
    "prokaryotic composition, integrators": (
        "DeepLocPro's benchmark, and LocTree3's, PSORTb's and FESC-PSL's sets"
    ),
    "prokaryotic targeting in fast": "SignalP 6.0's set, and cytoplasmic proteins of those sets",
    "prokaryotic membrane in fast": "TMbed's and DeepTMHMM's sets",
    "organism": "DeepLoc 2.0's Swiss-Prot set, and LocTree3's and PSORTb's sets",
}


def create_recipes(networks: Mapping[str, FittedNetwork]) -> dict[str, ElementRecipe]:
    """Return the recipes by element key. `networks` is keyed by mode."""
    return {
        "composition": CompositionRecipe(),
        "homology": HomologyRecipe(),
        # SignalP 6's sequences are truncated at 70 residues.
        "targeting-fast": TargetingRecipe(prefix_length=70),
        "membrane-fast": MembraneRecipe(Schedule(epochs=8, batch_size=16, learning_rate=4e-3)),
        **create_network_recipes(networks["standard"], ""),
        **create_network_recipes(networks["accurate"], "-accurate"),
    }


def build_experimental_mask(data: PublishedData) -> BoolArray:
    """Mark DeepLocPro's benchmark in the corpus. Many of the other sets' labels are inferred."""
    return np.arange(len(data.prokaryotic_corpus.labeled_proteins)) < len(data.benchmark)


def fit_organism_classifier(data: PublishedData) -> Path:
    """Run `OrganismRecipe` and return its stage directory."""
    eukaryotic_corpus, prokaryotic_corpus = data.eukaryotic_corpus, data.prokaryotic_corpus
    # The prokaryotic corpus subsamples the cytoplasm; the classifier uses every protein.
    proteins = prokaryotic_corpus.filter_trainable(data.pooled_prokaryotes)
    recipe = OrganismRecipe()
    return data.stage_cache.run_stage(
        "organism",
        [recipe, eukaryotic_corpus.fingerprint, prokaryotic_corpus.fingerprint],
        lambda directory: recipe.fit(eukaryotic_corpus.training_examples, proteins, directory),
    )


def compute_metrics(
    data: PublishedData, trainer: Trainer, integrator_trainer: IntegratorTrainer
) -> dict[str, MetricTables]:
    """Compute, by mode, the metrics that cannot be recomputed from the model's files."""
    metrics: dict[str, MetricTables] = {}
    for mode, key_suffix in (("standard", ""), ("fast", "-fast"), ("accurate", "-accurate")):
        scorer = integrator_trainer.create_scorer(MODES[mode].elements, "stack")
        metrics[mode] = {
            "DeepLocPro's benchmark": evaluate_benchmark(scorer, len(data.benchmark)),
            "peptides": evaluate_targeting(trainer.run_recipe(f"targeting{key_suffix}"))[
                "peptides"
            ],
        }
    title = "single held-out eukaryotic proteins taken for prokaryotic"
    metrics["standard"][title] = _evaluate_organism_classifier(data)
    return metrics


def evaluate_benchmark(scorer: Scorer, protein_count: int) -> MetricTables:
    """Score the top compartment of the first `protein_count` held-out proteins, by group."""
    result = cross_validate(scorer, held_out=scorer.held_out.select_rows(np.arange(protein_count)))
    labels, organisms = result.held_out.labels, result.held_out.table.organisms
    is_right = labels[np.arange(protein_count), result.scores.argmax(axis=1)]
    return {
        str(name): {"proteins": int(count), "accuracy": float(is_right[organisms == name].mean())}
        for name, count in zip(*np.unique(organisms, return_counts=True), strict=True)
    }


def _evaluate_organism_classifier(data: PublishedData) -> MetricTables:
    eukaryotic_corpus, classifier_directory = data.eukaryotic_corpus, fit_organism_classifier(data)
    proteins = [
        protein for protein in eukaryotic_corpus.labeled_proteins if protein.fold == EVALUATION_FOLD
    ]
    log_probabilities = predict_log_probabilities(
        get_classifier_path(classifier_directory, EVALUATION_FOLD),
        [protein.sequence for protein in proteins],
    )
    is_misclassified = np.array(
        [classify_organism(row[None]) != eukaryotic_corpus.domain for row in log_probabilities]
    )
    is_organellar = [bool(protein.locations & {"mitochondrion", "plastid"}) for protein in proteins]
    return {
        "any": {"share": float(is_misclassified.mean())},
        "mitochondrial or plastid": {"share": float(is_misclassified[is_organellar].mean())},
    }
