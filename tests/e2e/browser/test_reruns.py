from playwright.sync_api import expect

from tests.support.browser_actions import run_job
from tests.support.example_proteins import INTERLEUKIN


def test_repeated_click_on_rerun_button_creates_one_job(page, web_server):
    job_path = run_job(web_server, INTERLEUKIN, mode="fast")
    page.goto(job_path)
    status_codes = []

    def forward_and_stay_on_page(route):
        """Send the request to the server, but do not navigate, as with a slow response."""
        status_codes.append(route.fetch(max_redirects=0).status)
        route.fulfill(status=204)

    page.route("**/rerun", forward_and_stay_on_page)
    for _ in range(2):
        with page.expect_response("**/rerun"):
            page.get_by_role("button", name="Plant").click()
    assert status_codes == [303, 303]
    assert len(web_server.client.get(f"{job_path}/reruns").json()) == 1


def test_delete_page_removes_reruns_that_are_not_kept(page, web_server):
    job_paths = [run_job(web_server, INTERLEUKIN, mode="fast")]
    page.goto(job_paths[0])
    for organism in "Plant", "Animal":
        page.get_by_role("button", name=organism).click()
        expect(page.get_by_text(f"Organism: {organism}")).to_be_visible()
        # The status page names the organism too, and reloads itself when the job ends.
        expect(page.get_by_role("heading", name="Methods")).to_be_visible()
        page.wait_for_load_state()
        job_paths.append(page.url.removeprefix(web_server.url))
    other_user_rerun = web_server.client.post(f"{job_paths[0]}/rerun", json={"null": "random"})
    job_paths.append(f"/jobs/{other_user_rerun.json()['id']}")

    page.goto(f"{job_paths[0]}/sets")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    expect(page.get_by_role("checkbox", name="Plant")).to_have_attribute(
        "value", job_paths[1].removeprefix("/jobs/")
    )

    page.goto(job_paths[0])
    page.get_by_role("link", name="Delete this job").click()
    reruns = page.locator(".reruns li")
    expect(reruns).to_contain_text(["Plant", "Animal", "random sequences"])
    expect(reruns.get_by_role("link")).to_have_count(2)
    reruns.filter(has_text="Animal").get_by_label("Keep").check()
    page.get_by_role("button", name="Delete for good").click()

    expect(page.get_by_text("2 reruns were deleted with it")).to_be_visible()
    expect(page.get_by_text("still on this server, in the 1 rerun")).to_be_visible()
    expect(reruns.get_by_role("link")).to_have_attribute("href", job_paths[2])
    assert [web_server.client.get(path).status_code for path in job_paths] == [404, 404, 200, 404]
    page.goto("/")
    expect(page.locator("#recent-jobs a")).to_have_attribute("href", job_paths[2])
