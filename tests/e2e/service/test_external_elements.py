"""External elements in jobs, in both modes: local commands, remote services and uploads."""

from itertools import pairwise

import psutil
import pytest

from tests.support.commands import FAKE_PREDICTOR_SCORES
from tests.support.example_proteins import EXAMPLES
from tests.support.expected_results import get_element_status
from tests.support.fake_servers import SIGNAL_END
from tests.support.random_fasta import make_random_fasta
from tests.support.waiting import wait_until

FASTA = make_random_fasta(4, 30) + ">skipped\nMK\n"


def get_outcome(status, element_name):
    """Return an element's state and its number of failed proteins."""
    element = get_element_status(status, element_name)
    return element["state"], element["failed"]


def assert_element_failed(status, element_name, expected_reason):
    assert get_outcome(status, element_name) == ("failed", 4)
    assert expected_reason in get_element_status(status, element_name)["reason"]


def test_local_command_failures_are_reported_per_element(deployment):
    status = deployment.run_job(FASTA, elements=["ok", "hang", "crash", "empty", "partial"])
    assert get_outcome(status, "ok") == ("done", 0)
    assert get_outcome(status, "partial") == ("done", 2)
    assert_element_failed(status, "hang", "timed out")
    assert_element_failed(status, "crash", "weights are missing")
    assert_element_failed(status, "empty", "no ")
    first, *_, last, skipped = deployment.download_predictions(status["id"])
    assert first["opinions"]["ok"]["scores"] == FAKE_PREDICTOR_SCORES
    assert set(first["lacking"]) == {"hang", "crash", "empty"}
    assert last["opinions"]["partial"]["state"] == "failed"
    assert last["locations"]
    assert not skipped["opinions"]
    assert "0.85\t0.15" in deployment.client.get(f"/jobs/{status['id']}/elements/ok.txt").text


def test_cancel_terminates_local_command(deployment):
    job_id = deployment.submit_job(FASTA, elements=["long-running"])
    pid_file = deployment.directory / "long-running.pid"
    pid = wait_until(lambda: pid_file.exists() and pid_file.read_text())
    command_process = psutil.Process(int(pid))
    deployment.client.post(f"/jobs/{job_id}/cancel")
    command_process.wait(30)
    assert get_outcome(deployment.get_status(job_id), "long-running") == ("cancelled", 0)


def test_remote_steps_respect_limits_and_report_failures(deployment):
    concurrent_job_id = deployment.submit_job(make_random_fasta(2, 31), elements=["slow"])
    status = deployment.run_job(
        FASTA, elements=["slow", "failing", "rate-limited", "malformed", "timing-out"]
    )
    assert get_outcome(deployment.wait_for_job(concurrent_job_id), "slow") == ("done", 0)
    assert get_outcome(status, "slow") == get_outcome(status, "rate-limited") == ("done", 0)
    assert_element_failed(status, "failing", "FAILURE")
    assert_element_failed(status, "malformed", "malformed")
    assert_element_failed(status, "timing-out", "deadline")
    prediction = deployment.download_predictions(status["id"])[0]
    assert prediction["opinions"]["slow"]["features"][0]["end"] == SIGNAL_END
    assert "lacks timing-out, which failed" in prediction["note"]
    assert prediction["locations"]

    servers = deployment.remote_servers
    assert (len(servers["slow"].submissions), servers["slow"].max_concurrent_jobs) == (6, 2)
    request_times = [request[0] for request in servers["rate-limited"].requests[:3]]
    for earlier, later in pairwise(request_times):
        assert later - earlier >= servers["rate-limited"].retry_after
    assert len(servers["timing-out"].submissions) == 1


def test_external_elements_get_each_proteins_group_in_mixed_sample(deployment, default_deployment):
    sequence = EXAMPLES["P59226"]
    fasta = f">a [Zea mays]\n{sequence}\n>skipped\nMK\n>b [Escherichia coli]\n{sequence}\n"
    status = deployment.run_job(fasta, mode="fast", elements=["peer", "ok"])
    plant, _, bacterium = deployment.download_predictions(status["id"])
    assert (plant["organism"], bacterium["organism"]) == ("plant", "gram-negative")
    assert plant["opinions"]["peer"]["scores"]["nucleus"] > 0.5
    assert "nucleus" not in bacterium["opinions"]["peer"]["scores"]
    assert plant["opinions"]["ok"]["scores"] == FAKE_PREDICTOR_SCORES


def test_polyloc_remote_element_returns_scores_of_other_server(deployment, default_deployment):
    status = deployment.run_job(FASTA, organism="animal", elements=["peer"])
    assert get_outcome(status, "peer") == ("done", 0)
    peer_job_id = default_deployment.run_job(FASTA, organism="animal")["id"]
    peer_predictions = default_deployment.download_predictions(peer_job_id)[:4]
    predictions = deployment.download_predictions(status["id"])[:4]
    assert [prediction["opinions"]["peer"]["scores"] for prediction in predictions] == [
        prediction["scores"] for prediction in peer_predictions
    ]


def test_remote_element_runs_only_if_enabled_and_selected(deployment):
    status = deployment.run_job(FASTA)
    assert {element["route"] for element in status["elements"]} == {"built-in"}
    response = deployment.client.post("/jobs", json={"fasta": FASTA, "elements": ["disabled"]})
    assert response.status_code == 422
    assert "is disabled" in response.text
    servers = deployment.remote_servers
    assert servers["unselected"].requests == servers["disabled"].requests == []
    entries = deployment.client.get("/elements").json()["outside"]
    entry_by_name = {entry["info"]["name"]: entry for entry in entries}
    assert "disabled" not in entry_by_name
    assert entry_by_name["unselected"]["info"]["sends_sequences_to"]
    assert not entry_by_name["unselected"]["default"]


def test_upload_changes_scores_and_survives_rerun(deployment):
    upload = "id\tgolgi\np1\t0.999\np2\t0.999\np3\t0.999\n"
    files = {"file": ("in.fa", FASTA), "with_file": ("mine.tsv", upload)}
    response = deployment.client.post("/jobs", files=files, data={"with_tool": "mine:table"})
    job_id = response.json()["id"]
    status = deployment.wait_for_job(job_id)
    assert get_outcome(status, "mine") == ("done", 1)
    assert "no result for 1 of 4" in status["warnings"][0]
    merged_predictions = deployment.download_predictions(job_id)
    builtin_predictions = deployment.download_predictions(deployment.run_job(FASTA)["id"])
    assert merged_predictions[0]["scores"]["golgi"] > builtin_predictions[0]["scores"]["golgi"]
    assert merged_predictions[3]["scores"] == builtin_predictions[3]["scores"]

    response = deployment.client.post(f"/jobs/{job_id}/rerun", json={"organism": "plant"})
    rerun_id = deployment.wait_for_job(response.json()["id"])["id"]
    rerun_prediction = deployment.download_predictions(rerun_id)[0]
    assert rerun_prediction["opinions"]["mine"] == merged_predictions[0]["opinions"]["mine"]


@pytest.mark.parametrize(
    ("tool", "protein_id", "expected_message"),
    [
        ("encoder:table", "p1", "'encoder' is reserved"),
        ("table", "unknown", "matches no protein"),
        ("oracle", "p1", "oracle"),
        ("", "p1", "Choose the tool"),
    ],
)
def test_invalid_upload_returns_422(default_deployment, tool, protein_id, expected_message):
    files = {"file": ("in.fa", FASTA), "with_file": ("mine.tsv", f"id\tgolgi\n{protein_id}\t0.9\n")}
    response = default_deployment.client.post("/jobs", files=files, data={"with_tool": tool})
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]
