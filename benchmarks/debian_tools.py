"""Measure whether Debian's toppred, predictnls or proftmb adds accuracy to the `standard` scores.

    python -m benchmarks.debian_tools DATA TOOL [--model DIRECTORY] [--count 500]

The tool runs on a sample of the model's held-out proteins. Its calls are merged as those of a
signal or topology tool would be, and the merge is cross-validated on the sample.
"""

import argparse
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.held_out_tools import index_proteins
from polyloc.evaluation.metrics import compute_summary_metrics
from polyloc.integration.fitted_merge import (
    FEATURE_BLOCK,
    MERGED_METHOD,
)
from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.integration.thresholds import build_compartment_mask, call_compartments
from polyloc.model.loader import load_model
from polyloc.training.recipes.integrators.merge import MergeRecipe

MODE = "standard"
PROFILE_RESIDUES = "ARNDCQEGHILKMFPSTWYV"
PROFILE_TITLE = (
    "Last position-specific scoring matrix computed, weighted observed percentages rounded down, "
    "information per position, and relative weight of gapless real matches to pseudocounts"
)
MIN_BARREL_Z_VALUE = 4


def run_tool(directory: Path, *command: str) -> str:
    return subprocess.check_output(command, cwd=directory, text=True, stderr=subprocess.DEVNULL)


def run_toppred(sequence: str, directory: Path) -> bool:
    """Return whether toppred finds a certain transmembrane segment."""
    (directory / "input.fasta").write_text(f">query\n{sequence}\n")
    options = "-e", "-g", "none", "-t", "none", "-p", "0.99"
    return (
        re.search(r"\d Certain", run_tool(directory, "toppred", *options, "input.fasta"))
        is not None
    )


def run_predictnls(sequence: str, directory: Path) -> bool:
    (directory / "input.fasta").write_text(f">query\n{sequence}\n")
    run_tool(directory, "predictnls", "fileIn=input.fasta", "fileOut=out", "fileSummary=summary")
    return (directory / "summary").read_text().strip() == "1"


def run_proftmb(sequence: str, directory: Path) -> bool:
    """Return whether proftmb finds a barrel, from a profile of the sequence alone."""
    lines = ["", PROFILE_TITLE, "  ".join([" " * 9, *PROFILE_RESIDUES * 2])]
    for position, residue in enumerate(re.sub(f"[^{PROFILE_RESIDUES}]", "A", sequence), start=1):
        percentages = "".join(f"{100 * (name == residue):4}" for name in PROFILE_RESIDUES)
        lines.append(f"{position:5} {residue}  {'  0' * 20} {percentages}  0.00 0.00")
    (directory / "query.Q").write_text("\n".join(lines) + "\n\n")
    run_tool(directory, "proftmb", "@/usr/share/proftmb/options", "-q", "query.Q", "-w", "query")
    row = (directory / "proftmb_proftmb_tabular.txt").read_text().splitlines()[1]
    return float(row.split("\t")[2]) >= MIN_BARREL_Z_VALUE


RUNNER_BY_TOOL = {"toppred": run_toppred, "predictnls": run_predictnls, "proftmb": run_proftmb}
# The measure of the element `membrane` that a tool's call is compared with.
MEASURE_BY_TOOL = {"toppred": "helices", "proftmb": "strands"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tool", choices=RUNNER_BY_TOOL)
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    parser.add_argument("--count", type=int, default=500)
    arguments = parser.parse_args()
    domain = load_model(arguments.model).get_domain(
        "gram-negative" if arguments.tool == "proftmb" else "eukaryote"
    )
    # The stored order is that of a hash, so the first rows are a random sample.
    protein_by_row = index_proteins(domain, arguments.data)
    rows = np.array(
        [
            row
            for row, protein in protein_by_row.items()
            if protein.organism not in ("gram-positive", "archaea")
        ][: arguments.count]
    )
    with tempfile.TemporaryDirectory() as directory:
        run = RUNNER_BY_TOOL[arguments.tool]
        calls = np.array(
            [run(protein_by_row[row].sequence, Path(directory)) for row in rows], float
        )

    scorer = domain.get_scorer(MODE, MERGED_METHOD)
    sample = scorer.held_out.select_rows(rows)
    differences = calls[:, None].copy()
    if measure := MEASURE_BY_TOOL.get(arguments.tool):
        measures = domain.get_element_info("membrane").measures
        differences[:, 0] -= (
            sample.table.blocks["membrane"][:, measures.index(measure) - len(measures)] > 0
        )
    merge = MergeRecipe().fit_merge(replace(scorer, held_out=sample), {FEATURE_BLOCK: differences})
    builtin_scores = scorer.score_out_of_fold(sample)
    merged_scores = builtin_scores.copy()
    for fold in range(FOLD_COUNT):
        mask = sample.folds == fold
        blocks = {FEATURE_BLOCK: differences[mask]}
        merged_scores[mask] = merge.merge_scores(builtin_scores[mask], blocks, fold)

    print(
        f"{arguments.tool}: {len(rows):,} proteins, {calls.sum():.0f} positive, "
        f"{np.count_nonzero(differences)} where it differs from the built-in call"
    )
    thresholds = scorer.compute_thresholds(organism_specified=True)
    compartment_mask = build_compartment_mask(sample.table.organisms, scorer.compartments)
    for name, scores in ("built-in", builtin_scores), ("merged", merged_scores):
        locations = call_compartments(scores, thresholds, compartment_mask)
        micro_f1 = compute_summary_metrics(sample.labels, locations)["micro_f1"]
        loss = log_loss(sample.labels.ravel(), scores.ravel().clip(1e-4, 1 - 1e-4))
        print(f"{name}: micro F1 {micro_f1:.4f}, log loss {loss:.5f}")


if __name__ == "__main__":
    main()
