"""Limits, access control, input validation and behaviour on a full disk."""

import gzip
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest
from fastapi.testclient import TestClient

from polyloc.app.main import create_app
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.storage import tables
from tests.support.deployment import Deployment
from tests.support.expected_results import compute_expected_table
from tests.support.probe_element import ProbeInstallation
from tests.support.proteins import UBIQUITIN
from tests.support.random_fasta import make_random_fasta
from tests.support.waiting import wait_until

API_KEY = "a long key"
VALID_FASTA = f">ubiquitin\n{UBIQUITIN}\n"
VALID_BODY = {"fasta": VALID_FASTA}
LIMITS = {
    "max_accurate_records": 2,
    "max_upload_bytes": 5000,
    "max_unpacked_bytes": 8000,
    "max_records": 10,
    "max_lines": 900,
    "max_comment_lines": 20,
    "max_extra_results": 5,
    "max_read_seconds": 30,
    "max_length": 100,
    "max_queued_jobs": 3,
    "max_queued_records": 12,
}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return ProbeInstallation(tmp_path_factory.mktemp("probe"))


@pytest.fixture(scope="module")
def restricted_deployment(tmp_path_factory, probe):
    """A deployment with an API key, an allowed host name and low limits."""
    with Deployment(
        tmp_path_factory.mktemp("restricted"),
        environment=probe.environment,
        api_key=API_KEY,
        allowed_hosts="loc.example.org",
        retention_days=2,
        cache_entries=5,
        lease_seconds=5,
        **LIMITS,
    ) as deployment:
        deployment.client.headers["Authorization"] = f"Bearer {API_KEY}"
        yield deployment


@contextmanager
def limit_resource(processes, resource_id, soft_limit):
    """Lower a resource limit of running `processes` for the duration of the block."""
    if not hasattr(psutil.Process, "rlimit"):
        pytest.skip("requires Linux, to change the limits of a running process")
    original_limits = [process.rlimit(resource_id) for process in processes]
    for process, (_, hard_limit) in zip(processes, original_limits, strict=True):
        process.rlimit(resource_id, (soft_limit, hard_limit))
    try:
        yield
    finally:
        for process, limits in zip(processes, original_limits, strict=True):
            process.rlimit(resource_id, limits)


def upload_file(deployment, content):
    return deployment.client.post("/jobs", files={"file": ("input.fa", content)})


def assert_error(response, expected_status, expected_text):
    assert response.status_code == expected_status, response.text
    assert expected_text in response.json()["detail"]


def test_input_over_limit_is_rejected_without_creating_job(restricted_deployment):
    deployment = restricted_deployment
    job_count = deployment.count_rows(tables.jobs)
    large_fasta = f">long\n{UBIQUITIN * 200}\n"
    for content, expected_status, expected_text in [
        (large_fasta, 413, "limit of 5,000 bytes"),
        (gzip.compress(large_fasta.encode()), 413, "8,000 bytes, unpacked"),
        (make_random_fasta(11, 50), 413, "10 records"),
        (VALID_FASTA + "\n" * 899, 413, "900 lines"),
        (VALID_FASTA + "#\r;\r" * 11, 413, "20 comment lines"),
        (f">long\n{UBIQUITIN * 2}\n", 422, "limit of 100 residues"),
    ]:
        assert_error(upload_file(deployment, content), expected_status, expected_text)
    chunked_response = deployment.client.post(
        "/jobs", content=iter([b" " * 1000] * 6), headers={"Content-Type": "application/json"}
    )
    assert_error(chunked_response, 413, "limit of 5,000 bytes")
    assert deployment.count_rows(tables.jobs) == job_count
    assert deployment.client.get("/options").json()["limits"] == LIMITS | {"retention_days": 2}


def test_queue_quota_applies_per_client_network(restricted_deployment, probe):
    client = restricted_deployment.client

    def submit_blocking_job(record_count, client_address):
        fasta = f">block-quota\n{UBIQUITIN}\n" * record_count
        body = {"fasta": fasta, "organism": "animal", "elements": ["probe"]}
        # The address is only a header value, as a reverse proxy on this host would send it.
        return client.post("/jobs", json=body, headers={"X-Forwarded-For": client_address})

    first_job_id = submit_blocking_job(9, "2001:db8::1").json()["id"]
    over_quota = submit_blocking_job(4, "2001:db8::2")
    assert (over_quota.status_code, over_quota.headers["Retry-After"]) == (429, "30")
    assert [submit_blocking_job(1, "2001:db8::1").status_code for _ in range(3)] == [202, 202, 429]
    assert submit_blocking_job(9, "192.0.2.1").status_code == 202
    client.post(f"/jobs/{first_job_id}/cancel")
    last_job_id = submit_blocking_job(9, "2001:db8::1").json()["id"]
    probe.unblock("quota")
    assert restricted_deployment.wait_for_job(last_job_id)["state"] == "done"


