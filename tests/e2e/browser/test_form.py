import pytest
from playwright.sync_api import expect

from tests.support.browser_actions import click_predict, get_visible_ids, submit_form
from tests.support.example_proteins import GLUCANASE, INTERLEUKIN, format_fasta

DNA_FASTA = "\n>gene </textarea><b>\n" + "ACGT" * 30


def delete_job(page):
    page.get_by_text("Delete this job").click()
    page.get_by_role("button", name="Delete for good").click()


@pytest.mark.parametrize("javascript_enabled", [True, False])
def test_invalid_input_shows_field_error_and_keeps_values(page_factory, javascript_enabled):
    page = page_factory(java_script_enabled=javascript_enabled)
    page.goto("/")
    page.get_by_label("Protein sequences").fill(DNA_FASTA)
    page.get_by_label("Organism").select_option("plant")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#fasta + .error")).to_contain_text("looks like DNA")
    expect(page.locator("#fasta")).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#fasta")).to_have_value(DNA_FASTA)
    expect(page.get_by_label("Organism")).to_have_value("plant")

    if not javascript_enabled:
        page.get_by_text("Translate DNA or RNA").click()
    page.get_by_label("Protein sequences").fill(">gene\nATG" + "GCTAAATGAGAT" * 10)
    page.locator("[name=translate]").select_option("cds")
    page.get_by_label("Genetic code").select_option("4")
    click_predict(page)
    expect(page.locator(".sequence")).to_contain_text("MAKWDAKWD")


def test_submit_filter_and_delete_work_without_javascript(page_factory):
    page = page_factory(java_script_enabled=False)
    page.goto("/")
    page.get_by_role("link", name="Fungus").click()
    click_predict(page)
    page.get_by_label("Search ids").fill("glucanase")
    page.get_by_role("button", name="Filter", exact=True).click()
    assert page.url.endswith("?search=glucanase#proteins")
    assert get_visible_ids(page) == ["P23776"]
    job_url = page.url
    delete_job(page)
    expect(page.get_by_role("heading", name="Job deleted")).to_be_visible()
    assert page.goto(job_url).status == 404
    expect(page.get_by_text("Job not found")).to_be_visible()


def test_form_submits_with_keyboard_only(page):
    page.goto("/")
    for key in "Tab", "Enter", "Tab":
        page.keyboard.press(key)
    page.keyboard.insert_text(INTERLEUKIN)
    for _ in range(21):
        page.keyboard.press("Tab")
        if page.locator("button.primary:focus").count():
            break
    page.keyboard.press("Enter")
    expect(page.locator(".headline")).to_be_visible()


