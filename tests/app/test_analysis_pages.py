"""Scans, set comparisons and translation, through the pages."""

import re

import pytest

from tests.support.browser_actions import parse_tsv, run_job
from tests.support.example_proteins import EXAMPLES, INTERLEUKIN, format_fasta


@pytest.fixture(scope="module")
def client(default_deployment):
    return default_deployment.page_client


@pytest.fixture(scope="module")
def job_path(default_deployment):
    fasta = format_fasta({"short": INTERLEUKIN[:60], "tiny": "MK"} | EXAMPLES)
    return run_job(default_deployment, fasta, mode="fast", name="<b>all</b>")


@pytest.fixture(scope="module")
def scan_path(default_deployment, client, job_path):
    scan_path = client.post(f"{job_path}/proteins/1/scan").headers["location"]
    default_deployment.wait_for_job(scan_path.removeprefix("/jobs/"))
    return scan_path


def test_scan_page_draws_changes_of_api_table(client, scan_path):
    rows = parse_tsv(client.get(f"/api/v1{scan_path}/scan.tsv").text)
    html = client.get(scan_path).raise_for_status().text
    assert "<b>stack</b>, fast mode" in html
    assert len(rows) == 24
    column_name = f"{rows[0]['wild_type_locations'].split('|')[0]}_change"
    titles = re.findall(r'class="(?:in|de)crease".*?<title>(.*?)</title>', html)
    assert titles[:24] == [f"{row['variant']}: {float(row[column_name]):+.2f}" for row in rows]


def test_delete_page_lists_scan(client, job_path, scan_path):
    assert f'name="keep" value="{scan_path[6:14]}"' in client.get(f"{job_path}/delete").text


@pytest.mark.parametrize(
    ("record", "variants", "expected_text"),
    [(1, "M1V, W2A", "residue 2 is N, not W"), (2, "", "cannot be scanned")],
)
def test_invalid_scan_names_cause(client, job_path, record, variants, expected_text):
    response = client.post(f"{job_path}/proteins/{record}/scan", data={"variants": variants})
    assert expected_text in response.text


def test_gene_list_page_and_download_match_api(client, job_path):
    genes = "P05231, P23776\r\nunknown" + " " * 20_000
    html = client.post(f"{job_path}/sets", data={"genes": genes}).raise_for_status().text
    assert "2 proteins, Fungus" in html
    assert "Ignored 1 name of 3" in html
    download = client.post(f"{job_path}/sets", data={"genes": genes, "format": "tsv"})
    assert download.text == client.post(f"/api/v1{job_path}/enrichment.tsv", content=genes).text


def test_job_comparison_accepts_link_of_any_page(client, job_path, scan_path):
    link = f" http://localhost/prefix{scan_path}/proteins/2?x=1#proteins"
    html = client.get(f"{job_path}/sets", params={"job": ["", link]}).raise_for_status().text
    assert re.findall(r'aria-label="Shares of (.*?)"', html) == [
        "&lt;b&gt;all&lt;/b&gt;",
        "Scan of short",
    ]


@pytest.mark.parametrize(
    ("method", "arguments", "expected_text"),
    [
        ("GET", {"params": {"job": ""}}, "Choose another job"),
        ("GET", {"params": {"job": "none"}}, "Job not found"),
        ("POST", {"data": {"genes": "<i>"}}, "&lt;i&gt;</textarea>"),
    ],
)
def test_invalid_comparison_keeps_forms(client, job_path, method, arguments, expected_text):
    response = client.request(method, f"{job_path}/sets", **arguments)
    assert response.is_client_error
    assert expected_text in response.text
    assert "Test the list" in response.text
