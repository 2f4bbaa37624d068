"""Recipes, modes and stored metrics of the shipped model's eukaryotic domain."""

from collections.abc import Mapping

from polyloc.evaluation.cross_validation import MetricTables
from polyloc.model.manifest import ModeEntry
from polyloc.training.integrator_trainer import IntegratorTrainer
from polyloc.training.multitask.fitted_network import FittedNetwork
from polyloc.training.multitask.sublocation_metrics import collect_held_out, evaluate_sublocations
from polyloc.training.recipes.elements.base import ElementRecipe
from polyloc.training.recipes.elements.convolution import ConvolutionRecipe
from polyloc.training.recipes.elements.distillation import Teacher
from polyloc.training.recipes.elements.homology import HomologyRecipe
from polyloc.training.recipes.elements.location import CompositionRecipe
from polyloc.training.recipes.elements.membrane import MembraneRecipe
from polyloc.training.recipes.elements.motifs import MotifsRecipe
from polyloc.training.recipes.elements.multitask import create_network_recipes
from polyloc.training.recipes.elements.targeting import TargetingRecipe
from polyloc.training.robustness_metrics import (
    evaluate_by_identity,
    evaluate_fragments,
    evaluate_without_close_hits,
)
from polyloc.training.signal_metrics import evaluate_membrane, evaluate_targeting
from polyloc.training.trainer import Trainer
from polyloc.training.workflows.published_methods import (
    ON_DEMAND_RECIPES,
    ON_DEMAND_TRAINING_DATA,
    PUBLISHED_METHODS,
)

_STANDARD_ELEMENTS = (
    "composition",
    "language-model",
    "convolution",
    "homology",
    "targeting",
    "membrane",
    "motifs",
)
_ACCURATE_ELEMENTS = (
    "language-model-accurate",
    "convolution",
    "homology",
    "targeting-accurate",
    "membrane-accurate",
    "motifs",
)
_FAST_ELEMENTS = ("convolution", "homology-fast", "targeting-fast", "membrane-fast", "motifs")
MODES = {
    "standard": ModeEntry(
        elements=_STANDARD_ELEMENTS,
        on_demand=tuple(ON_DEMAND_RECIPES),
        methods=("stack", *PUBLISHED_METHODS),
    ),
    "fast": ModeEntry(elements=_FAST_ELEMENTS, methods=("stack",)),
    "accurate": ModeEntry(elements=_ACCURATE_ELEMENTS, methods=("stack",)),
}

TRAINING_DATA = {
    "composition, convolution, motifs' precisions, integrators": "DeepLoc 2.0's Swiss-Prot set",
    "homology": (
        "SCL2205 and UniProt's experimentally located human proteins, less close homologues of "
        "the HPA test set, scored by the accurate network"
    ),
    "targeting in fast": "TargetP 2.0's set",
    "membrane in fast": "TMbed's and DeepTMHMM's sets",
    "GPI anchors": "NetGPI's set",
    **ON_DEMAND_TRAINING_DATA,
}


def create_recipes(
    networks: Mapping[str, FittedNetwork], teacher: Teacher
) -> dict[str, ElementRecipe]:
    """Return the recipes by element key. `networks` is keyed by mode."""
    return {
        "composition": CompositionRecipe(),
        "homology": HomologyRecipe(teacher),
        "motifs": MotifsRecipe(),
        "convolution": ConvolutionRecipe(teacher),
        "homology-fast": HomologyRecipe(teacher, fast_search=True),
        "targeting-fast": TargetingRecipe(prefix_length=128),
        "membrane-fast": MembraneRecipe(),
        **create_network_recipes(networks["standard"], ""),
        **create_network_recipes(networks["accurate"], "-accurate"),
        **ON_DEMAND_RECIPES,
    }


def compute_metrics(
    trainer: Trainer, integrator_trainer: IntegratorTrainer, networks: Mapping[str, FittedNetwork]
) -> dict[str, MetricTables]:
    """Compute, by mode, the metrics that cannot be recomputed from the model's files."""
    corpus = trainer.corpus
    metrics: dict[str, MetricTables] = {}
    for mode, key_suffix in (("standard", ""), ("fast", "-fast"), ("accurate", "-accurate")):
        metrics[mode] = {
            **evaluate_targeting(trainer.run_recipe(f"targeting{key_suffix}")),
            **evaluate_membrane(trainer.run_recipe(f"membrane{key_suffix}")),
        }
    for mode, network in networks.items():
        element_keys = MODES[mode].elements
        scorer = integrator_trainer.create_scorer(element_keys, "stack")
        metrics[mode] |= {
            **evaluate_sublocations(*collect_held_out(network)),
            "close hits masked": {
                "over 50%": evaluate_without_close_hits(trainer.run_recipe("homology"), scorer)
            },
            "by identity to the nearest training protein": evaluate_by_identity(
                corpus, scorer, trainer.stage_cache
            ),
            "fragments": evaluate_fragments(
                corpus, integrator_trainer.build_test_fragment_set(element_keys), scorer
            ),
        }
    return metrics
