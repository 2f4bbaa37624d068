"""Scans and set comparisons of jobs, for both the API and the pages."""

import io
from collections.abc import Sequence

from polyloc.analysis.enrichment import Comparison, ProteinSet, compare_gene_list, compare_sets
from polyloc.analysis.scan_input import format_scan_fasta
from polyloc.analysis.variant_effects import NOT_A_SCAN_MESSAGE, Scan, build_scan, is_scan_variant
from polyloc.app.common.limits import MAX_GENE_LIST_BYTES, MAX_SCAN_VARIANT_COUNT
from polyloc.errors import InputError
from polyloc.filtering.id_list import read_id_list
from polyloc.jobs.results.reader import ResultReader
from polyloc.jobs.submission import Submission
from polyloc.prediction import Options
from polyloc.proteins.protein import Protein


def create_scan_submission(
    wild_type: Protein,
    options: Options,
    variant_names: Sequence[str] | None,
    window: int | None = None,
    residues: str | None = None,
    name: str = "",
) -> Submission:
    """Return the request for a job whose records are `wild_type` and its variants."""
    fasta = format_scan_fasta(wild_type, variant_names, window, residues, MAX_SCAN_VARIANT_COUNT)
    name = name or f"Scan of {wild_type.id}"
    return Submission(io.BytesIO(fasta), options=options, name=name, element_names=[])


def read_scan(results: ResultReader) -> Scan:
    """Raises `InputError` unless the job is a scan with a scored wild type."""
    is_scan_size = 2 <= results.summary.records <= 1 + MAX_SCAN_VARIANT_COUNT
    if not (is_scan_size and is_scan_variant(results.get_predictions([2])[0].protein)):
        raise InputError(NOT_A_SCAN_MESSAGE)
    return build_scan(results.provenance, results.iter_predictions(), results.warnings)


def compare_results(job_results: Sequence[ResultReader]) -> Comparison:
    """Test each job's compartment shares against those of the other jobs."""
    return compare_sets(
        [
            ProteinSet(job.job_name, job.provenance, job.summary.scored, job.summary.calls)
            for job in job_results
        ]
    )


def compare_genes_with_results(gene_list: bytes, results: ResultReader) -> Comparison:
    """Test the proteins that the text `gene_list` names against the job's other proteins."""
    genes = read_id_list(io.BytesIO(gene_list), MAX_GENE_LIST_BYTES)
    return compare_gene_list(genes, results.provenance, results.iter_calls())
