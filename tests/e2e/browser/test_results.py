from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.browser_actions import (
    download_text,
    get_visible_ids,
    parse_tsv,
    run_job,
    start_job,
)
from tests.support.example_proteins import EDGE_CASE_PROTEINS, FRAGMENTS, INTERLEUKIN, format_fasta


@pytest.fixture(scope="module")
def job_path(web_server):
    return run_job(web_server, format_fasta(EDGE_CASE_PROTEINS | FRAGMENTS))


@pytest.fixture(scope="module")
def rows(web_server, job_path):
    return parse_tsv(web_server.client.get(f"{job_path}/results.tsv").text)


def get_unescaped_ids(rows):
    """Return the ids of TSV rows without the `'` that prevents formula evaluation."""
    return [row["id"].removeprefix("'") for row in rows]


def test_url_preserves_sort_order_and_page(page, job_path, rows):
    page.goto(job_path)
    page.locator(".proteins").get_by_role("link", name="Nucleus").click()
    page.get_by_role("link", name="Next").click()
    assert page.url.endswith("?sort=nucleus&descending=true&page=2#proteins")
    sorted_rows = sorted(rows, key=lambda row: -float(row["nucleus"] or -1))
    assert get_visible_ids(page) == get_unescaped_ids(sorted_rows[50:])
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Nucleus")

    table_url = page.url
    page.locator(".proteins tbody th a").first.click()
    page.locator(".breadcrumbs a").first.click()
    assert page.url == table_url


def test_threshold_filters_table_and_download(page, job_path, rows):
    page.goto(job_path)
    page.get_by_text("More filters").click()
    page.get_by_role("combobox", name="Compartment").select_option("extracellular")
    page.get_by_label("Score at least").fill("0.2")
    page.get_by_label("p at most").fill("0.1")
    page.get_by_role("button", name="Apply filters").click()
    expected_rows = [
        row
        for row in rows
        if float(row["extracellular"] or 0) >= 0.2 and float(row["extracellular_p"]) <= 0.1
    ]
    assert 0 < len(expected_rows) < 50
    assert get_visible_ids(page) == get_unescaped_ids(expected_rows)
    download_link = page.get_by_role("link", name="TSV of the filtered")
    assert parse_tsv(download_text(page, download_link)) == expected_rows


def test_distribution_bar_links_to_counted_proteins(page, job_path, rows):
    page.goto(job_path)
    expected_ids = get_unescaped_ids(row for row in rows if "extracellular" in row["locations"])
    bar = page.locator("svg.distribution a", has_text="Extracellular")
    expect(bar).to_contain_text(f"({len(expected_ids)})")
    bar.click()
    expect(page.locator(".active")).to_contain_text("Called Extracellular")
    assert get_visible_ids(page) == expected_ids


def test_distribution_labels_fit_inside_chart(page, job_path):
    page.goto(job_path)
    chart = page.locator("svg.distribution")
    label_lefts = [label.bounding_box()["x"] for label in chart.locator(".name").all()]
    assert min(label_lefts) >= chart.bounding_box()["x"]


def test_phone_shows_call_names_headings_and_legible_labels(page_factory, web_server, job_path):
    page = page_factory(viewport={"width": 360, "height": 640})
    page.goto(run_job(web_server, format_fasta(dict(list(FRAGMENTS.items())[:6])), mode="fast"))
    expect(page.locator(".call").first).to_be_in_viewport(ratio=1)

    page.goto(f"{job_path}#proteins")
    page.locator(".proteins tbody tr").nth(30).locator("td").last.scroll_into_view_if_needed()
    expect(page.locator(".proteins tbody th").nth(30)).to_be_in_viewport(ratio=0.9)
    page.locator(".scroll:has(.proteins)").evaluate("(node) => node.scrollIntoView()")
    expect(page.locator(".proteins thead th").last).to_be_in_viewport()

    page.goto(f"{job_path}/proteins/1")
    labels = page.locator("svg.cell text:visible, .cell-legend li").all()
    assert len(labels) > 18
    assert min(label.bounding_box()["height"] for label in labels) >= 12


def test_standalone_report_searches_table_and_downloads_svg(page, web_server, job_path):
    report = web_server.client.get(f"{job_path}/results.html?record=1&record=2")
    page.set_content(report.raise_for_status().text)
    page.get_by_label("Search ids").fill("=1")
    expect(page.locator(".proteins tbody tr:visible th")).to_have_text(["=1+1"])
    svg_text = download_text(page, page.get_by_role("button", name="Download SVG of track").first)
    assert ElementTree.fromstring(svg_text).get("class") == "figure track"


def test_rerun_button_changes_one_option(page, web_server):
    source_job_path = run_job(web_server, INTERLEUKIN)
    page.goto(source_job_path)
    page.get_by_role("button", name="random sequences").click()
    expect(page.locator("#methods-paragraph")).to_contain_text("random sequences")
    page.get_by_role("button", name="Plant").click()
    expect(page.get_by_text("Organism: Plant")).to_be_visible()
    expect(page.locator("#methods-paragraph")).to_contain_text("random sequences")
    expect(page.locator("svg.cell")).to_contain_text("Plastid")
    page.goto(source_job_path)
    expect(page.locator("svg.cell")).not_to_contain_text("Plastid")


def test_running_job_shows_element_progress_and_can_be_cancelled(page, web_server):
    page.goto(start_job(web_server, format_fasta(EDGE_CASE_PROTEINS), elements="hanging"))
    expect(page.locator(".elements tr", has_text="composition")).to_contain_text("done")
    expect(page.locator(".elements tr", has_text="hanging")).to_contain_text("0 of 2")
    page.get_by_role("link", name="Output of composition").click()
    expect(page.locator(".proteins tbody th").first).to_have_text("=1+1")
    page.go_back()
    page.get_by_role("button", name="Cancel the job").click()
    expect(page.get_by_role("heading", name="Cancelled")).to_be_visible()
