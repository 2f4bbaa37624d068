"""`language-model`: a head that pools the encoder's embeddings by region and by attention."""

from typing import Any

import numpy as np

from polyloc.core.arrays import Float32Array, FloatArray, IndexArray, NamedArrays, sigmoid
from polyloc.core.onnx_model import OnnxModel
from polyloc.elements.builtin.base import NETWORK_FILE, BuiltInElement
from polyloc.elements.builtin.sublocations import (
    SUBLOCATIONS_KEY,
    SublocationHead,
    call_sublocations,
    pool_embeddings,
    read_precisions,
)
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import Chunk
from polyloc.encoder.embedding import Window
from polyloc.proteins.residues import encode_residues


def build_head_inputs(sequence: str, embeddings: FloatArray, window: Window) -> NamedArrays:
    residues = encode_residues(window.crop_sequence(sequence)).astype(np.int64)
    return {"residues": residues, "vectors": embeddings}


class LanguageModel(BuiltInElement):
    description = "A protein language model (ESM-2), pooled by region and by attention."
    cost = 0.035

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        self._network = OnnxModel(self._directory / NETWORK_FILE)
        self._sublocation_precisions = read_precisions(settings)
        self._sublocation_head = (
            SublocationHead.load(self._directory) if self._sublocation_precisions else None
        )

    def predict(self, chunk: Chunk) -> list[Opinion]:
        return list(
            map(self._predict_protein, chunk.sequences, self._embed_chunk(chunk), strict=True)
        )

    def _predict_protein(self, sequence: str, embeddings: Float32Array | None) -> Opinion:
        assert embeddings is not None
        inputs = build_head_inputs(sequence, embeddings, self._window)
        logits, attention = self._network.run_single(inputs)
        residue_indices = self._window.get_residue_indices(len(sequence))
        evidence = build_attention_evidence(attention, residue_indices)
        if self._sublocation_head:
            named_logits = self._sublocation_head.compute_logits(pool_embeddings(embeddings))
            evidence[SUBLOCATIONS_KEY] = call_sublocations(
                named_logits, self._sublocation_precisions
            )
        return Opinion(scores=self._name_scores(sigmoid(logits)), evidence=evidence)


def build_attention_evidence(attention: FloatArray, residue_indices: IndexArray) -> dict[str, Any]:
    """Encode each residue's attention weight as one digit, on a square-root scale up to 9.

    `residue_indices` are the residues that were read, the first and last included. The longest
    range between them is `unread`, and has no digits. Those in `other_unread` have zeros.
    """
    digits = np.full(residue_indices[-1] + 1, ord("0"), dtype=np.uint8)
    digits[residue_indices] += np.rint(9 * np.sqrt(attention / attention.max())).astype(np.uint8)
    importance = digits.tobytes().decode()
    unread_ranges = [
        [int(residue_indices[index]) + 2, int(residue_indices[index + 1])]
        for index in np.flatnonzero(np.diff(residue_indices) > 1)
    ]
    if not unread_ranges:
        return {"importance": importance}
    start, end = max(unread_ranges, key=lambda bounds: bounds[1] - bounds[0])
    unread_ranges.remove([start, end])
    evidence = {"importance": importance[: start - 1] + importance[end:], "unread": [start, end]}
    return evidence | ({"other_unread": unread_ranges} if unread_ranges else {})
