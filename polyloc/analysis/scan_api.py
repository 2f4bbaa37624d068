"""`polyloc.scan`, which the command line also calls."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from polyloc.analysis.scan_input import format_scan_fasta, select_wild_type
from polyloc.analysis.variant_effects import Scan, build_scan
from polyloc.model.loader import load_model
from polyloc.pipeline.builder import build_pipeline
from polyloc.pipeline.executor import run_pipeline
from polyloc.pipeline.organism_detection import resolve_protein_organism
from polyloc.prediction import Options
from polyloc.proteins.organisms import AUTO
from polyloc.proteins.python_input import ProteinSource, load_proteins
from polyloc.proteins.reader import ProteinReader
from polyloc.settings import Settings


def scan(
    path_or_sequence: ProteinSource,
    organism: str = AUTO,
    *,
    variants: str | Sequence[str] | None = None,
    window: int | None = None,
    residues: str | None = None,
    mode: str | None = None,
    method: str | None = None,
    model: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Scan:
    """Return the change in each compartment's score for variants of one protein.

    `variants` names them, as in `["R495*", "K510E"]`. Without it, each stretch of `window`
    residues is deleted, and replaced by each of `residues` (default: alanine).
    """
    input_proteins, warnings = load_proteins(path_or_sequence)
    wild_type = select_wild_type(input_proteins)
    names = [variants] if isinstance(variants, str) else variants
    proteins = list(
        ProteinReader(io.BytesIO(format_scan_fasta(wild_type, names, window, residues)))
    )
    settings = Settings()
    loaded_model = load_model(Path(model) if model else None, settings)
    organism = resolve_protein_organism(loaded_model, Options(organism, mode), wild_type)
    options = Options(organism, mode, method)
    pipeline = build_pipeline(loaded_model, options, proteins)
    output = run_pipeline(pipeline, proteins, threads or settings.threads)
    return build_scan(pipeline.provenance, output.predictions, warnings)
