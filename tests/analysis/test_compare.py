import json
import math
import random
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import pytest

import polyloc
from polyloc.analysis.enrichment import ProteinSet, compare_sets
from polyloc.filtering.id_list import read_id_list
from tests.support.cli import run_cli
from tests.support.predictions import (
    export_predictions,
    make_prediction,
    make_provenance,
    make_skipped_prediction,
)
from tests.support.random_fasta import make_random_fasta


def make_result(organism="fungus", **counts):
    calls = [name for name, count in counts.items() for _ in range(count)]
    predictions = [
        make_prediction(f"p{number}", number, locations=(name,), header=f"p{number} GN=G{number}")
        for number, name in enumerate(calls, start=1)
    ]
    skipped_prediction = make_skipped_prediction("short", len(calls) + 1)
    return polyloc.Result(make_provenance(organism), [*predictions, skipped_prediction])


def find_row(comparison, set_name, compartment):
    rows = comparison.rows
    return next(
        (row for row in rows if (row.set, row.compartment) == (set_name, compartment)), None
    )


def compute_fisher_p_value(count, total, other_count, other_total):
    called_count = count + other_count
    weights = [
        math.comb(total, k) * math.comb(other_total, called_count - k)
        for k in range(called_count + 1)
    ]
    return sum(weight for weight in weights if weight <= weights[count]) / sum(weights)


def test_compare_sets_matches_exact_hypergeometric_test_and_benjamini_hochberg():
    generator, provenance = random.Random(0), make_provenance("plant")
    protein_sets = [
        ProteinSet(
            name,
            provenance,
            total,
            {x: generator.randint(0, total) for x in provenance.compartments},
        )
        for name, total in (("a", 17), ("b", 40), ("c", 29))
    ]
    rows = compare_sets(protein_sets).rows
    assert len(rows) == 30
    for row in rows:
        assert row.total + row.reference_total == 86
        counts = row.count, row.total, row.reference_count, row.reference_total
        assert row.p_value == pytest.approx(compute_fisher_p_value(*counts), rel=1e-3)
        p_values = enumerate(sorted(other.p_value for other in rows), start=1)
        expected = min(p * len(rows) / rank for rank, p in p_values if p >= row.p_value)
        assert row.q_value == pytest.approx(expected, rel=1e-3)


def test_compare_excludes_organisms_without_compartment():
    comparison = polyloc.compare(
        {"<yeast>": make_result(nucleus=5), "cress": make_result("plant", plastid=4, nucleus=1)}
    )
    assert find_row(comparison, "<yeast>", "plastid") is None
    row = find_row(comparison, "cress", "plastid")
    assert (row.share, row.reference_total, row.p_value) == (0.8, 0, None)
    assert find_row(comparison, "cress", "nucleus").fold_enrichment == 0.2
    plot_text = "".join(ElementTree.fromstring(comparison.to_svg()).itertext())
    assert "<yeast> (5 proteins)" in plot_text
    assert "not in this organism" in plot_text


def test_compare_warns_of_different_modes_and_numbers_unnamed_results():
    result = make_result(nucleus=2)
    other = replace(result, provenance=replace(result.provenance, mode="fast"))
    comparison = polyloc.compare([result, other])
    assert repr(comparison) == "<Comparison: result (1), result (2)>"
    assert "differ in mode (default, fast)" in comparison._repr_html_()


def test_compare_tests_gene_list_against_rest_of_background():
    genes = ["p1", "G1", "g2", "G3", "G3", "short", "unknown"]
    comparison = polyloc.compare(make_result(nucleus=4, cytoplasm=16), genes)
    row = find_row(comparison, "list", "nucleus")
    assert (row.count, row.total, row.reference_count, row.reference_total) == (3, 3, 1, 17)
    assert row.p_value == pytest.approx(4 / math.comb(20, 3), rel=1e-3)
    assert comparison.unmatched_genes == ("short", "unknown")
    assert comparison.to_dataframe().shape == (9, 11)


