"""Recipes of the elements that read a multi-task network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from polyloc.elements.builtin.base import ElementSpec
from polyloc.elements.builtin.membrane import MEASURES
from polyloc.elements.features import PEPTIDE_COMPARTMENTS
from polyloc.training.data.folds import HELD_OUT_FOLDS
from polyloc.training.multitask.fitted_network import FittedNetwork
from polyloc.training.multitask.schema import TASKS
from polyloc.training.multitask.sublocation_metrics import (
    collect_held_out,
    measure_reported_precisions,
)
from polyloc.training.recipes.elements.base import ElementRecipe, FitContext
from polyloc.training.recipes.elements.membrane import AnchorRecipe
from polyloc.training.recipes.elements.targeting import list_peptides


@dataclass(frozen=True)
class _NetworkRecipe(ElementRecipe):
    """The network is already fitted, so the element needs only its spec."""

    network: FittedNetwork

    def get_network(self) -> FittedNetwork:
        return self.network

    def _save_specs(
        self,
        context: FitContext,
        name: str,
        compartments: tuple[str, ...],
        measures: tuple[str, ...],
        settings: Mapping[str, Any],
    ) -> None:
        spec = ElementSpec(
            name=name,
            kind=f"network-{name}",
            organisms=context.corpus.organisms,
            compartments=compartments,
            measures=measures,
            network=self.network.name,
            settings=dict(settings),
        )
        for fold in HELD_OUT_FOLDS:
            context.save_spec(fold, spec)


@dataclass(frozen=True)
class NetworkLocationRecipe(_NetworkRecipe):
    def fit(self, context: FitContext) -> None:
        corpus = context.corpus
        sublocations = {}
        if corpus.domain == "eukaryote":
            sublocations = measure_reported_precisions(*collect_held_out(self.network))
        settings = {"task": corpus.domain, "sublocations": sublocations}
        self._save_specs(context, "language-model", corpus.compartments, (), settings)


@dataclass(frozen=True)
class NetworkTargetingRecipe(_NetworkRecipe):
    def fit(self, context: FitContext) -> None:
        peptides = list_peptides(context.corpus)
        compartments = tuple(dict.fromkeys(PEPTIDE_COMPARTMENTS[name] for name in peptides))
        self._save_specs(context, "targeting", compartments, peptides, {})


@dataclass(frozen=True)
class NetworkMembraneRecipe(_NetworkRecipe):
    anchor_recipe: AnchorRecipe = field(default_factory=AnchorRecipe)

    def fit(self, context: FitContext) -> None:
        corpus = context.corpus
        # The types were learned from human proteins.
        types = TASKS["membrane_type"] if corpus.domain == "eukaryote" else ()
        settings = {"gpi_anchors": bool(corpus.anchor_examples), "membrane_types": types}
        self._save_specs(context, "membrane", ("cell_membrane",), (*MEASURES, *types), settings)
        self.anchor_recipe.add_anchor_networks(context)


def create_network_recipes(network: FittedNetwork, key_suffix: str) -> dict[str, ElementRecipe]:
    """Return the recipes of the three elements that read `network`, by element key."""
    return {
        f"language-model{key_suffix}": NetworkLocationRecipe(network),
        f"targeting{key_suffix}": NetworkTargetingRecipe(network),
        f"membrane{key_suffix}": NetworkMembraneRecipe(network),
    }
