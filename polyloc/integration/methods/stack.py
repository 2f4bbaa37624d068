"""The `stack` method: a small neural network over the opinions, organism and length."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from polyloc.core.arrays import Float32Array
from polyloc.core.onnx_model import OnnxModel
from polyloc.integration.methods.base import METHOD_FILE
from polyloc.integration.opinion_table import FOLD_COUNT, STATE_CODES, OpinionTable
from polyloc.integration.protocol import Integrator

# ONNX Runtime retains the memory of its largest batch.
_MAX_BATCH_SIZE = 1000
# Few training proteins are longer, so the network would extrapolate.
_MAX_INPUT_LENGTH = 4000


class StackSpec(BaseModel):
    """The contents of the stack's `method.json`: the order of the network's inputs."""

    elements: tuple[str, ...]
    organisms: tuple[str, ...]
    reads_length: bool = False


def build_stack_inputs(table: OpinionTable, spec: StackSpec) -> Float32Array:
    """Join the one-hot organism, fragment flag, log length, and each element's flags and values."""
    columns = [table.organisms[:, None] == np.array(spec.organisms), table.fragments[:, None]]
    if spec.reads_length:
        columns.append(np.log2(np.minimum(table.lengths, _MAX_INPUT_LENGTH))[:, None])
    for name in spec.elements:
        states, values = table.blocks[name][:, :1], table.blocks[name][:, 1:]
        columns += [states == STATE_CODES["given"], states == STATE_CODES["failed"], values]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def get_network_filename(fold: int | None) -> str:
    return "network.onnx" if fold is None else f"network-without-{fold}.onnx"


class StackIntegrator(Integrator):
    def __init__(self, directory: Path) -> None:
        self._spec = StackSpec.model_validate_json((directory / METHOD_FILE).read_bytes())
        self._networks = {
            fold: OnnxModel(directory / get_network_filename(fold))
            for fold in (None, *range(FOLD_COUNT))
        }

    @property
    def element_names(self) -> tuple[str, ...]:
        return self._spec.elements

    def score(self, table: OpinionTable, fold: int | None = None) -> Float32Array:
        inputs = build_stack_inputs(table, self._spec)
        batch_count = len(inputs) // _MAX_BATCH_SIZE + 1
        batches = np.array_split(inputs, batch_count) if batch_count > 1 else [inputs]
        network = self._networks[fold]
        return np.concatenate([network.run_batch({"opinions": batch})[0] for batch in batches])
