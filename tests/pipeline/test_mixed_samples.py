"""Mixed samples and doubtful organisms, through Python, jobs, exports and filters."""

import csv
import io
from collections import Counter
from contextlib import closing
from importlib.resources import files
from urllib.parse import parse_qsl

import pytest
from Bio import SeqIO

import polyloc
from polyloc.encoder.embedding import OnnxEncoder
from polyloc.errors import InputError
from polyloc.export import FORMATS
from polyloc.jobs.results.query import ResultQuery
from polyloc.model.loader import load_model
from polyloc.model.organism_classifier import list_classifiers
from polyloc.pipeline.executor import run_pipeline
from polyloc.pipeline.organism_detection import OrganismPlan
from polyloc.pipeline.routing import create_pipeline
from polyloc.prediction import Options, OrganismInference
from polyloc.proteins.compartments import ALL_COMPARTMENTS
from tests.support.example_proteins import format_fasta
from tests.support.job_service import create_job_service, make_submission, run_cpu_steps
from tests.support.predictions import export_predictions
from tests.support.tool_outputs import make_proteins

HEADER_SUFFIXES = {
    "gram-negative": "[Escherichia coli]",
    "animal": "OS=Homo sapiens OX=9606",
    "gram-positive": "[Bacillus subtilis]",
}
SEQUENCES = {
    organism: {
        record.id: str(record.seq)
        for record in SeqIO.parse(
            files("polyloc") / f"app/pages/examples/{organism}.fasta", "fasta"
        )
    }
    for organism in HEADER_SUFFIXES
}
FASTA = ">skipped\nMK\n" + "".join(
    format_fasta({f"{name} {HEADER_SUFFIXES[organism]}": text for name, text in records.items()})
    for organism, records in SEQUENCES.items()
)
DSBA = SEQUENCES["gram-negative"]["P0AEG4"]


@pytest.fixture(scope="module")
def result():
    return polyloc.predict(FASTA, mode="fast")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with closing(create_job_service(tmp_path_factory.mktemp("service"))) as service:
        yield service


@pytest.fixture(scope="module")
def job_id(service):
    job_id = service.submit_job(make_submission(FASTA, options=Options(mode="fast")), "client")
    run_cpu_steps(service)
    return job_id


def export_text(format_name, result):
    return export_predictions(format_name, result, result.provenance).decode()


def test_mixed_sample_is_reported_with_counts(result):
    assert result.provenance.organism == "mixed"
    assert result.provenance.compartments == ALL_COMPARTMENTS
    [warning] = result.warnings
    assert "mixed sample: 5 animal, 5 gram-negative and 3 gram-positive." in warning


@pytest.mark.parametrize("organism", SEQUENCES)
def test_each_protein_is_scored_as_with_its_organism_stated(result, organism):
    stated_result = polyloc.predict(SEQUENCES[organism], organism, mode="fast")
    for expected in stated_result:
        actual = result[expected.id]
        assert (actual.organism, actual.locations) == (organism, expected.locations)
        assert actual.scores == dict.fromkeys(ALL_COMPARTMENTS, 0) | expected.scores
        assert (actual.opinions, actual.annotation) == (expected.opinions, expected.annotation)
    for preset in "secretome", "surfaceome":
        actual_ids, expected_ids = (
            [item.id for item in polyloc.filter_result(source, preset, organism=organism)]
            for source in (result, stated_result)
        )
        assert actual_ids == expected_ids
    assert len(polyloc.filter_result(stated_result, organism="plant")) == 0


def test_headers_of_one_group_select_it_and_stated_organism_overrides_them():
    fasta = f">a [Haloferax volcanii]\n{DSBA}\n"
    assert polyloc.predict(fasta, mode="fast").provenance.organism == "archaea"
    assert polyloc.predict(fasta, "plant", mode="fast").provenance.organism == "plant"


def test_job_equals_python_result(result, service, job_id):
    reader = service.get_results(job_id)
    assert list(reader.iter_predictions()) == result.predictions
    assert (reader.provenance, reader.warnings) == (result.provenance, result.warnings)
    assert service.get_status(job_id).warnings == list(result.warnings)


@pytest.mark.parametrize(
    "query",
    ["preset=secretome", "preset=surfaceome", "organism=animal&organism=gram-positive"],
)
def test_job_and_python_filters_select_same_records(result, service, job_id, query):
    stream = service.get_results(job_id).select_predictions(
        ResultQuery.from_query_parameters(parse_qsl(query))
    )
    expected = polyloc.filter_result(result, query).predictions
    assert 0 < len(expected) < len(result)
    assert list(stream.predictions) == expected


