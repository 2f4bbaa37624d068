"""Recipe for the classifier that resolves the organism `auto`."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from polyloc.core.arrays import NamedArrays
from polyloc.elements.builtin.composition import compute_composition
from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.model.organism_mixture import CLASSES
from polyloc.training.data.folds import Fold
from polyloc.training.data.records import LabeledProtein, ProkaryoticProtein
from polyloc.training.networks.location import CompositionNetwork
from polyloc.training.networks.training_loop import (
    Batch,
    Schedule,
    TrainingSet,
    export_onnx,
    fit_networks,
)
from polyloc.training.recipes.elements.base import format_fit_name

EVALUATION_FOLD = 0
# Approximate fractions in a prokaryotic proteome. Every group is reweighted to these, because the
# data sets' own fractions differ by group and would leak it.
PROTEOME_FRACTIONS = {"cytoplasm": 0.65, "cell_membrane": 0.25, "other": 0.1}


class _OrganismNetwork(CompositionNetwork):
    """A perceptron for the domain, and a linear layer for the prokaryotic group.

    The groups have too few proteins for a perceptron; `group_layer` is a logistic regression.
    """

    def __init__(self, features: Tensor) -> None:
        super().__init__(features, 1)
        self.group_layer = nn.Linear(features.shape[1], len(CLASSES) - 1)
        self.group_layer.requires_grad_(False)

    def forward(self, features: Tensor) -> Tensor:
        """Return the log-probability of each of `CLASSES`."""
        prokaryote_logit = super().forward(features)
        group_scores = self.group_layer(self.standardize_features(features)).log_softmax(-1)
        eukaryote_score = -functional.softplus(prokaryote_logit)
        return torch.cat(
            [eukaryote_score, group_scores - functional.softplus(-prokaryote_logit)], 1
        )

    def compute_loss(self, batch: Batch) -> Tensor:
        logits = super().forward(batch["features"])[:, 0].float()
        return functional.binary_cross_entropy_with_logits(
            logits, batch["is_prokaryotic"].float(), batch["weight"]
        )


def get_location_stratum(locations: Collection[str]) -> str:
    """Return the key of `PROTEOME_FRACTIONS` for a prokaryotic protein."""
    return next((name for name in PROTEOME_FRACTIONS if name in locations), "other")


def get_classifier_path(directory: Path, fold: Fold) -> Path:
    return directory / f"{format_fit_name(fold)}.onnx"


@dataclass(frozen=True)
class OrganismRecipe:
    schedule: Schedule = Schedule(epochs=6, batch_size=128, learning_rate=2e-3, weight_decay=0.3)
    group_penalty: float = 100

    def fit(
        self,
        eukaryotic_proteins: Sequence[LabeledProtein],
        prokaryotic_proteins: Sequence[ProkaryoticProtein],
        directory: Path,
    ) -> None:
        """Write one classifier fitted on all proteins, and one without `EVALUATION_FOLD`."""
        sequences = [protein.sequence for protein in eukaryotic_proteins]
        sequences += [protein.sequence for protein in prokaryotic_proteins]
        features = np.array([compute_composition(sequence) for sequence in sequences])
        is_prokaryotic = np.arange(len(features)) >= len(eukaryotic_proteins)
        domain_fractions = np.where(
            is_prokaryotic, is_prokaryotic.mean(), 1 - is_prokaryotic.mean()
        )
        weights = (0.5 / domain_fractions).astype(np.float32)
        # Only eukaryotic proteins are evaluated out of fold, so the others' folds are arbitrary.
        folds = [protein.fold for protein in eukaryotic_proteins]
        folds += [index % FOLD_COUNT for index in range(len(prokaryotic_proteins))]

        def get_example(row: int) -> NamedArrays:
            return {
                "features": features[row],
                "is_prokaryotic": is_prokaryotic[row],
                "weight": weights[row],
            }

        feature_tensor = torch.from_numpy(features)
        networks = fit_networks(
            "organism",
            lambda _: _OrganismNetwork(feature_tensor),
            TrainingSet(np.array(folds, dtype=np.uint8), get_example),
            self.schedule,
            (EVALUATION_FOLD, None),
        )
        prokaryotic_features = feature_tensor[len(eukaryotic_proteins) :]
        for fold, network in networks.items():
            self._fit_group_layer(network, prokaryotic_features, prokaryotic_proteins)
            export_onnx(network, get_example(0), get_classifier_path(directory, fold))

    def _fit_group_layer(
        self, network: _OrganismNetwork, features: Tensor, proteins: Sequence[ProkaryoticProtein]
    ) -> None:
        stratum_by_row = {
            row: (
                CLASSES.index(protein.group),
                get_location_stratum(protein.locations),
            )
            for row, protein in enumerate(proteins)
            if protein.group
        }
        strata = stratum_by_row.values()
        stratum_sizes = Counter(strata)
        weights = np.array(
            [
                PROTEOME_FRACTIONS[location] / stratum_sizes[group, location]
                for group, location in strata
            ]
        )
        inputs = network.standardize_features(features[list(stratum_by_row)])
        regression = LogisticRegression(alpha=self.group_penalty, max_iter=300)
        regression.fit(inputs.numpy(), [group for group, _ in strata], weights / weights.mean())
        network.group_layer.weight.copy_(torch.from_numpy(regression.coef_))
        network.group_layer.bias.copy_(torch.from_numpy(regression.intercept_))