@pytest.mark.parametrize(
    ("result_count", "genes", "message"),
    [
        (1, None, "two or more results"),
        (51, None, "limit of 50"),
        (2, ["p1"], "exactly one"),
        (1, [], "is empty"),
        (1, ["x"], "None of the names"),
        (1, ["p1", "p2"], "names every scored protein"),
    ],
)
def test_compare_rejects_invalid_input(result_count, genes, message):
    with pytest.raises(polyloc.InputError, match=message):
        polyloc.compare([make_result(nucleus=2)] * result_count, genes)


@pytest.mark.parametrize(
    "content",
    [
        b"INS\nALB\nins\n",
        b"# up\nINS, ALB",
        b"INS\t1.5\tsome text\nALB\t2\tmore\n",
        b'\xef\xbb\xbf"Gene name","logFC"\r\n"INS",1.5\r\n"ALB",2\r\n',
        b'"","logFC"\n"INS",1.5\n"ALB",2\n',
        b"INS,1.5\nALB,-2e-3\n",
        b">INS Insulin\nMALWMRLL\n>ALB Albumin\nMKWVTF\n",
        "gene\nINS\nALB\n".encode("utf-16"),
    ],
)
def test_read_id_list_accepts_lists_and_tables(content):
    assert read_id_list(BytesIO(content)) == ["INS", "ALB"]


def test_read_id_list_keeps_first_gene_that_resembles_header():
    assert read_id_list(BytesIO(b"IDS\nINS\n")) == ["IDS", "INS"]


def test_compare_command_leaves_no_file_on_error(tmp_path):
    path = tmp_path / "a.json"
    path.write_bytes(export_predictions("json", make_result(nucleus=2)))
    arguments = "-o", tmp_path / "out.tsv", "--plot", tmp_path / "plot.svg"
    outcome = run_cli("compare", path, tmp_path / "missing.json", *arguments)
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (2, [path])
    assert "missing.json" in outcome.stderr
    assert "would replace the input" in run_cli("compare", path, path, "-o", path).stderr


def test_interfaces_give_same_comparison(default_deployment, tmp_path):
    client, job_ids, paths = default_deployment.client, [], []
    for seed, name in enumerate("ab"):
        fasta = make_random_fasta(6, seed)
        job_ids.append(
            default_deployment.submit_job(fasta, organism="fungus", mode="fast", name=name)
        )
        default_deployment.wait_for_job(job_ids[-1])
        paths.append(tmp_path / f"{name}.json")
        paths[-1].write_bytes(client.get(f"/jobs/{job_ids[-1]}/results.json").content)
    table = client.get("/comparison.tsv", params={"job": job_ids}).text
    assert table == run_cli("compare", *paths, "--plot", tmp_path / "plot.svg").stdout
    assert table.encode() == polyloc.compare(paths).export("tsv")
    plot = client.get("/comparison.svg", params={"job": job_ids}).content
    assert plot == (tmp_path / "plot.svg").read_bytes()

    genes_path = tmp_path / "genes.txt"
    genes_path.write_text(f"{polyloc.load(paths[0])[0].id}\nβ-unknown\n", encoding="utf-8")
    url = f"/jobs/{job_ids[0]}/enrichment.tsv"
    response = client.post(url, content=genes_path.read_bytes() + b"\n" * 20_000)
    assert response.text == run_cli("compare", paths[0], "--genes", genes_path).stdout
    assert "β-unknown" in json.loads(response.headers["Polyloc-Warnings"])[0]
    assert client.post(url, content=b"unknown").status_code == 422
    assert client.post(url, content=b"a\n" * 500_001).status_code == 413
    assert client.get("/comparison.tsv", params={"job": job_ids * 26}).status_code == 422
    assert client.get("/comparison.tsv", params={"job": [job_ids[0], "x"]}).status_code == 404