def test_dropped_file_replaces_example_and_persists_after_error(page):
    page.goto("/?example=plant")
    data_transfer = page.evaluate_handle(
        """(fasta) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([fasta], "input.fa"));
          return transfer;
        }""",
        format_fasta({"a": INTERLEUKIN, "b": GLUCANASE}),
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": data_transfer})
    expect(page.locator("#fasta")).to_have_value("")
    expect(page.get_by_label("Organism")).to_have_value("auto")

    page.get_by_text("Add other predictors").click()
    page.get_by_label("Tool").first.select_option("table")
    upload = {"name": "tool.csv", "mimeType": "text/csv", "buffer": b"id,location\nz,nucleus\n"}
    page.get_by_label("Its result file").first.set_input_files(upload)
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#error-with_file")).to_be_focused()

    upload["buffer"] = b"id,location\na,nucleus\nb,extracellular\n"
    page.get_by_label("Its result file").first.set_input_files(upload)
    click_predict(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("input.fa")
    expect(page.locator(".notice", has_text="default rule")).to_be_visible()
    page.get_by_role("link", name="a", exact=True).click()
    expect(page.locator(".grid tr", has_text="table")).to_be_visible()


def test_recent_jobs_are_per_browser_and_exclude_deleted_jobs(page, page_factory):
    submit_form(page, format_fasta({"<b>x</b>": INTERLEUKIN}))
    job_url = page.url
    page.goto("/")
    expect(page.get_by_text("Jobs are deleted after 30 days")).to_be_visible()
    expect(page.locator("#recent-jobs small")).to_contain_text("Fungus · 1 record")
    page.locator("#recent-jobs").get_by_role("link", name="<b>x</b>").click()
    assert page.url == job_url
    expect(page.get_by_text("Kept until")).to_be_visible()

    other_page = page_factory()
    other_page.goto("/")
    expect(other_page.locator("#recent-jobs")).to_have_attribute("hidden", "")

    delete_job(page)
    page.get_by_role("main").get_by_role("link", name="New prediction").click()
    expect(page.locator("#fasta")).to_be_visible()
    expect(page.locator("#recent-jobs")).to_have_attribute("hidden", "")


def test_remote_element_receives_sequences_only_if_selected(page, ebi_server):
    submission_count = len(ebi_server.submissions)
    submit_form(page, INTERLEUKIN)
    assert len(ebi_server.submissions) == submission_count

    page.goto("/")
    page.get_by_label("Protein sequences").fill(INTERLEUKIN)
    page.get_by_text("Add other predictors").click()
    page.get_by_label("Sends your sequences to 127.0.0.1").check()
    page.get_by_label("crashing").check()
    click_predict(page)
    assert len(ebi_server.submissions) == submission_count + 1
    expect(page.get_by_text("crashing failed, so this result lacks")).to_be_visible()
    expect(page.locator(".grid tr", has_text="crashing")).to_contain_text("failed")
    page.get_by_role("link", name="Output of phobius").click()
    expect(page.locator("pre")).to_be_visible()


def test_recent_jobs_keep_every_entry_and_forgetting_is_reversible(page):
    page.goto("/")
    page.evaluate(
        """async () => {
          const { addRecentJob } = await import("/static/recent_jobs.js");
          for (let index = 0; index < 14; index++) {
            const created = "2027-01-01";
            addRecentJob({ url: `/jobs/${index}`, name: `job ${index}`, state: "done", created });
          }
        }"""
    )
    page.reload()
    links = page.locator("#recent-jobs a")
    page.get_by_role("button", name="Show all 14").click()
    page.get_by_role("button", name="Forget them").click()
    expect(links).to_have_count(0)
    page.get_by_role("button", name="Undo forgetting").click()
    expect(links).to_have_count(14)


def test_form_resets_choices_that_no_longer_apply(page):
    page.goto("/?example=gram-negative")
    page.get_by_label("Protein sequences").fill("")
    expect(page.get_by_label("Organism")).to_have_value("auto")

    page.get_by_text("Advanced choices").click()
    page.locator("[name=method]").select_option("psi")
    page.locator("[name=mode]").select_option("fast")
    expect(page.locator("[name=method]")).to_have_value("")
    expect(page.locator("option[value=psi]")).to_have_attribute("disabled", "")

    page.get_by_text("Add other predictors").click()
    file_input = page.get_by_label("Its result file").first
    file_input.set_input_files({"name": "tool.csv", "mimeType": "text/csv", "buffer": b"id"})
    page.get_by_role("button", name="Remove", exact=True).first.click()
    expect(file_input).to_have_value("")


def test_back_navigation_restores_neither_unapplied_filter_nor_deleted_job(page):
    submit_form(page, format_fasta({"a": INTERLEUKIN, "b": GLUCANASE}))
    page.get_by_label("Search ids").fill("b")
    page.get_by_role("button", name="Filter", exact=True).click()
    page.wait_for_url("**/*search=b*")
    page.go_back()
    expect(page.get_by_label("Search ids")).to_have_value("")
    delete_job(page)
    page.wait_for_load_state()
    page.go_back()
    page.go_back()
    page.goto("/")
    expect(page.locator("#recent-jobs")).to_have_attribute("hidden", "")


def test_progress_poll_keeps_existing_nodes(page):
    page.goto("/")
    page.get_by_label("Protein sequences").fill(INTERLEUKIN)
    page.get_by_text("Add other predictors").click()
    page.get_by_label("hanging").check()
    page.get_by_role("button", name="Predict").click()
    link = page.get_by_role("link", name="Output of motifs").element_handle()
    for _ in range(2):
        with page.expect_response("**/progress"):
            pass
    assert link.evaluate("(node) => node.isConnected")
    page.get_by_role("button", name="Cancel the job").click()
