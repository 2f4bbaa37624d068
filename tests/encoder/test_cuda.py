"""The batched graph, on the CPU's execution provider."""

import json

import numpy as np
import pytest

from polyloc.encoder import cuda
from polyloc.encoder.cuda import CudaEncoder
from polyloc.encoder.embedding import MAX_TOKENS, OnnxEncoder, Window
from polyloc.encoder.weights import ESM2_8M, prepare_graph
from polyloc.settings import Settings
from tests.support.cli import run_cli
from tests.support.proteins import INSULIN, UBIQUITIN

FASTA = f">a\n{INSULIN}\n>b\n{UBIQUITIN}\n>c\n{INSULIN[:50]}\n"


@pytest.fixture
def _simulated_gpu(monkeypatch):
    monkeypatch.setattr(cuda, "_PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(cuda, "_PROVIDER_OPTIONS", {})
    monkeypatch.setattr(cuda, "_can_use_cuda", cuda._can_use_cuda.__wrapped__)


@pytest.mark.usefixtures("_simulated_gpu")
def test_batch_matches_single_protein_and_int8_graph():
    graph_path = prepare_graph(ESM2_8M, Settings(), layer_count=1)
    encoder, cpu_encoder = CudaEncoder(graph_path, Window()), OnnxEncoder(graph_path, Window())
    sequences = [UBIQUITIN, INSULIN, INSULIN[:12]]
    for sequence, embeddings in zip(sequences, encoder.embed_sequences(sequences), strict=True):
        for other in encoder, cpu_encoder:
            assert np.abs(embeddings - other.embed_sequence(sequence)).mean() < 1e-3


def test_group_by_length_bounds_padded_size_and_omits_long_rows():
    lengths = [100, MAX_TOKENS + 1, *[MAX_TOKENS] * 9, 500]
    assert list(cuda._group_by_length(lengths)) == [list(range(2, 10)), [10, 11, 0]]


@pytest.mark.usefixtures("_simulated_gpu")
def test_predict_chooses_gpu_and_gives_same_calls():
    arguments = "predict", "-", "--organism", "animal", "--format", "json"
    gpu, cpu = (
        json.loads(run_cli(*arguments, *options, stdin=FASTA).stdout)
        for options in ([], ["--device", "cpu"])
    )
    assert gpu["provenance"]["encoder"] == cpu["provenance"]["encoder"] + ", on CUDA"
    for actual, expected in zip(gpu["predictions"], cpu["predictions"], strict=True):
        assert actual["locations"] == expected["locations"]
        assert actual["scores"] == pytest.approx(expected["scores"], abs=0.05)


@pytest.mark.parametrize(("device", "message"), [("cuda", "polyloc[gpu]"), ("gpu", "cpu, cuda")])
def test_predict_rejects_unavailable_device(monkeypatch, device, message):
    monkeypatch.setattr(cuda, "_can_use_cuda", lambda: False)
    result = run_cli("predict", "-", "--device", device, stdin=FASTA)
    assert result.exit_code == 2
    assert message in result.stderr
