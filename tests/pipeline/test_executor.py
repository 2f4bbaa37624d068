import threading
from dataclasses import replace

import pytest

from polyloc.encoder.embedding import OnnxEncoder
from polyloc.model.loader import load_model
from polyloc.pipeline import executor
from polyloc.pipeline.builder import build_pipeline
from polyloc.pipeline.executor import run_pipeline
from polyloc.prediction import Options
from polyloc.proteins.reader import parse_named_sequences
from tests.support.proteins import INSULIN, UBIQUITIN

PROTEINS = list(
    parse_named_sequences(
        [
            ("partial type:5prime_partial", INSULIN),
            ("skipped", "M"),
            ("complete", INSULIN),
            ("complete", INSULIN),
            ("shorter", INSULIN[:80]),
            ("shortest", INSULIN[:60]),
            ("repeat", INSULIN[:80]),
        ]
    )
)


@pytest.fixture
def pipeline():
    return build_pipeline(load_model(), Options("animal", "fast"), PROTEINS)


@pytest.fixture
def computed_records(pipeline, monkeypatch):
    records, run_elements = [], pipeline.run_elements

    def record_call(elements, proteins):
        records.extend(protein.record for protein in proteins)
        return run_elements(elements, proteins)

    monkeypatch.setattr(pipeline, "run_elements", record_call)
    return records


def predict_all(pipeline, proteins=PROTEINS, threads=1, **options):
    return list(run_pipeline(pipeline, proteins, threads, **options).predictions)


def interrupt_run(_):
    raise KeyboardInterrupt


def test_repeated_sequence_is_computed_once_with_same_result(pipeline, computed_records):
    predictions = predict_all(pipeline)
    assert computed_records == [1, 3, 5, 6]
    for protein, prediction in zip(PROTEINS, predictions, strict=True):
        (expected,) = predict_all(pipeline, [protein])
        assert replace(prediction, q_values=expected.q_values) == expected


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_processes_give_same_result_as_one_thread(pipeline, computed_records, monkeypatch):
    monkeypatch.setattr(executor, "_MIN_FORK_CORE_SECONDS", 0)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    predictions = predict_all(pipeline, threads=2)
    assert computed_records == [1]
    assert predictions == predict_all(pipeline)


def test_interrupted_run_resumes_from_checkpoint(pipeline, computed_records, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        predict_all(pipeline, on_progress=interrupt_run, checkpoint_directory=tmp_path)
    counts = []
    predictions = predict_all(pipeline, on_progress=counts.append, checkpoint_directory=tmp_path)
    assert computed_records == [1, 3, 5, 6]
    assert sum(counts) == len(PROTEINS)
    assert predictions == predict_all(pipeline)


def test_checkpoint_of_other_input_or_options_is_ignored(pipeline, tmp_path):
    predict_all(pipeline, checkpoint_directory=tmp_path)
    changed = [replace(PROTEINS[0], sequence=INSULIN[:70]), *PROTEINS[1:]]
    plant_pipeline = build_pipeline(load_model(), Options("plant", "fast"), PROTEINS)
    for request in (pipeline, changed), (plant_pipeline, PROTEINS):
        assert predict_all(*request, checkpoint_directory=tmp_path) == predict_all(*request)


def test_concurrent_identical_run_does_not_share_checkpoint(pipeline, computed_records, tmp_path):
    first_run = run_pipeline(pipeline, PROTEINS, 1, checkpoint_directory=tmp_path).predictions
    first_prediction = next(first_run)
    assert predict_all(pipeline, checkpoint_directory=tmp_path) == [first_prediction, *first_run]
    assert computed_records == [1, 3, 5, 6] * 2


def test_organism_detection_and_elements_share_encoder_pass(monkeypatch):
    token_counts, embed_tokens = [], OnnxEncoder.embed_tokens

    def record_call(encoder, tokens):
        token_counts.append(len(tokens))
        return embed_tokens(encoder, tokens)

    monkeypatch.setattr(OnnxEncoder, "embed_tokens", record_call)
    proteins = list(parse_named_sequences([("a", UBIQUITIN), ("b", INSULIN)]))
    predict_all(build_pipeline(load_model(), Options(), proteins, threads=2), proteins)
    assert sorted(token_counts) == [len(UBIQUITIN) + 2, len(INSULIN) + 2]