def test_maintenance_expires_old_jobs_and_trims_cache(restricted_deployment):
    deployment = restricted_deployment
    old_job = deployment.run_job(make_random_fasta(3, 51))
    recent_job = deployment.run_job(make_random_fasta(9, 52))
    wait_until(lambda: deployment.count_rows(tables.cached_opinions) == 5)
    assert old_job["expires_at"] > old_job["finished_at"]
    with deployment.database.write() as connection:
        for job, age_days in (old_job, 2.01), (recent_job, 1.99):
            finished_at = tables.jobs.c.finished_at - age_days * 86_400
            statement = tables.jobs.update().filter_by(id=job["id"])
            connection.execute(statement.values(finished_at=finished_at))
    wait_until(lambda: deployment.client.get(f"/jobs/{old_job['id']}").status_code == 404)
    assert deployment.get_status(recent_job["id"])["state"] == "done"


def test_api_key_is_required_except_for_health_probes(restricted_deployment):
    with httpx.Client(base_url=restricted_deployment.url, trust_env=False) as client:
        for path in "/", "/api/v1/options", "/metrics":
            assert client.get(path).status_code == 401
            assert client.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
            assert client.get(path, auth=("anyone", API_KEY)).status_code == 200
        assert client.post("/", data=VALID_BODY).status_code == 401
        assert client.get("/readyz").status_code == 200


def test_metrics_are_forbidden_without_configured_key(default_deployment):
    for headers in {}, {"Authorization": "Bearer None"}:
        response = default_deployment.page_client.get("/metrics", headers=headers)
        assert response.status_code == 403
        assert "POLYLOC_METRICS_KEY" in response.text


def test_metrics_key_and_api_key_are_not_interchangeable():
    app = create_app(ServiceSettings(api_key="api", metrics_key="metrics"))
    client = TestClient(app, base_url="http://localhost")
    status_codes = [
        client.get(path, headers={"Authorization": f"Bearer {key}"}).status_code
        for path in ("/metrics", "/api/v1/options")
        for key in ("metrics", "api")
    ]
    assert status_codes == [200, 401, 401, 200]


def test_result_file_limit_is_records_plus_extra_results(restricted_deployment):
    def submit_results(result_count):
        table = "ubiquitin,nucleus\n" + "other,nucleus\n" * (result_count - 1)
        fields = VALID_BODY | {"with_tool": "table"}
        return restricted_deployment.client.post("/jobs", data=fields, files={"with_file": table})

    assert_error(submit_results(7), 413, "limit of 6 results")
    assert restricted_deployment.wait_for_job(submit_results(6).json()["id"])["state"] == "done"


@pytest.mark.parametrize(
    ("host", "expected_status"),
    [("loc.example.org", 200), ("localhost:80", 200), ("[::1]:80", 200), ("other.example", 400)],
)
def test_host_header_must_be_allowed_name_or_address(restricted_deployment, host, expected_status):
    response = restricted_deployment.client.get("/options", headers={"Host": host})
    assert response.status_code == expected_status


def test_cross_origin_post_is_forbidden(default_deployment):
    client, origin = default_deployment.page_client, default_deployment.url
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": origin},
    ):
        assert client.post("/api/v1/jobs", json=VALID_BODY, headers=headers).status_code == 403
        assert client.post("/", data=VALID_BODY, headers=headers).status_code == 403
    response = client.post("/api/v1/jobs", json=VALID_BODY, headers={"Origin": origin})
    assert response.status_code == 202


@pytest.mark.parametrize("path", ["/", "/api/v1/options", "/api/v1/jobs/none", "/static/pages.css"])
def test_response_has_security_headers_and_no_cors(default_deployment, path):
    headers = default_deployment.page_client.get(path, headers={"Origin": "null"}).headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "Access-Control-Allow-Origin" not in headers


