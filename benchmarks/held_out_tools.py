"""Aligns other tools' held-out predictions, which a model does not store, with its stored rows."""

from pathlib import Path

import numpy as np

from polyloc.cli.options import create_stage_cache
from polyloc.core.arrays import Float64Array
from polyloc.integration.fitted_merge import MERGED_METHOD, FittedMerge, find_complete_rows
from polyloc.model.loader import DomainModel
from polyloc.training.data.eukaryotic import load_swissprot
from polyloc.training.data.prokaryotic import load_deeplocpro_benchmark
from polyloc.training.data.psortb_run import run_psortb
from polyloc.training.data.records import LabeledProtein, compute_stored_order
from polyloc.training.data.tool_predictions import load_deeploc_opinions, load_deeplocpro_opinions
from polyloc.training.workflows.external_merge import build_location_block


def index_proteins(domain: DomainModel, data_directory: Path) -> dict[int, LabeledProtein]:
    """Return the Swiss-Prot set or DeepLocPro's benchmark, by row of the stored opinions."""
    rows = np.arange(len(domain.held_out_arrays["labels"]))
    if domain.name == "eukaryote":
        proteins = load_swissprot(data_directory)
    else:
        proteins = load_deeplocpro_benchmark(data_directory)
        merge = require_merge(domain, "standard")
        rows = rows[find_complete_rows([merge.held_out_blocks["deeplocpro"]], len(rows))]
    order = compute_stored_order([protein.sequence for protein in proteins])
    return {row: proteins[index] for row, index in zip(rows.tolist(), order, strict=True)}


def require_merge(domain: DomainModel, mode: str) -> FittedMerge:
    if merge := domain.get_merge(mode, MERGED_METHOD):
        return merge
    raise SystemExit(f"The model has no fitted merge for {domain.name} in the mode {mode}.")


def load_location_blocks(domain: DomainModel, data_directory: Path) -> dict[str, Float64Array]:
    """Return the location tools' real predictions. PSORTb runs unless training has cached it."""
    protein_by_row = index_proteins(domain, data_directory)
    if domain.name == "eukaryote":
        opinions = {"deeploc": load_deeploc_opinions(data_directory, [*protein_by_row.values()])}
    else:
        benchmark = load_deeplocpro_benchmark(data_directory)
        opinions = {
            "deeplocpro": load_deeplocpro_opinions(data_directory),
            "psortb": run_psortb(benchmark, create_stage_cache(None, None)),
        }
    proteins = list(map(protein_by_row.get, range(len(domain.held_out_arrays["labels"]))))
    return {
        tool: build_location_block(
            tool,
            (opinion_by_sequence[protein.sequence] if protein else None for protein in proteins),
            domain.entry.compartments,
        )
        for tool, opinion_by_sequence in opinions.items()
    }
