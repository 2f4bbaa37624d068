"""Inference with ONNX Runtime."""

import threading
from pathlib import Path

import numpy as np
import onnxruntime

from polyloc.core.arrays import Float32Array, NamedArrays

# `polyloc/__init__.py` disables telemetry. This call suppresses the session events in a program
# that imported ONNX Runtime before polyloc.
onnxruntime.disable_telemetry_events()


class OnnxModel:
    """A single-threaded ONNX session. For parallelism, call it from several threads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._session: onnxruntime.InferenceSession | None = None
        self._session_lock = threading.Lock()

    def _get_session(self) -> onnxruntime.InferenceSession:
        # Created on first use, because a session does not survive a fork. Without the lock, each
        # thread would load its own copy of the weights.
        with self._session_lock:
            self._session = self._session or self._create_session()
            return self._session

    def _create_session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(self._path, options, ["CPUExecutionProvider"])

    def run_batch(self, inputs: NamedArrays) -> list[Float32Array]:
        """Return the graph's outputs for `inputs`, whose first axis is the batch."""
        outputs: list[Float32Array] = self._get_session().run(None, inputs)
        return outputs

    def run_single(self, inputs: NamedArrays) -> list[Float32Array]:
        """Run one unbatched sample, so that its outputs cannot depend on other samples."""
        batch = {name: array[np.newaxis] for name, array in inputs.items()}
        return [output[0] for output in self.run_batch(batch)]
