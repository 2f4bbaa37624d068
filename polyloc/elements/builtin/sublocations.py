"""Calls sub-locations, each on the condition that the protein is in its compartment."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from polyloc.core.arrays import Float32Array, FloatArray, sigmoid
from polyloc.elements.builtin.array_store import ArrayStore
from polyloc.proteins.sublocations import PARTITIONED_COMPARTMENTS, SUBLOCATIONS

SUBLOCATIONS_KEY = "sublocations"
"""The key of the precisions in `ElementSpec.settings`, and of the calls in `Opinion.evidence`."""

# The logit of a probability of 0.4. For F1, the best threshold is below 0.5.
_MIN_LOGIT = -0.405


@dataclass(frozen=True)
class SublocationHead(ArrayStore):
    """A linear layer on `pool_embeddings`, with one row for each of `SUBLOCATIONS`."""

    filename = "sublocations.safetensors"

    weights: Float32Array
    biases: Float32Array

    def compute_logits(self, features: Float32Array) -> dict[str, float]:
        logits = self.weights @ features + self.biases
        return dict(zip(SUBLOCATIONS, logits.tolist(), strict=True))


def pool_embeddings(embeddings: FloatArray) -> Float32Array:
    """Concatenate the mean of all residues, and that of each terminal region."""
    residues = embeddings[1:-1].astype(np.float32, copy=False)
    regions = residues, residues[:20], residues[20:70], residues[-30:]
    return np.concatenate([region.sum(axis=0) / max(len(region), 1) for region in regions])


def read_precisions(settings: Mapping[str, Any]) -> dict[str, float]:
    """Return the held-out precision of each sub-location that an element's settings report."""
    return {name: row["precision"] for name, row in settings.get(SUBLOCATIONS_KEY, {}).items()}


def is_sublocation_called(name: str, logits: Mapping[str, float]) -> bool:
    """Test the logit of `name`. A partitioned compartment's best sub-location always passes."""
    siblings = _list_alternatives(name)
    return logits[name] >= _MIN_LOGIT or bool(
        siblings and logits[name] >= max(map(logits.__getitem__, siblings))
    )


def call_sublocations(
    logits: Mapping[str, float], precisions: Mapping[str, float]
) -> dict[str, dict[str, float]]:
    """Describe the called sub-locations among `precisions`, in descending order of score."""
    names = [name for name in precisions if is_sublocation_called(name, logits)]
    return {
        name: {"score": round(float(sigmoid(logits[name])), 3), "precision": precisions[name]}
        for name in sorted(names, key=logits.__getitem__, reverse=True)
    }


@cache
def _list_alternatives(name: str) -> list[str]:
    compartment = SUBLOCATIONS[name].compartment
    if compartment not in PARTITIONED_COMPARTMENTS:
        return []
    return [other for other, entry in SUBLOCATIONS.items() if entry.compartment == compartment]
