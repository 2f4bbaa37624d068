import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

from polyloc.core.onnx_model import OnnxModel


def test_concurrent_first_calls_create_one_session(monkeypatch):
    create_session = Mock(side_effect=lambda *_: time.sleep(0.05) or Mock())
    monkeypatch.setattr("onnxruntime.InferenceSession", create_session)
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(OnnxModel(Path("graph.onnx")).run_batch, [{}] * 4))
    assert create_session.call_count == 1
