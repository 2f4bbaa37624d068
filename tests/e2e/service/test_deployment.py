"""Operation: startup errors, health checks, the Compose file and fault tolerance."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from polyloc.jobs.settings import ServiceSettings
from tests.support.deployment import POLYLOC_COMMAND
from tests.support.fault_injection import run_fault_injection
from tests.support.waiting import wait_until

REPOSITORY_ROOT = Path(__file__).parents[3]


def test_serve_reports_startup_error_without_traceback(default_deployment, tmp_path):
    def get_startup_error(port, **variables):
        process = subprocess.run(
            [*POLYLOC_COMMAND, "serve", "--port", str(port)],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert (process.returncode, process.stdout) == (1, "")
        assert "Traceback" not in process.stderr
        return process.stderr

    assert "Try another --port" in get_startup_error(default_deployment.client.base_url.port)
    assert "does not contain model.safetensors" in get_startup_error(
        0, POLYLOC_HOME=str(tmp_path), POLYLOC_ENCODER_DIR=str(tmp_path), POLYLOC_ACCURATE_MODE="1"
    )


def test_running_deployment_reports_health_and_touches_liveness_files(deployment):
    for path in "/healthz", "/readyz":
        assert deployment.page_client.get(path).text == "ok\n"
    if deployment.workers:
        liveness_files = [deployment.directory / "cpu", deployment.directory / "remote"]
        for path in liveness_files:
            path.unlink()
        wait_until(lambda: all(path.exists() for path in liveness_files))


def test_compose_file_is_valid_and_requires_passwords(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    empty_env_file = tmp_path / "empty.env"
    empty_env_file.touch()

    def render_config(**variables):
        return subprocess.run(
            ["docker-compose", "--env-file", empty_env_file, "config"],
            cwd=REPOSITORY_ROOT,
            env={"PATH": os.environ["PATH"], **variables},
            capture_output=True,
            text=True,
        )

    assert "POSTGRES_PASSWORD" in render_config(REDIS_PASSWORD="a").stderr
    assert "REDIS_PASSWORD" in render_config(POSTGRES_PASSWORD="b").stderr
    config = yaml.safe_load(render_config(REDIS_PASSWORD="a", POSTGRES_PASSWORD="b").stdout)
    services = config["services"].items()
    assert [name for name, service in services if "healthcheck" not in service] == ["migrate"]
    assert [name for name, service in services if "ports" in service] == ["server"]
    variables = config["services"]["server"]["environment"].items()
    ServiceSettings(
        **{name.removeprefix("POLYLOC_").lower(): value for name, value in variables if value}
    )


def test_cluster_completes_every_job_under_injected_faults(cluster_programs, tmp_path):
    report = run_fault_injection(tmp_path, "cluster", 14, round_count=1, outage_seconds=[1])
    assert sum(report.fault_counts.values()) == 7
    assert report.stored_count == report.done_count == report.matching_count == 14
    assert (len(report.job_counts_by_model), report.restarted_count) == (2, 0)
