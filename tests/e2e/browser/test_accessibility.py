import pytest

from tests.support.browser_actions import run_job, start_job
from tests.support.example_proteins import EXAMPLES, format_fasta

SCREEN_OPTIONS = {
    "desktop-light": {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light"},
    "phone-dark": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"},
}
EXPAND_DETAILS_SCRIPT = (
    "for (const details of document.querySelectorAll('details')) details.open = true"
)
FIND_VIOLATIONS_SCRIPT = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  const root = document.documentElement;
  const overflow = root.scrollWidth > root.clientWidth ? ["horizontal overflow"] : [];
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)
    .concat(overflow);
}"""


@pytest.fixture(scope="module")
def page_paths(web_server):
    """The path of one page of each kind, by name."""
    sequences = dict(list(EXAMPLES.items())[:5]) | {"long" * 40: EXAMPLES["P16474"], "tiny": "MK"}
    job_path = run_job(web_server, format_fasta(sequences), elements=["crashing", "phobius"])
    single_protein_path = run_job(web_server, EXAMPLES["P01730"])
    web_server.page_client.post(f"{job_path}/rerun", data={"null": "random"})
    scan_path = web_server.page_client.post(
        f"{single_protein_path}/proteins/1/scan", data={"variants": "N2_L12del"}
    ).headers["location"]
    web_server.wait_for_job(scan_path.removeprefix("/jobs/"))
    running_job_path = start_job(web_server, format_fasta(sequences), elements="hanging")
    yield {
        "form": "/?example=fungus",
        "status": running_job_path,
        "results": job_path,
        "empty results": f"{job_path}?search=zzz",
        "protein": f"{job_path}/proteins/6",
        "single protein": single_protein_path,
        "comparison": f"{job_path}/compare?record=1&record=6",
        "scan": scan_path,
        "sets": f"{job_path}/sets?job={scan_path}",
        "element": f"{job_path}/elements/phobius",
        "delete": f"{job_path}/delete",
        "error": "/jobs/none",
    }
    web_server.page_client.post(f"{running_job_path}/cancel")


@pytest.mark.parametrize("screen", SCREEN_OPTIONS)
def test_pages_have_no_serious_violation_or_overflow(
    page_factory, web_server, page_paths, axe_script, screen
):
    page = page_factory(**SCREEN_OPTIONS[screen])

    def find_violations():
        page.evaluate(EXPAND_DETAILS_SCRIPT)
        page.evaluate(axe_script)
        return page.evaluate(FIND_VIOLATIONS_SCRIPT)

    violations_by_page = {}
    for name, path in page_paths.items():
        page.goto(path)
        violations_by_page[name] = find_violations()
    page.goto("/")
    page.get_by_role("button", name="Predict").click()
    page.locator(".error:visible").wait_for()
    violations_by_page["form with an error"] = find_violations()
    page.goto("about:blank")
    report = web_server.client.get(f"{page_paths['results']}/results.html?record=6&record=7")
    page.set_content(report.raise_for_status().text)
    violations_by_page["standalone report"] = find_violations()
    assert violations_by_page == {name: [] for name in violations_by_page}

    # Positive control: axe reports an input without a label.
    page.set_content("<input>")
    assert any(violation.startswith("label") for violation in find_violations())
