"""The job life cycle, on SQLite with the embedded worker and on PostgreSQL with Celery."""

import gzip
import subprocess
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sql

from polyloc.jobs.storage import job_repository, tables
from tests.support.deployment import POLYLOC_COMMAND
from tests.support.expected_results import get_element_status
from tests.support.proteins import INSULIN, UBIQUITIN
from tests.support.random_fasta import make_random_fasta
from tests.support.waiting import wait_until

EDGE_CASE_RECORDS = (
    f">=1+1 <b>é</b>\n{INSULIN}\n>dna\n{'ACGT' * 20}\n>p1 again\n{UBIQUITIN}\n>empty\n"
)


def get_job_number(deployment, job_id):
    with deployment.database.read() as connection:
        return job_repository.get_job(connection, job_id).number


def read_job_rows(deployment, table, job_number):
    with deployment.database.read() as connection:
        return connection.execute(sql.select(table).filter_by(job_number=job_number)).all()


def test_job_table_equals_cli_output(deployment, tmp_path):
    input_path = tmp_path / "my proteins.fa.gz"
    fasta = f"Titled\n{make_random_fasta(140, 1)}{EDGE_CASE_RECORDS}"
    input_path.write_bytes(gzip.compress(fasta.encode()))
    response = deployment.client.post(
        "/jobs",
        files={"file": (input_path.name, input_path.read_bytes())},
        data={"organism": "fungus"},
    )
    assert response.status_code == 202
    job_id = response.json()["id"]
    assert response.headers["Location"] == f"/api/v1/jobs/{job_id}"

    cli_process = subprocess.run(
        [*POLYLOC_COMMAND, "predict", input_path, "--organism", "fungus"],
        env=deployment.build_environment(),
        capture_output=True,
        check=True,
    )
    status = deployment.wait_for_job(job_id)
    assert (status["state"], status["progress"], status["name"]) == ("done", 1, input_path.name)
    assert (status["records"], status["skipped"], status["expires_at"]) == (144, 2, None)
    assert "Titled" in status["warnings"][0]
    for element in status["elements"]:
        assert (element["state"], element["done"], element["total"]) == ("done", 142, 142)
    assert deployment.download_table(job_id) == cli_process.stdout


def test_running_job_reports_element_progress_and_partial_opinions(deployment):
    fasta = make_random_fasta(4, 2) + f">block-progress\n{UBIQUITIN}\n"
    job_id = deployment.submit_job(fasta, organism="animal", elements=["probe"])
    wait_until(
        lambda: all(element["done"] >= 4 for element in deployment.get_status(job_id)["elements"])
    )
    status = deployment.get_status(job_id)
    assert (status["state"], status["queue_position"]) == ("running", None)
    assert 0 < status["progress"] < 1 <= status["seconds_left"]
    probe_status = get_element_status(status, "probe")
    assert (probe_status["state"], probe_status["done"]) == ("running", 4)
    assert deployment.client.get(f"/jobs/{job_id}/results.tsv").status_code == 409

    entries = deployment.client.get(f"/jobs/{job_id}/elements/probe.json").json()["opinions"]
    assert [(entry["id"], entry["opinion"]["scores"]) for entry in entries] == [
        (f"p{number}", {"nucleus": 0.6}) for number in range(1, 5)
    ]
    lines = deployment.client.get(f"/jobs/{job_id}/elements/probe.tsv").text.splitlines()
    assert lines[1].split("\t")[:4] == ["1", "p1", "given", "0.6"]
    assert deployment.client.get(f"/jobs/{job_id}/elements/unknown.tsv").status_code == 404
    deployment.probe.unblock("progress")
    assert deployment.wait_for_job(job_id)["state"] == "done"


def test_small_job_finishes_before_earlier_large_job(deployment):
    blocking_ids = [
        deployment.submit_job(f">block-workers\n{INSULIN}\n", elements=["probe"]) for _ in range(2)
    ]
    wait_until(lambda: deployment.probe.get_call_count("block-workers") == 2)
    large_id = deployment.submit_job(make_random_fasta(3000, 3))
    small_id = deployment.submit_job(make_random_fasta(1, 4))
    small_status, large_status = map(deployment.get_status, (small_id, large_id))
    assert (small_status["queue_position"], large_status["queue_position"]) == (1, 2)
    assert small_status["seconds_left"] < large_status["seconds_left"]

    deployment.probe.unblock("workers")
    assert deployment.wait_for_job(small_id)["state"] == "done"
    large_status = deployment.client.post(f"/jobs/{large_id}/cancel").json()
    assert large_status["state"] == "cancelled"
    assert large_status["progress"] < 0.9
    assert not read_job_rows(deployment, tables.steps, get_job_number(deployment, large_id))
    assert "cancelled" in deployment.client.get(f"/jobs/{large_id}/results.tsv").json()["detail"]
    assert [deployment.wait_for_job(job_id)["state"] for job_id in blocking_ids] == ["done", "done"]
    assert deployment.client.post(f"/jobs/{small_id}/cancel").json()["state"] == "done"


