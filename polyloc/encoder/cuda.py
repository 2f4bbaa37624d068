"""The encoder on a CUDA GPU, in batches of similar length."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, get_args, override

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from polyloc.core.arrays import Float32Array
from polyloc.encoder.architecture import tokenize_sequence
from polyloc.encoder.embedding import MAX_TOKENS, OnnxEncoder, Window
from polyloc.errors import InputError, ModelError, validate_choice

Device = Literal["cpu", "cuda"]

_PROVIDER = "CUDAExecutionProvider"
# TF32 would round the attention's inputs to 10 bits.
_PROVIDER_OPTIONS = {"use_tf32": "0"}
# Attention needs up to 80 kB for each token of a batch.
_MAX_BATCH_TOKENS = 8192


def resolve_device(requested_device: str) -> Device:
    """Resolve "auto". Raises `InputError` for "cuda" on a machine that cannot use it."""
    if validate_choice("device", requested_device, ("auto", *get_args(Device))) == "cpu":
        return "cpu"
    if _can_use_cuda():
        return "cuda"
    if requested_device == "cuda":
        raise InputError(
            "The device 'cuda' is unavailable: ONNX Runtime finds no NVIDIA GPU, or was built "
            "without CUDA. Install polyloc[gpu] on a machine with one, or choose the device 'cpu'."
        )
    return "cpu"


def create_encoder(graph_path: Path, window: Window, device: Device) -> OnnxEncoder:
    return (CudaEncoder if device == "cuda" else OnnxEncoder)(graph_path, window)


class CudaEncoder(OnnxEncoder):
    """Runs one batch at a time, whichever thread calls it."""

    def __init__(self, graph_path: Path, window: Window) -> None:
        from polyloc.encoder.batched_graph import build_batched_graph

        super().__init__(graph_path, window)
        self._session = _create_session(build_batched_graph(graph_path))
        self._lock = threading.Lock()

    def embed_sequences(self, sequences: Sequence[str]) -> list[Float32Array]:
        """Return what `embed_sequence` does for each of `sequences`."""
        rows = [tokenize_sequence(self.window.crop_sequence(sequence)) for sequence in sequences]
        embeddings: dict[int, Float32Array] = {}
        for batch in _group_by_length([len(row) for row in rows]):
            outputs = self._embed_batch([rows[index] for index in batch])
            embeddings.update(zip(batch, outputs, strict=True))
        return [
            embeddings[index] if index in embeddings else self.embed_sequence(sequence)
            for index, sequence in enumerate(sequences)
        ]

    @override
    def embed_tokens(self, tokens: NDArray[np.int64]) -> Float32Array:
        return self._embed_batch([tokens])[0]

    def _embed_batch(self, rows: Sequence[NDArray[np.int64]]) -> list[Float32Array]:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, np.newaxis]
        tokens = np.zeros(mask.shape, np.int64)
        tokens[mask] = np.concatenate(rows)
        with self._lock:
            (outputs,) = self._session.run(None, {"tokens": tokens, "mask": mask.astype(np.int32)})
        return [output[:length] for output, length in zip(outputs, lengths, strict=True)]


def _group_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yield batches of indices, omitting any row that must be split into segments."""
    indices = [index for index, length in enumerate(lengths) if length <= MAX_TOKENS]
    indices.sort(key=lengths.__getitem__, reverse=True)
    while indices:
        size = _MAX_BATCH_TOKENS // lengths[indices[0]]
        yield indices[:size]
        indices = indices[size:]


def _create_session(graph: bytes) -> onnxruntime.InferenceSession:
    """Raises `ModelError` where ONNX Runtime would fall back to the CPU."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, [(_PROVIDER, _PROVIDER_OPTIONS)])
    if _PROVIDER not in session.get_providers():
        raise ModelError(f"The encoder did not start on {_PROVIDER}. Choose the device 'cpu'.")
    return session


@cache
def _can_use_cuda() -> bool:
    if _PROVIDER not in onnxruntime.get_available_providers():
        return False
    from onnx import parser

    # This finds the CUDA libraries that pip installed.
    onnxruntime.preload_dlls()
    probe = parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 17]> probe (float[1] x) => (float[1] y) {y = Neg(x)}'
    )
    try:
        _create_session(probe.SerializeToString()).run(None, {"x": np.zeros(1, np.float32)})
    except Exception:
        return False
    return True
