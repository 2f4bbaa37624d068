"""The pages' HTTP responses. tests/e2e/browser tests their behaviour in a browser."""

import re
from xml.etree import ElementTree

import pytest

from polyloc.app.common.attachments import build_attachment_headers
from polyloc.app.pages.filter_labels import iter_active_filters
from polyloc.app.pages.pagination import PAGE_SIZE, Pagination
from polyloc.jobs.results.query import ResultQuery
from polyloc.pipeline.full_length import MAX_FULL_LENGTH_RESIDUES
from polyloc.report.jinja import get_environment
from tests.support.browser_actions import parse_tsv, run_job
from tests.support.example_proteins import EDGE_CASE_PROTEINS, FRAGMENTS, KAR2, format_fasta


@pytest.fixture(scope="module")
def client(default_deployment):
    return default_deployment.page_client


@pytest.fixture(scope="module")
def job_path(default_deployment):
    fasta = format_fasta(EDGE_CASE_PROTEINS | FRAGMENTS)
    return run_job(default_deployment, fasta, name="<b>job</b>")


@pytest.mark.parametrize(
    ("query_string", "expected_status", "expected_text"),
    [
        ("search=zzz&weak=false", 200, "passes the filter: Id or description holds “zzz”"),
        ("search=tiny&scored=true", 200, "but none passes them all"),
        ("location=plastid", 200, "Plastid is never called for the organism Fungus"),
        ("scored=false", 200, "skipped: too short"),
        ("min_score=0.5", 422, "Choose the compartment"),
        ("min_score=2", 422, "Invalid min_score &#39;2&#39;. Expected at most 1."),
        ("sort=<b>", 422, "Invalid sort column &#39;&lt;b&gt;&#39;"),
        ("locaton=nucleus", 422, "Did you mean location?"),
        ("weak=true&weak=false", 422, "weak is repeated"),
        ("preset=secretome&min_length=9999", 200, "At least 9,999 residues"),
        ("page=99", 200, "showing 51"),
        ("page=²", 200, "showing 1"),
    ],
)
def test_result_page_explains_empty_or_invalid_query(
    client, job_path, query_string, expected_status, expected_text
):
    response = client.get(f"{job_path}?{query_string}")
    assert response.status_code == expected_status
    assert expected_text in response.text


def test_active_filters_cover_every_query_field_except_sort_order():
    parameters = dict.fromkeys(ResultQuery.model_fields, "1") | {"preset": "secretome"}
    query = ResultQuery.from_query_parameters(parameters.items())
    field_names = {
        name for active_filter in iter_active_filters(query) for name in active_filter.query_fields
    }
    assert field_names == set(ResultQuery.model_fields) - {"sort", "descending"}


@pytest.mark.parametrize(
    "path", ["", "?search=<b>x", "/proteins/2", "/compare?record=1&record=2", "/elements/motifs"]
)
def test_pages_escape_markup_in_ids_and_names(client, job_path, path):
    html = client.get(job_path + path).raise_for_status().text
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert not [markup for markup in ("<b>x", "<i>y", "<b>job") if markup in html]


def test_element_tsv_link_escapes_formula_in_id(client, job_path):
    tsv_path = f"/api/v1{job_path}/elements/motifs.tsv"
    assert f'href="{tsv_path}"' in client.get(f"{job_path}/elements/motifs").text
    assert parse_tsv(client.get(tsv_path).text)[0]["id"] == "'=1+1"


@pytest.mark.parametrize("path", ["shares", "proteins/2/cell", "proteins/2/track"])
def test_figure_url_returns_svg_attachment(client, job_path, path):
    response = client.get(f"{job_path}/{path}.svg")
    assert response.headers["content-disposition"].startswith("attachment")
    assert ElementTree.fromstring(response.content).tag == "{http://www.w3.org/2000/svg}svg"


@pytest.mark.parametrize(
    ("path", "expected_status"),
    [
        ("/proteins/3", 200),
        ("/proteins/3/track.svg", 404),
        ("/proteins/0", 404),
        ("/proteins/99999999999999999999", 404),
        ("/proteins/x", 422),
        ("/compare", 422),
        ("/compare?record=1&record=3", 422),
        ("/elements/none", 404),
    ],
)
def test_unknown_or_unscored_resource_returns_html_page(client, job_path, path, expected_status):
    response = client.get(job_path + path)
    assert response.status_code == expected_status
    assert response.headers["content-type"].startswith("text/html")


def test_pagination_elides_distant_pages():
    controls = get_environment().get_template("pages/controls.html").module
    html = controls.render_pagination(Pagination(6, 20 * PAGE_SIZE), caller=str)
    assert " ".join(re.findall(r">([^<\n]+)<", html)) == "Previous 1 … 4 5 6 7 8 … 20 Next"


