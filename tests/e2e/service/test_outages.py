"""Jobs and health checks while Redis is down, a worker hangs, or a second model is served."""

import signal
import time

import pytest

from tests.support.deployment import Deployment
from tests.support.expected_results import compute_expected_table
from tests.support.modified_model import create_modified_model
from tests.support.probe_element import ProbeInstallation
from tests.support.proteins import UBIQUITIN
from tests.support.random_fasta import make_random_fasta
from tests.support.services import find_free_port
from tests.support.waiting import wait_until

LEASE_SECONDS = 2


@pytest.fixture(scope="module")
def cluster(cluster_programs, tmp_path_factory):
    """A cluster with one single-process worker, and a stray CELERY_BROKER_URL."""
    directory = tmp_path_factory.mktemp("outages")
    probe = ProbeInstallation(directory / "probe")
    (directory / "elements.toml").write_text(probe.toml)
    with Deployment(
        directory,
        [["--queue", "cpu", "--threads", "1", "--alive-file", directory / "alive"]],
        probe.environment | {"CELERY_BROKER_URL": f"redis://127.0.0.1:{find_free_port()}/0"},
        fsync=False,
        metrics_key="key",
        log_level="debug",
        lease_seconds=LEASE_SECONDS,
        elements_file=directory / "elements.toml",
    ) as deployment:
        deployment.probe = probe
        yield deployment


def test_worker_continues_without_redis_and_subscribes_again(cluster):
    job_id = cluster.submit_job(
        f">block-outage\n{UBIQUITIN}\n", organism="animal", elements=["probe"]
    )
    wait_until(lambda: cluster.probe.get_call_count("block-outage"))
    cluster.redis.kill()
    try:
        cluster.probe.unblock("outage")
        assert cluster.wait_for_job(job_id)["state"] == "done"
        cluster.run_job(make_random_fasta(2, 71))
        wait_until(lambda: cluster.get_readiness() == (200, "ok"))
        notification_count = cluster.read_logs().count("notification received")
    finally:
        cluster.redis.start().wait_until_ready()

    def has_new_notification():
        cluster.run_job(make_random_fasta(1, 72))
        return cluster.read_logs().count("notification received") > notification_count

    wait_until(has_new_notification)


def test_health_checks_report_hanging_step_process(cluster):
    liveness_file = cluster.directory / "alive"
    assert (
        'polyloc_workers{queue="cpu"} 1'
        in cluster.page_client.get("/metrics", auth=("", "key")).text
    )
    _, step_process = cluster.workers[0].get_process_tree()
    step_process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: "No worker takes CPU steps" in cluster.get_readiness()[1], timeout=30)
        assert cluster.get_readiness()[0] == 503
        assert (
            'polyloc_workers{queue="cpu"} 0'
            in cluster.page_client.get("/metrics", auth=("", "key")).text
        )
        liveness_file.unlink()
        with pytest.raises(TimeoutError):
            wait_until(liveness_file.exists, timeout=6)
    finally:
        step_process.send_signal(signal.SIGCONT)
    wait_until(liveness_file.exists)
    wait_until(lambda: cluster.get_readiness() == (200, "ok"))


def test_second_server_restarts_job_only_after_its_model_is_retired(cluster):
    new_model = create_modified_model(cluster.directory / "new-model")
    new_server = cluster.create_process(
        "new-server", ["serve", "--port", 0, "--model", new_model], "polyloc is ready"
    )
    fasta = make_random_fasta(2, 73, 250, 300)
    try:
        new_server.start()
        cluster.workers[0].stop()
        job_id = cluster.submit_job(fasta)
        new_server.wait_until_ready()
        # Only the first server has the job's model now. This exceeds the retirement delay.
        time.sleep(5 * LEASE_SECONDS)
        assert "job restarted" not in new_server.log_path.read_text()
        cluster.server.stop()
        new_server.wait_for_log("job restarted")
    finally:
        new_server.kill()

    for process in cluster.server, *cluster.workers:
        process.command += ["--model", str(new_model)]
    cluster.start()
    assert cluster.wait_for_job(job_id)["state"] == "done"
    assert cluster.download_table(job_id) == compute_expected_table(fasta, model=new_model)


def test_two_embedded_servers_on_one_database_keep_their_models(tmp_path):
    other_model = create_modified_model(tmp_path / "other-model")
    settings = {"database_url": f"sqlite:///{tmp_path / 'jobs.db'}", "threads": 1}
    settings["lease_seconds"] = LEASE_SECONDS
    fasta = make_random_fasta(20, 74, 250, 300)
    with (
        Deployment(tmp_path / "first", **settings) as first,
        Deployment(tmp_path / "second", model=other_model, **settings) as second,
    ):
        first_id, second_id = first.submit_job(fasta), second.submit_job(fasta)
        for deployment, job_id, model in (first, first_id, None), (second, second_id, other_model):
            assert deployment.wait_for_job(job_id)["state"] == "done"
            assert deployment.download_table(job_id) == compute_expected_table(fasta, model=model)
            assert "job restarted" not in deployment.read_logs()
