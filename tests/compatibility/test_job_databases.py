"""Job databases that earlier releases wrote still open. Never regenerate these files."""

import gzip
import json
import sqlite3
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest

from polyloc.export import FORMATS
from polyloc.jobs.results.query import ResultQuery
from polyloc.jobs.storage.enums import QueueName, StepKind, StepState
from polyloc.jobs.submission import ToolUpload
from polyloc.prediction import Options
from tests.support.expected_results import compute_expected_table
from tests.support.job_service import (
    create_job_service,
    export_results,
    make_submission,
    run_cpu_steps,
)
from tests.support.proteins import INSULIN, UBIQUITIN

# The input of every stored job. Each database has a job that is done and one that has run a single
# step. That of 0.2.0 also has a job with `UPLOAD` and an idempotency key.
FASTA = f">ubiquitin\n{UBIQUITIN}\n>insulin\n{INSULIN}\n>short\nMK\n"
UPLOAD = b"id\tgolgi\nubiquitin\t0.9\n"
DONE_JOB_ID, UNFINISHED_JOB_ID, UPLOAD_JOB_ID = "1" * 32, "2" * 32, "3" * 32


def open_released_database(release, directory):
    archive_path = Path(__file__).with_name(f"jobs-{release}.db.gz")
    (directory / "jobs.db").write_bytes(gzip.decompress(archive_path.read_bytes()))
    return create_job_service(directory)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_released_database_exports_finished_job(release, tmp_path):
    service = open_released_database(release, tmp_path)
    status = service.get_status(DONE_JOB_ID)
    assert (status.state, status.provenance.polyloc_version) == ("done", release)
    results = service.get_results(DONE_JOB_ID)
    ubiquitin, insulin, short = results.iter_predictions()
    assert (ubiquitin.protein.sequence, short.protein.skipped) == (UBIQUITIN, True)
    assert (insulin.locations, insulin.signal) == (("extracellular",), "SP")
    assert results.get_page(ResultQuery(search="INSULIN")).predictions == [insulin]
    for query in ResultQuery(preset="secretome"), ResultQuery(id=["Insulin"], min_length=80):
        assert results.get_page(query).predictions == [insulin]
    assert (results.summary.scored, results.summary.skipped) == (2, 1)
    assert all(export_results(service, DONE_JOB_ID, name) for name in FORMATS)


@pytest.mark.parametrize(("release", "organism"), [("0.1.0", "animal"), ("0.2.0", "plant")])
def test_released_database_completes_unfinished_job(release, organism, tmp_path):
    service = open_released_database(release, tmp_path)
    run_cpu_steps(service)
    expected_table = compute_expected_table(FASTA, organism=organism)
    assert export_results(service, UNFINISHED_JOB_ID) == expected_table


def test_released_database_reruns_job_with_stored_upload(tmp_path):
    service = open_released_database("0.2.0", tmp_path)
    [stored] = service.get_results(UPLOAD_JOB_ID).get_predictions([1])
    assert (stored.scores["golgi"], stored.opinions["mine"].scores) == (0.1877, {"golgi": 0.9})
    job_id = service.rerun_job(UPLOAD_JOB_ID, Options("animal", "fast"), "client")
    run_cpu_steps(service)
    [rerun] = service.get_results(job_id).get_predictions([1])
    assert rerun.opinions["mine"] == stored.opinions["mine"]


def test_released_database_recognizes_retried_submission(tmp_path):
    service = open_released_database("0.2.0", tmp_path)
    submission = make_submission(
        FASTA,
        options=Options("fungus", "fast"),
        element_names=[],
        uploads=[ToolUpload("mine:table", BytesIO(UPLOAD))],
    )
    assert service.submit_job(submission, "client", "key") == UPLOAD_JOB_ID


def test_step_enums_keep_stored_values():
    assert list(StepKind) == ["ask", "remote", "integrate", "finish"]
    assert list(StepState) == ["waiting", "held", "ready", "running"]
    assert list(QueueName) == ["cpu", "remote"]


def test_new_job_stores_released_json_keys(tmp_path):
    service = open_released_database("0.2.0", tmp_path)
    job_id = service.submit_job(make_submission(FASTA, options=Options("animal")), "client")
    run_cpu_steps(service)

    def read_json_keys(job_id):
        query = (
            "SELECT options, provenance, progress -> 'motifs', summary "
            "FROM jobs JOIN totals ON totals.job = jobs.number WHERE id = ?"
        )
        with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection:
            return [
                set(json.loads(text)) for text in connection.execute(query, [job_id]).fetchone()
            ]

    options, provenance, progress, summary = read_json_keys(DONE_JOB_ID)
    assert read_json_keys(job_id) == [
        options,
        provenance | {"selection", "groups", "inference"},
        progress,
        summary,
    ]