def test_comparison_shows_rescoring_error_above_residue_limit(client, default_deployment):
    wild_type = (KAR2 * 30)[: MAX_FULL_LENGTH_RESIDUES // 4 + 1]
    variants = {residue: wild_type[:799] + residue + wild_type[800:] for residue in "ACDE"}
    job_path = run_job(default_deployment, format_fasta(variants))
    html = client.get(f"{job_path}/compare?record=1&record=2&record=3&record=4").text
    assert "They could not be read whole." in html
    assert f"limit of {MAX_FULL_LENGTH_RESIDUES:,} residues" in html


def test_threshold_applies_to_called_compartment_and_names_it_in_heading(client, job_path):
    html = client.get(f"{job_path}?location=extracellular&max_p=1&sort=length").text
    assert "Extracellular: p at most 1" in html
    assert "<b>Extracellular:</b> how often right" in html


def test_invalid_filter_keeps_sort_order(client, job_path):
    html = client.get(f"{job_path}?max_p=1&sort=id&descending=true").text
    assert 'aria-sort="descending"' in html
    assert '<input type="hidden" name="sort" value="id">' in html


def test_form_rejects_tool_without_file(client):
    response = client.post("/", data={"fasta": KAR2, "with_tool": "signalp", "with_file": ""})
    assert response.status_code == 422
    assert "has no result file" in response.text


def test_search_matches_all_words_and_lists_exact_gene_first(client, default_deployment):
    headers = ["a Isomerase GN=rpiA", "b Transferase", "c GTPase Era OS=E. coli GN=era PE=1"]
    fasta = "".join(f">{header}\n{KAR2[1:80]}\n" for header in headers)
    job_path = run_job(default_deployment, fasta, organism="gram-negative")
    html = client.get(f"{job_path}?search=era").text
    assert re.findall(r'<td class="gene">(\w*)', html) == ["era", "rpiA", ""]
    assert "may be a fragment" in html
    assert "came from homology." in html
    html = client.get(f"{job_path}?search=rpia+isomerase").text
    assert re.findall(r'<td class="gene">(\w*)', html) == ["rpiA"]


def test_download_name_keeps_non_ascii_letters():
    disposition = build_attachment_headers('酵母"\r\n.csv')["Content-Disposition"]
    assert disposition.endswith("; filename*=UTF-8''%E9%85%B5%E6%AF%8D_.csv")


@pytest.mark.parametrize("figure", ["cell", "track"])
def test_figure_download_names_its_protein(client, job_path, figure):
    response = client.get(f"{job_path}/proteins/2/{figure}.svg")
    assert f"b_x_b_-record-2-{figure}.svg" in response.headers["content-disposition"]
    texts = ElementTree.fromstring(response.content).findall(".//{*}text")
    assert "<b>x</b>" in [text.text for text in texts]


def test_invalid_parameter_is_named_without_validation_details(client, job_path):
    html = client.get(f"{job_path}/compare?record=1&record=x").text
    assert "The value of “record” is missing or invalid." in html


def test_element_page_omits_compartments_absent_from_organism(client, job_path):
    html = client.get(f"{job_path}/elements/targeting").text
    assert "<span>Mitochondrion</span>" in html
    assert "<span>Plastid</span>" not in html


def test_pages_of_mixed_sample_show_each_proteins_own_cell(default_deployment, client):
    fasta = format_fasta({"a [Zea mays]": KAR2, "b [Escherichia coli]": KAR2[:200], "c": "MK"})
    job_path = f"/jobs/{default_deployment.run_job(fasta, mode='fast')['id']}"
    assert "mixed sample: 1 plant and 1 gram-negative" in client.get(job_path).text
    assert "Periplasm" not in client.get(f"{job_path}/proteins/1/cell.svg").text
    assert "Periplasm" in client.get(f"{job_path}/proteins/2/cell.svg").text
    pages = "proteins/2", "proteins/3", "compare?record=1&record=2", "elements/motifs"
    for suffix in "?organism=plant", *(f"/{page}" for page in pages):
        assert client.get(job_path + suffix).status_code == 200


def test_mixed_sample_pages_show_each_protein_in_its_group(client, default_deployment):
    organisms = {"a": "Saccharomyces cerevisiae OX=4932", "b": "Escherichia coli OX=562"}
    fasta = format_fasta({f"{name} OS={text}": KAR2[:60] for name, text in organisms.items()})
    job_path = run_job(default_deployment, fasta, organism="auto", mode="fast")
    assert '?organism=fungus#proteins">Fungus (1)' in client.get(job_path).text
    html = client.get(f"{job_path}?organism=gram-negative").text
    assert re.findall(r'class="organism">(.*?)<', html) == ["Gram-negative bacterium"]
    assert html.count('<td class="heatmap-cell muted">') == 6
    assert "<b>Fungus</b>, in a mixed sample" in client.get(f"{job_path}/proteins/1").text
    assert client.get(f"{job_path}/compare?record=1&record=2").is_success
    scan = client.post(f"{job_path}/proteins/2/scan", data={"variants": "F2A"})
    status = client.get(f"/api/v1{scan.headers['location']}").json()
    assert status["provenance"]["organism"] == "gram-negative"
