"""A biologist's typical tasks, from the form to the result."""

import gzip
import io

from Bio import SeqIO
from playwright.sync_api import expect

from tests.support.browser_actions import (
    click_predict,
    download_text,
    get_visible_ids,
    parse_tsv,
    submit_form,
)
from tests.support.cli import run_cli
from tests.support.example_proteins import (
    CITRATE_SYNTHASE,
    EDGE_CASE_PROTEINS,
    EXAMPLES,
    GLUCANASE,
    INTERLEUKIN,
    KAR2,
    MALATE_SYNTHASE,
    format_fasta,
)

ER_RETENTION_SUFFIX = "GSHDEL"


def submit_fungal_file(page, fasta_path):
    page.goto("/")
    page.get_by_label("Or a FASTA file").set_input_files(fasta_path)
    page.get_by_label("Organism").select_option(label="Fungus")
    click_predict(page)


def test_tag_advice_avoids_terminal_signals(page):
    submit_form(page, INTERLEUKIN, "Animal")
    expect(page.locator(".headline")).to_have_text("Extracellular soluble")
    expect(page.locator(".tag-advice")).to_contain_text("Tag the C-terminus.")
    expect(page.locator(".tag-advice")).to_contain_text("Signal peptide at 1")
    svg_text = download_text(page, page.get_by_role("link", name="Download SVG of track"))
    assert "Signal peptide, cut after" in svg_text

    submit_form(page, MALATE_SYNTHASE)
    expect(page.locator(".tag-advice")).to_contain_text("Tag the N-terminus.")
    expect(page.locator(".tag-advice")).to_contain_text("PTS1")

    submit_form(page, GLUCANASE + ER_RETENTION_SUFFIX)
    expect(page.locator(".tag-advice")).to_contain_text("Tag neither end.")


def test_secreted_preset_lists_soluble_proteins_and_downloads_mature_sequences(page, tmp_path):
    # Each variant of the secreted glucanase has one feature that must exclude it.
    negative_controls = {
        "er-retained": GLUCANASE + ER_RETENTION_SUFFIX,
        "gpi-anchored": GLUCANASE[:300] + EXAMPLES["P08174"][-70:],
        "transmembrane": GLUCANASE[:300] + EXAMPLES["P01730"][-80:],
    }
    fasta_path = tmp_path / "fungus.fasta.gz"
    fasta_path.write_bytes(gzip.compress(format_fasta(EXAMPLES | negative_controls).encode()))
    submit_fungal_file(page, fasta_path)
    rows = parse_tsv(download_text(page, page.get_by_role("link", name="TSV of all")))

    page.get_by_role("link", name="Secretome").click()
    expect(page.locator(".active")).to_contain_text("Secretome")
    mature_fasta = download_text(
        page, page.get_by_role("link", name="Mature FASTA of the filtered")
    )

    expected_sequences = {
        row["id"]: EXAMPLES[row["id"]][int(row["cleavage_site"] or 0) :]
        for row in rows
        if "extracellular" in row["locations"]
        and (row["signal"], row["membrane_type"]) == ("SP", "soluble")
        and not {"gpi_anchor", "er_retention"} & set(row["motifs"].split("|"))
    }
    assert get_visible_ids(page) == list(expected_sequences)
    mature_records = SeqIO.parse(io.StringIO(mature_fasta), "fasta")
    assert {record.id: record.seq for record in mature_records} == expected_sequences
    assert 10 < len(GLUCANASE) - len(expected_sequences["P23776"]) < 45
    assert not expected_sequences.keys() & {*negative_controls, "P16474", "P01730"}


def test_comparison_of_isoforms_shows_different_locations(page):
    isoforms = {"long": CITRATE_SYNTHASE, "short": "M" + CITRATE_SYNTHASE[45:]}
    submit_form(page, format_fasta(isoforms))
    page.get_by_role("link", name="Compare side by side").click()
    expect(page.locator(".headline")).to_contain_text("different")
    columns = page.locator(".comparison-grid article")
    expect(columns.first).to_contain_text("It has a mitochondrial transit")
    expect(columns.last).to_contain_text("missing")
    expect(columns.last).to_contain_text("No signal peptide, transit")
    expect(page.locator("svg.cell")).to_have_count(2)


def test_comparison_rescores_full_length_if_mutation_is_in_omitted_range(page):
    wild_type = KAR2 + KAR2[42:]
    mutant = wild_type[:799] + "W" + wild_type[800:]
    sequences = {"wild-type": wild_type, "other": CITRATE_SYNTHASE, "mutant": mutant}
    submit_form(page, format_fasta(sequences))
    page.get_by_role("link", name="wild-type").click()
    expect(page.locator("svg.track .omitted")).to_have_count(1)
    page.go_back()

    # The selection persists when a search hides the selected row.
    page.get_by_label("Compare wild-type").check()
    page.get_by_label("Search ids").fill("mutant")
    page.keyboard.press("Enter")
    expect(page.locator(".proteins tbody tr")).to_have_count(1)
    page.wait_for_load_state()
    page.get_by_label("Compare mutant").check()
    page.get_by_role("button", name="Compare ticked").click()

    expect(page.get_by_text("read them whole")).to_be_visible()
    expect(page.locator("svg.track .omitted")).to_have_count(0)
    expect(page.locator(".comparison-grid")).to_contain_text(f"{wild_type[799]}800W")
    expect(page.locator(".headline")).to_contain_text("the same place")


def test_downloaded_table_equals_cli_output(page, tmp_path):
    fasta_path, cli_output_path = tmp_path / "proteins.fasta", tmp_path / "cli.tsv"
    fasta_path.write_text(format_fasta(EDGE_CASE_PROTEINS))
    submit_fungal_file(page, fasta_path)
    with page.expect_download() as download_info:
        page.get_by_role("link", name="TSV of all").click()
    downloaded_table = download_info.value.path().read_bytes()

    result = run_cli("predict", fasta_path, "--organism", "fungus", "--output", cli_output_path)
    assert result.exit_code == 0, result.stderr
    assert len(parse_tsv(downloaded_table.decode())) == 3
    assert downloaded_table == cli_output_path.read_bytes()
