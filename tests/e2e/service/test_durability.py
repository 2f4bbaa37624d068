"""An accepted job reaches a correct final state despite crashes, in both modes."""

import sqlalchemy as sql

from polyloc.jobs.storage import tables
from tests.support.expected_results import compute_expected_table, get_element_status
from tests.support.modified_model import create_modified_model
from tests.support.proteins import INSULIN, UBIQUITIN
from tests.support.random_fasta import make_random_fasta
from tests.support.waiting import wait_until


def compute_job_table(deployment, fasta, **fields):
    return deployment.download_table(deployment.run_job(fasta, **fields)["id"])


def test_restart_repeats_no_finished_step_or_remote_submission(deployment):
    probe, remote_server = deployment.probe, deployment.remote_servers["stalled"]
    fasta = make_random_fasta(4, 20, prefix="before") + f">block-restart\n{UBIQUITIN}\n"
    job_id = deployment.submit_job(fasta, organism="animal", elements=["probe"])
    remote_job_id = deployment.submit_job(make_random_fasta(3, 21), elements=["stalled"])
    wait_until(lambda: get_element_status(deployment.get_status(job_id), "probe")["done"] == 4)
    wait_until(lambda: probe.get_call_count("block-restart"))
    poll_paths = [f"/status/phobius-R{index}" for index in range(3)]
    wait_until(lambda: all(path in str(remote_server.requests) for path in poll_paths))

    deployment.kill()
    probe.unblock("restart")
    remote_server.behaviour = "ok"
    deployment.start()

    assert deployment.wait_for_job(job_id)["state"] == "done"
    assert (probe.get_call_count("before1"), probe.get_call_count("block-restart")) == (1, 2)
    expected_table = compute_job_table(deployment, fasta, organism="animal", elements=["probe"])
    assert deployment.download_table(job_id) == expected_table
    assert get_element_status(deployment.wait_for_job(remote_job_id), "stalled")["failed"] == 0
    assert len(remote_server.submissions) == 3


def test_element_crash_fails_only_offending_protein(deployment):
    fasta = f"{make_random_fasta(2, 22)}>crash\n{INSULIN}\n{make_random_fasta(3, 23, prefix='q')}"
    status = deployment.run_job(fasta, elements=["probe"])
    failure_counts = {
        element["name"]: element["failed"] for element in status["elements"] if element["failed"]
    }
    assert failure_counts == {"probe": 1}
    assert deployment.probe.get_call_count("crash") == 5
    predictions = deployment.download_predictions(status["id"])
    assert [prediction["id"] for prediction in predictions if prediction["lacking"]] == ["crash"]
    assert all(prediction["locations"] for prediction in predictions)
    assert "lacks probe, which failed: it crashed" in predictions[2]["note"]


def test_repeated_step_failure_fails_job_with_reason(deployment):
    job_id = deployment.submit_job(f">block-corrupt\n{INSULIN}\n", elements=["probe"])
    wait_until(lambda: get_element_status(deployment.get_status(job_id), "composition")["done"])
    job_number = sql.select(tables.jobs.c.number).filter_by(id=job_id).scalar_subquery()
    with deployment.database.write() as connection:
        connection.execute(
            tables.blocks.update()
            .filter_by(job_number=job_number, series="opinions/composition")
            .values(data=b"corrupt")
        )
    deployment.probe.unblock("corrupt")
    status = deployment.wait_for_job(job_id)
    assert status["state"] == "failed"
    assert "'integrate' crashed on records 1 to 1" in status["error"]
    assert deployment.client.get(f"/jobs/{job_id}/results.tsv").json()["detail"] == status["error"]


def test_model_replacement_restarts_unfinished_job(deployment):
    def switch_model(model_directory):
        (deployment.directory / "next").symlink_to(model_directory)
        (deployment.directory / "next").replace(deployment.directory / "model")

    def count_unfinished_elements():
        elements = deployment.get_status(job_id)["elements"]
        return sum(element["state"] != "done" for element in elements)

    def get_model_id():
        return deployment.get_status(job_id)["provenance"]["model_id"]

    shipped_model = deployment.directory / "shipped"
    new_model = create_modified_model(deployment.directory / "new")
    fasta = make_random_fasta(4, 24, 200, 300, prefix="early") + f">block-model\n{UBIQUITIN}\n"
    expected_table = compute_expected_table(fasta, model=new_model)
    assert expected_table != compute_expected_table(fasta, model=shipped_model)

    job_id = deployment.submit_job(fasta, elements=["probe"])
    wait_until(lambda: count_unfinished_elements() == 1)
    wait_until(lambda: deployment.probe.get_call_count("block-model"))
    shipped_model_id = get_model_id()
    switch_model(new_model)
    try:
        wait_until(lambda: get_model_id() != shipped_model_id)
        deployment.probe.unblock("model")
        assert deployment.wait_for_job(job_id)["state"] == "done"
        assert deployment.probe.get_call_count("early1") == 1
        restarted_table = deployment.download_table(job_id)
        assert restarted_table == compute_job_table(deployment, fasta, elements=["probe"])
        assert compute_job_table(deployment, fasta) == expected_table
    finally:
        switch_model(shipped_model)
        wait_until(lambda: deployment.get_readiness() == (200, "ok"))
