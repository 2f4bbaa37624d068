"""An encoder with a multi-task head, whose one pass several elements read."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from pydantic import BaseModel

from polyloc.core.arrays import Float32Array, FloatArray, IndexArray
from polyloc.core.onnx_model import OnnxModel
from polyloc.encoder.architecture import tokenize_sequence
from polyloc.encoder.cuda import Device, create_encoder
from polyloc.encoder.embedding import FULL_LENGTH_WINDOW, OnnxEncoder
from polyloc.encoder.membrane_window import BARREL_WINDOW, MembraneWindow
from polyloc.encoder.topology_states import suggests_barrel
from polyloc.encoder.weights import EncoderSource, prepare_graph
from polyloc.settings import Settings

NETWORK_SPEC_FILE = "network.json"
ENCODER_FILE = "encoder.onnx"
HEAD_FILE = "head.onnx"


class NetworkSpec(BaseModel, frozen=True):
    """The contents of `network.json`."""

    source: EncoderSource
    layer_count: int
    """The number of the source's layers that run."""
    is_fine_tuned: bool
    """If true, the model holds the encoder. Otherwise it is downloaded."""
    window: MembraneWindow
    cost: float
    """Estimated core-seconds for a typical protein."""
    tasks: dict[str, tuple[str, ...]]
    """By task, the names of its logits, in the head's order."""

    def describe_encoder(self) -> str:
        suffix = ", fine-tuned" if self.is_fine_tuned else ""
        return f"{self.source.repository}@{self.source.revision}{suffix}"

    def name_logits(self, logits: FloatArray) -> dict[str, dict[str, float]]:
        values = iter(logits.tolist())
        return {task: {name: next(values) for name in names} for task, names in self.tasks.items()}


def read_network_spec(directory: Path) -> NetworkSpec:
    return NetworkSpec.model_validate_json((directory / NETWORK_SPEC_FILE).read_bytes())


@dataclass(frozen=True)
class NetworkOutput:
    logits: Mapping[str, Mapping[str, float]]
    """By task, then by name."""
    peptide_lengths: list[int]
    """The most probable length of each peptide type; 0 if the protein is too short for one."""
    residue_indices: IndexArray
    """The residues that were read. The arrays below have one row for each."""
    state_probabilities: FloatArray
    attention: FloatArray


class Network(Protocol):
    @property
    def spec(self) -> NetworkSpec: ...

    def predict_sequence(self, sequence: str) -> NetworkOutput: ...


class OnnxNetwork:
    """The `Network` in `directory`. With `reads_full_length`, it ignores its window."""

    def __init__(
        self, directory: Path, settings: Settings, reads_full_length: bool, device: Device = "cpu"
    ) -> None:
        self.spec = read_network_spec(directory)
        self._directory, self._settings = directory, settings
        self._reads_full_length = reads_full_length
        self._device = device
        self._head = OnnxModel(directory / HEAD_FILE)
        self._encoder: OnnxEncoder | None = None
        self._encoder_lock = threading.Lock()

    def prepare_encoder(self) -> OnnxEncoder:
        """Return the encoder, downloading it if needed. Raises `ModelError` if that fails."""
        with self._encoder_lock:
            if self._encoder is None:
                graph_path = self._directory / ENCODER_FILE
                if not self.spec.is_fine_tuned:
                    source, layer_count = self.spec.source, self.spec.layer_count
                    graph_path = prepare_graph(source, self._settings, layer_count)
                self._encoder = create_encoder(graph_path, FULL_LENGTH_WINDOW, self._device)
            return self._encoder

    def predict_sequence(self, sequence: str) -> NetworkOutput:
        if self._reads_full_length:
            embeddings = self.prepare_encoder().embed_sequence(sequence)
            return self._run_head(embeddings, np.arange(len(sequence)))
        output = self._predict_residues(sequence, self.spec.window.select_residues(sequence))
        if suggests_barrel(output.state_probabilities):
            residue_indices = BARREL_WINDOW.select_residues(sequence)
            if len(residue_indices) > len(output.residue_indices):
                return self._predict_residues(sequence, residue_indices)
        return output

    def _predict_residues(self, sequence: str, residue_indices: IndexArray) -> NetworkOutput:
        tokens = tokenize_sequence(sequence)[np.r_[0, residue_indices + 1, -1]]
        return self._run_head(self.prepare_encoder().embed_tokens(tokens), residue_indices)

    def _run_head(self, embeddings: Float32Array, residue_indices: IndexArray) -> NetworkOutput:
        logits, lengths, states, attention = self._head.run_single({"vectors": embeddings})
        named_logits = self.spec.name_logits(logits)
        return NetworkOutput(named_logits, lengths.tolist(), residue_indices, states, attention)
