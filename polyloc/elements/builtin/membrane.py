"""`membrane`: transmembrane helices, barrel strands, orientation and GPI anchors."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from polyloc.core.arrays import (
    Float32Array,
    Float64Array,
    FloatArray,
    NamedArrays,
    sigmoid,
    softmax,
)
from polyloc.core.onnx_model import OnnxModel
from polyloc.elements.builtin.base import NETWORK_FILE, BuiltInElement, round_named_values
from polyloc.elements.builtin.topology_decoder import decode_topology, estimate_signal_length
from polyloc.elements.features import HELIX_COUNT_MEASURE
from polyloc.elements.opinion import Feature, Opinion
from polyloc.elements.protocol import Chunk
from polyloc.encoder.embedding import Window
from polyloc.encoder.topology_states import HELIX_IN, HELIX_OUT, OUTSIDE
from polyloc.proteins.protein import is_possible_fragment
from polyloc.proteins.residues import encode_residues

ANCHOR_FILE = "anchor.onnx"
ANCHOR_RESIDUES = 48
MEASURES = (
    HELIX_COUNT_MEASURE,
    "one_helix",
    "strands",
    "signal",
    "starts_outside",
    "outside",
    "first_helix_at",
    "last_helix_from_end",
    "helix_length",
    "helix_peak",
    "gpi",
)
# A GPI signal is 17 to 31 residues long. Its exact start is not predicted.
_GPI_SIGNAL_LENGTH = 24


def build_membrane_inputs(
    sequence: str, embeddings: FloatArray | None, window: Window
) -> NamedArrays:
    """Build inputs for every residue. Those that `window` omits get zero embeddings."""
    residues = encode_residues(sequence).astype(np.int64)
    if embeddings is None:
        return {"residues": residues}
    padded_embeddings = np.zeros((len(sequence), embeddings.shape[1]), dtype=embeddings.dtype)
    padded_embeddings[window.get_residue_indices(len(sequence))] = embeddings[1:-1]
    return {"residues": residues, "vectors": padded_embeddings}


def build_anchor_inputs(sequence: str) -> NamedArrays:
    c_terminus = sequence[-ANCHOR_RESIDUES:].rjust(ANCHOR_RESIDUES, "X")
    return {"residues": encode_residues(c_terminus).astype(np.int64)}


class Membrane(BuiltInElement):
    description = "Membrane helices, barrel strands and GPI anchors, with sidedness."
    cost = 0.002

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        self._network = OnnxModel(self._directory / NETWORK_FILE)
        anchor_path = self._directory / ANCHOR_FILE if settings["gpi_anchors"] else None
        self._interpreter = TopologyInterpreter(self.info.compartments, anchor_path)

    def predict(self, chunk: Chunk) -> list[Opinion]:
        return list(
            map(self._predict_protein, chunk.sequences, self._embed_chunk(chunk), strict=True)
        )

    def _predict_protein(self, sequence: str, embeddings: Float32Array | None) -> Opinion:
        inputs = build_membrane_inputs(sequence, embeddings, self._window)
        # NumPy reduces over the few states twice as fast if each is a contiguous column.
        probabilities = softmax(np.asfortranarray(self._network.run_single(inputs)[0]))
        return self._interpreter.build_opinion(sequence, probabilities)


class TopologyInterpreter:
    """Derives the opinion from per-residue states and the GPI anchor network at `anchor_path`."""

    def __init__(self, compartments: tuple[str, ...], anchor_path: Path | None) -> None:
        self._compartments = compartments
        self._anchor_network = OnnxModel(anchor_path) if anchor_path else None

    def build_opinion(self, sequence: str, probabilities: Float64Array) -> Opinion:
        """`probabilities` has shape (residues, topology states)."""
        length = len(sequence)
        signal_length = estimate_signal_length(probabilities)
        features = decode_topology(probabilities, signal_length, length)
        membrane_type = "transmembrane" if features else "soluble"

        anchor_probability = self._predict_anchor_probability(sequence, signal_length)
        mature_end = length - _GPI_SIGNAL_LENGTH
        # A GPI signal resembles a C-terminal helix; an earlier segment rules the anchor out.
        if anchor_probability > 0.5 and not any(
            feature.detail and feature.start < mature_end - 10 for feature in features
        ):
            membrane_type = "GPI-anchored"
            features = [Feature("gpi_anchor", mature_end + 1, length, round(anchor_probability, 3))]

        helices = [feature for feature in features if feature.kind == "helix"]
        strand_count = sum(feature.kind == "strand" for feature in features)
        helix_probabilities = probabilities[signal_length:, HELIX_OUT : HELIX_IN + 1].sum(axis=1)
        max_helix_probability = float(helix_probabilities.max(initial=0))
        measures = [
            math.log1p(len(helices)),
            len(helices) == 1,
            math.log1p(strand_count),
            signal_length > 0,
            bool(helices) and helices[0].detail == "out-in",
            probabilities[:, OUTSIDE].mean(),
            math.log1p(helices[0].start) if helices else 0,
            math.log1p(length - helices[-1].end) if helices else 0,
            np.mean([helix.end - helix.start + 1 for helix in helices]) / 20 if helices else 0,
            max_helix_probability,
            anchor_probability,
        ]
        membrane_score = max(
            (feature.probability or 0 for feature in features),
            default=min(max_helix_probability, 0.5),
        )
        return Opinion(
            scores=round_named_values(self._compartments, [membrane_score]),
            measures=round_named_values(MEASURES, measures),
            features=tuple(features),
            evidence={"type": membrane_type},
        )

    def _predict_anchor_probability(self, sequence: str, signal_length: int) -> float:
        """Return the probability of a GPI anchor, which requires that the protein enters the ER."""
        can_enter_er = signal_length > 0 or is_possible_fragment(sequence)
        if self._anchor_network and can_enter_er and len(sequence) > 2 * _GPI_SIGNAL_LENGTH:
            logits = self._anchor_network.run_single(build_anchor_inputs(sequence))[0]
            return float(sigmoid(logits[0]))
        return 0.0
