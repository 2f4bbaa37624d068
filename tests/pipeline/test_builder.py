"""Building a pipeline from a request, and restoring it from its provenance."""

import io
import pickle
from dataclasses import replace

import pytest

import polyloc
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.errors import InputError, LimitError, PolylocError
from polyloc.model.loader import load_model
from polyloc.pipeline.builder import RequestError, build_pipeline, restore_pipeline
from polyloc.pipeline.executor import run_pipeline
from polyloc.pipeline.full_length import MAX_FULL_LENGTH_RESIDUES, rescore_full_length
from polyloc.prediction import Options
from polyloc.proteins.reader import parse_named_sequences
from tests.support.proteins import INSULIN, LYSOZYME, UBIQUITIN

PROTEINS = list(parse_named_sequences([("insulin", INSULIN), ("long", UBIQUITIN * 12 + LYSOZYME)]))
RESULT_TABLE = "insulin\tgolgi\nlong\tnucleus\n"


def build_with_uploads(*tools, options=None, **keywords):
    uploads = [(tool, io.BytesIO(RESULT_TABLE.encode())) for tool in tools]
    options = options or Options("animal")
    return build_pipeline(load_model(), options, PROTEINS, uploads=uploads, **keywords)


@pytest.mark.parametrize(
    ("tools", "keywords", "expected_field", "expected_message"),
    [
        ((), {"options": Options("yeast")}, "options", "organism 'yeast'"),
        ((), {"options": Options("animal", "slow")}, "options", "Invalid mode 'slow'"),
        ((), {"element_names": ["psortb"]}, "elements", "Invalid element 'psortb'"),
        (("nonsense",), {}, "with_file", "'nonsense'"),
        (("encoder:table",), {}, "with_file", "'encoder' is reserved"),
        (("homology:table",), {}, "options", "Duplicate element name 'homology'"),
    ],
)
def test_build_pipeline_names_invalid_field(tools, keywords, expected_field, expected_message):
    with pytest.raises(RequestError, match=expected_message) as error_info:
        build_with_uploads(*tools, **keywords)
    error = error_info.value
    assert error.field == expected_field
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_build_pipeline_propagates_limit_error():
    with pytest.raises(LimitError):
        build_with_uploads("mine:table", max_upload_results=1)


def test_predict_rejects_upload_named_like_shared_pass(tmp_path):
    (tmp_path / "results.tsv").write_text(RESULT_TABLE)
    with pytest.raises(InputError, match="'encoder' is reserved"):
        polyloc.predict({"insulin": INSULIN}, uploads={"encoder:table": tmp_path / "results.tsv"})


def test_restored_pipeline_reproduces_provenance_and_predictions():
    options = Options("eukaryote", method="tree")
    pipeline = build_with_uploads("mine:table", options=options)
    restored = restore_pipeline(load_model(), pipeline.provenance, options)
    assert restored.provenance == pipeline.provenance
    for prediction in run_pipeline(pipeline, PROTEINS, threads=1).predictions:
        reintegrated = restored.integrate_opinions(prediction.protein, prediction.opinions)
        assert reintegrated == replace(prediction, q_values={})


def test_restore_pipeline_substitutes_replacement_by_name():
    provenance = build_with_uploads("first:table", "second:table").provenance
    replacement = PrecomputedElement(replace(provenance.elements[-2], version="new"), {})
    restored = restore_pipeline(load_model(), provenance, replacements=[replacement])
    assert restored.provenance.elements[-2:] == (replacement.info, provenance.elements[-1])


def test_rescore_full_length_changes_only_long_protein_and_keeps_uploads():
    pipeline = build_with_uploads("mine:table")
    before = list(run_pipeline(pipeline, PROTEINS, threads=1).predictions)
    after = rescore_full_length(load_model(), pipeline.provenance, before)
    assert after[0].scores == before[0].scores
    assert after[1].opinions["language-model"] != before[1].opinions["language-model"]
    assert after[1].opinions["mine"] == before[1].opinions["mine"]


def test_rescore_full_length_rejects_other_model_and_long_input():
    provenance = build_with_uploads().provenance
    with pytest.raises(PolylocError, match="model has changed"):
        rescore_full_length(load_model(), replace(provenance, model_id="other"), [])
    protein = replace(PROTEINS[0], sequence="A" * (MAX_FULL_LENGTH_RESIDUES + 1))
    with pytest.raises(PolylocError, match="40,001 residues"):
        rescore_full_length(load_model(), provenance, [polyloc.Prediction(protein)])