def test_retry_with_same_idempotency_key_returns_same_job(deployment):
    def post_job(fasta, idempotency_key):
        headers = {"Idempotency-Key": idempotency_key}
        return deployment.client.post("/jobs", json={"fasta": fasta}, headers=headers)

    fasta = make_random_fasta(2, 7)
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(post_job, [fasta] * 6, ["key"] * 6))
    (job_id,) = {response.json()["id"] for response in responses}
    deployment.wait_for_job(job_id)
    assert post_job(fasta, "key").json()["id"] == job_id
    assert post_job(fasta, "another key").json()["id"] != job_id
    assert post_job(make_random_fasta(2, 8), "key").status_code == 422


def test_rerun_reuses_opinions_unless_organism_changes(deployment):
    fasta = make_random_fasta(3, 9, prefix="rerun")
    source_id = deployment.run_job(fasta, organism="animal", elements=["probe"])["id"]

    def rerun_job(**options):
        response = deployment.client.post(f"/jobs/{source_id}/rerun", json=options)
        return deployment.wait_for_job(response.json()["id"])

    random_null_status = rerun_job(null="random")
    assert random_null_status["provenance"]["organism"] == "animal"
    assert deployment.probe.get_call_count("rerun1") == 1
    assert rerun_job(organism="plant")["state"] == "done"
    assert deployment.probe.get_call_count("rerun1") == 2
    deployment.client.delete(f"/jobs/{source_id}")
    new_status = deployment.run_job(fasta, organism="animal", null="random", elements=["probe"])
    expected_table = deployment.download_table(new_status["id"])
    assert deployment.download_table(random_null_status["id"]) == expected_table


def test_delete_removes_job_from_tables_and_database_files(deployment):
    job_id = deployment.run_job(make_random_fasta(3, 10, prefix="confidential"))["id"]
    job_number = get_job_number(deployment, job_id)
    child_tables = [table for table in tables.metadata.sorted_tables if "job_number" in table.c]
    blocks = read_job_rows(deployment, tables.blocks, job_number)
    markers = [b"confidential1", *(block.data[10:40] for block in blocks if len(block.data) > 150)]

    def find_markers_on_disk():
        # Closing a database file would drop the POSIX locks of this process's open connections.
        deployment.database.close()
        paths = deployment.settings["home"].glob("jobs.db*")
        content = b"".join(path.read_bytes() for path in paths)
        return [marker for marker in markers if marker in content]

    assert tables.predictions in child_tables
    assert deployment.postgresql or find_markers_on_disk()
    assert deployment.client.delete(f"/jobs/{job_id}").status_code == 204
    assert not any(read_job_rows(deployment, table, job_number) for table in child_tables)
    assert not find_markers_on_disk()
    for path in "", "/results.tsv", "/results/1", "/summary":
        assert deployment.client.get(f"/jobs/{job_id}{path}").status_code == 404
    assert deployment.client.delete(f"/jobs/{job_id}").status_code == 404


def test_logs_and_metrics_omit_sequences_and_job_ids(deployment):
    job_id = deployment.run_job(f">secretive\n{UBIQUITIN}\n", name="secretive")["id"]
    search_path = f"/api/v1/jobs/{job_id}/results?search=secretive"
    for path in search_path, f"/jobs/{job_id}", f"/unknown/{job_id}":
        deployment.page_client.get(path)
    metrics = deployment.page_client.get(
        "/metrics", auth=("", deployment.settings["metrics_key"])
    ).text
    assert 'route="/api/v1/jobs/{job_id}",status="200"' in metrics
    assert 'polyloc_jobs{state="done"}' in metrics
    assert 'polyloc_steps{queue="remote",state="held"} 0.0' in metrics
    job_number = get_job_number(deployment, job_id)
    assert {"job accepted", "step ran", "job ended"} <= {
        event["message"] for event in deployment.read_log_events() if event.get("job") == job_number
    }
    for secret in job_id, UBIQUITIN[:20], "secretive":
        assert secret not in deployment.read_logs() + metrics