def test_job_ids_are_random_and_not_listable(default_deployment):
    first_job_id, second_job_id = (default_deployment.submit_job(VALID_FASTA) for _ in range(2))
    assert first_job_id != second_job_id
    assert len(bytes.fromhex(first_job_id)) == 16
    assert default_deployment.client.get("/jobs").status_code == 405
    for invalid_id in "1", first_job_id[:-1], "%25", "%00":
        assert default_deployment.client.get(f"/jobs/{invalid_id}").status_code == 404


@pytest.mark.parametrize(
    ("request_arguments", "expected_text"),
    [
        ({"json": {"fasta": ""}}, "empty"),
        ({"json": {"fasta": f">gene\n{'ACGT' * 30}"}}, "DNA"),
        ({"json": VALID_BODY | {"organism": "martian"}}, "no organism 'martian'"),
        ({"json": VALID_BODY | {"method": "guess"}}, "Invalid method 'guess'"),
        ({"json": VALID_BODY | {"organsim": "plant"}}, "organsim"),
        ({"data": VALID_BODY | {"organsim": "plant"}}, "organsim"),
        ({"data": VALID_BODY | {"null": "none"}}, "held-out"),
        ({"json": VALID_BODY, "params": {"organism": "plant"}}, "not in the URL"),
        ({"data": VALID_BODY, "files": {"file": ("input.fa", VALID_FASTA)}}, "not both"),
        ({"content": VALID_FASTA}, "`fasta`"),
    ],
)
def test_invalid_submission_reports_cause(default_deployment, request_arguments, expected_text):
    assert_error(default_deployment.client.post("/jobs", **request_arguments), 422, expected_text)


def test_form_accepts_text_field_over_one_megabyte(default_deployment):
    padded_fasta = VALID_FASTA + "\n" * 1_200_000
    response = default_deployment.client.post("/jobs", files={"fasta": (None, padded_fasta)})
    assert response.status_code == 202


def test_gzip_bomb_is_rejected_within_memory_limit(default_deployment):
    gzip_bomb = gzip.compress(b">bomb\n") + gzip.compress(b"L" * 10_000_000) * 1000
    server = psutil.Process(default_deployment.server.pid)
    with limit_resource([server], resource.RLIMIT_DATA, server.memory_info().data + 100_000_000):
        response = upload_file(default_deployment, gzip_bomb)
    assert_error(response, 413, "unpacked")
    assert default_deployment.run_job(VALID_FASTA)


def test_full_disk_returns_507_and_keeps_database_intact(default_deployment):
    deployment = default_deployment
    fasta = make_random_fasta(200, 53)
    job_id = deployment.submit_job(fasta)
    with limit_resource(deployment.server.get_process_tree(), resource.RLIMIT_FSIZE, 4096):
        for content in VALID_FASTA, VALID_FASTA + "\n" * 2_000_000:
            assert_error(upload_file(deployment, content), 507, "disk is full")
        expected_table = compute_expected_table(fasta)
        assert deployment.get_status(job_id)["state"] in ("queued", "running")
    assert deployment.wait_for_job(job_id)["state"] == "done"
    assert deployment.download_table(job_id) == expected_table
    with closing(sqlite3.connect(deployment.settings["home"] / "jobs.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_default_settings_open_no_connection_and_import_no_cluster_package(default_deployment):
    deployment = default_deployment
    audit_path = deployment.directory / "audit"
    audit_offset = len(audit_path.read_text())
    deployment.download_table(deployment.run_job(make_random_fasta(2, 54))["id"])
    assert deployment.page_client.post("/", data={"fasta": "P69905"}).status_code == 422
    response = deployment.client.post("/jobs", json=VALID_BODY | {"elements": ["phobius"]})
    assert response.status_code == 422
    new_lines = audit_path.read_text()[audit_offset:].splitlines()
    assert {line.split()[0] for line in new_lines} <= {"import"}
    lines = audit_path.read_text().splitlines()
    assert lines.count("import sqlalchemy") == 2, "expected the server and its worker to be audited"
    assert not {"import celery", "import kombu", "import psycopg", "import redis"} & set(lines)

    # Positive control: the audit hook records a connection to the deployment's own port.
    port = deployment.client.base_url.port
    program = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
    subprocess.run([sys.executable, "-c", program], env=deployment.build_environment(), check=True)
    assert "socket.connect" in audit_path.read_text()[audit_offset:]
