"""Oversized, deeply nested and highly compressed requests, against a server's default limits."""

import gzip
import json
import re
import socket
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection

import httpx
import pytest

from polyloc.app.main import create_app
from polyloc.jobs.storage import tables
from tests.support.deployment import Deployment
from tests.support.proteins import UBIQUITIN
from tests.support.routes import list_routes
from tests.support.waiting import wait_until

FASTA = f">p\n{UBIQUITIN}\n"
JSON_HEADERS = {"Content-Type": "application/json"}
# Without a key, /metrics refuses every request.
ROUTES = [route for route in list_routes(create_app()) if route != ("GET", "/metrics")]
# Tens of seconds of parsing, in a file of under 1 MB.
SLOW_GZIP = gzip.compress(FASTA.encode()) + gzip.compress(b">q\n" + b"AC " * 300_000 + b"\n") * 250


def assert_refused(response, expected_text, expected_status=413):
    assert response.status_code == expected_status, response.text[:300]
    assert expected_text in response.text
    assert len(response.content) < 50_000


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_route_refuses_large_nested_body(default_deployment, method, path):
    is_form = (method, path) == ("POST", "/")
    response = default_deployment.page_client.request(
        method,
        re.sub(r"\{.*?\}", "1", path),
        content=b"[" * 1_000_001,
        headers={"Content-Type": "application/x-www-form-urlencoded"} if is_form else JSON_HEADERS,
    )
    is_gene_list = "/enrichment." in path or path.endswith("/sets")
    max_bytes = 1_000_000 if is_form else 500_000 if is_gene_list else 16_384
    assert_refused(response, f"limit of {max_bytes:,} bytes")


def test_oversized_deletion_is_refused_without_effect(default_deployment):
    job_id = default_deployment.submit_job(FASTA)
    send = partial(default_deployment.client.request, "DELETE", f"/jobs/{job_id}")
    for content in b" " * 16_385, iter([b" " * 16_385]):
        assert_refused(send(content=content), "limit of 16,384 bytes")
    assert send(content=iter([b" " * 16_384])).status_code == 204


def test_chunked_form_within_limit_is_accepted(default_deployment):
    chunks = iter([b"fasta=", UBIQUITIN.encode()])
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert default_deployment.client.post("/jobs", content=chunks, headers=headers).is_success


@pytest.mark.parametrize(
    ("path", "document"),
    [
        ("/jobs", {"fasta": FASTA, "elements": [1] * 100_000}),
        ("/jobs", {"name": "x" * 100_000, "fasta": FASTA}),
        ("/jobs/x/rerun", dict.fromkeys(range(100_000), 1)),
    ],
)
def test_chunked_json_is_bounded_before_validation(default_deployment, path, document):
    chunks = iter([json.dumps(document).encode()])
    response = default_deployment.client.post(path, content=chunks, headers=JSON_HEADERS)
    assert_refused(response, "limit of 16,384 bytes")


@pytest.mark.parametrize("path", ["/jobs", "/jobs/x/rerun"])
def test_validation_error_report_is_bounded(default_deployment, path):
    document = dict.fromkeys(["x" * 5000, *range(500)], 1)
    response = default_deployment.client.post(path, json=document)
    assert_refused(response, "more error(s)", 422)
    assert len(response.content) < 500


@pytest.mark.parametrize("path", ["/", "/api/v1/jobs"])
def test_multipart_form_limits(default_deployment, path):
    post = default_deployment.page_client.post
    files = {"file": FASTA}
    assert_refused(post(path, data={"mode": "x" * 16_385}, files=files), "size of 16KB", 400)
    assert_refused(post(path, data={"elements": [""] * 201}, files=files), "fields is 200", 400)
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    response = post(path, files={"file": b"\r\n--b--x" * 1000}, headers=headers)
    assert_refused(response, "200 fields")
    response = post(path, files={"fasta": (None, '>"\n' * 1_000_000)})
    assert_refused(response, "limit of 200,000 records")


@pytest.mark.parametrize(
    ("content", "expected_text"),
    [
        (gzip.compress(FASTA.encode() + b"#\n" * 4_000_000), "limit of 1,000,000 comment lines"),
        (gzip.compress(FASTA.encode() + b"\n" * 10_000_000), "limit of 10,000,000 lines"),
        (SLOW_GZIP, "limit of 2 CPU seconds"),
    ],
    ids=["comments", "blank lines", "slow lines"],
)
def test_highly_compressed_file_is_refused(default_deployment, content, expected_text):
    assert_refused(default_deployment.client.post("/jobs", files={"file": content}), expected_text)


def test_endless_header_is_refused(default_deployment):
    address = "127.0.0.1", default_deployment.client.base_url.port
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX: ".ljust(65_537, b"x"))
        assert b"limit of 65,536 bytes" in connection.recv(1000)


def test_slow_submissions_block_no_job_and_stop_on_disconnect(tmp_path):
    with Deployment(tmp_path, max_read_seconds=3600) as deployment:
        request = httpx.Request("POST", deployment.url, files={"file": SLOW_GZIP})
        with ExitStack() as stack:
            for _ in range(5):
                connection = HTTPConnection("127.0.0.1", request.url.port)
                stack.enter_context(closing(connection))
                connection.request("POST", "/api/v1/jobs", request.read(), dict(request.headers))
            deployment.run_job(FASTA, mode="fast")
            assert deployment.count_rows(tables.jobs) == 1

        def list_statuses():
            return [event["status"] for event in deployment.read_log_events() if "status" in event]

        wait_until(lambda: len(list_statuses()) == 6)
        assert list_statuses() == [202, 400, 400, 400, 400, 400]
        assert deployment.count_rows(tables.jobs) == 1