def test_rerun_with_stated_organism_is_not_mixed(service, job_id):
    rerun_id = service.rerun_job(job_id, Options("gram-negative", "fast"), "client")
    run_cpu_steps(service)
    reader = service.get_results(rerun_id)
    assert (reader.provenance.groups, reader.warnings) == ((), ())
    assert reader.get_predictions([7])[0].scores.keys() == {*reader.provenance.compartments}


def test_saved_result_loads_unchanged(result, tmp_path):
    path = tmp_path / "result.json"
    path.write_bytes(export_predictions("json", result, result.provenance, result.warnings))
    loaded = polyloc.load(path)
    assert (loaded.provenance, loaded[1:]) == (result.provenance, result[1:])


def test_table_has_each_organism_and_both_domains_columns(result):
    rows = list(csv.DictReader(io.StringIO(export_text("tsv", result)), delimiter="\t"))
    assert Counter(row["organism"] for row in rows) == {
        "": 1,
        **{name: len(records) for name, records in SEQUENCES.items()},
    }
    [dsba_row] = (row for row in rows if row["id"] == "P0AEG4")
    assert (dsba_row["locations"], dsba_row["nucleus"]) == ("periplasm", "0.0")


@pytest.mark.parametrize("format_name", sorted(FORMATS.keys() - {"xlsx"}))
def test_format_has_both_domains_unless_it_is_for_eukaryotes(result, format_name):
    text = export_text(format_name, result)
    assert "P05231" in text
    assert ("P0AEG4" in text) != FORMATS[format_name].is_eukaryote_only


def test_upload_applies_only_to_groups_that_its_tool_supports(tmp_path):
    animal_result = polyloc.predict(SEQUENCES["animal"], "animal", mode="fast")
    path = tmp_path / "deeploc.csv"
    path.write_text(export_text("deeploc", animal_result))
    mixed_result = polyloc.predict(FASTA, mode="fast", uploads={"deeploc": path})
    states = [mixed_result[name].opinions["deeploc"].state for name in ("P05231", "P0AEG4")]
    assert states == ["given", "abstained"]
    assert "deeploc: applies only to animal proteins." in mixed_result.warnings
    prokaryotic_fasta = f">a [Escherichia coli]\n{DSBA}\n>b [Bacillus subtilis]\n{DSBA}\n"
    with pytest.raises(InputError, match="does not support the organism"):
        polyloc.predict(prokaryotic_fasta, mode="fast", uploads={"deeploc": path})


def run_plan(plan, mode, proteins):
    pipeline = create_pipeline(load_model(), Options(mode=mode), plan)
    return list(run_pipeline(pipeline, proteins, threads=1).predictions)


def test_doubtful_organism_adds_call_only_if_it_differs():
    inference = OrganismInference("composition", {"gram-negative": 0.3, "gram-positive": 0.7})
    proteins = make_proteins(("dsba", DSBA), ("cspb", SEQUENCES["gram-positive"]["P32081"]))
    dsba, cspb = run_plan(OrganismPlan({"gram-positive": 0}, inference), "fast", proteins)
    assert dsba.alternative.locations == ("periplasm",) != dsba.locations
    assert "as gram-negative (probability 0.30), the call is periplasm" in dsba.note
    assert (cspb.alternative, cspb.note) == (None, "")


def test_unlabeled_mixture_encodes_each_protein_once(monkeypatch):
    token_counts = []
    embed_tokens = OnnxEncoder.embed_tokens

    def count_and_embed(encoder, tokens):
        token_counts.append(len(tokens))
        return embed_tokens(encoder, tokens)

    monkeypatch.setattr(OnnxEncoder, "embed_tokens", count_and_embed)
    shares = {"eukaryote": 0.5, "gram-negative": 0.5}
    inference = OrganismInference(list_classifiers(load_model())[0].name, shares)
    proteins = make_proteins(("il6", SEQUENCES["animal"]["P05231"]), ("dsba", DSBA))
    predictions = run_plan(OrganismPlan(dict.fromkeys(shares, 0), inference), "standard", proteins)
    assert [prediction.organism for prediction in predictions] == list(shares)
    assert len(token_counts) == len(proteins)
