"""Runs Debian's PSORTb, whose predictions for the prokaryotic benchmark are not published."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from polyloc.elements.external.common.anonymization import (
    compute_anonymous_id,
    format_anonymous_fasta,
)
from polyloc.elements.opinion import Opinion
from polyloc.elements.parsers.registry import TOOLS
from polyloc.errors import InputError
from polyloc.training.data.prokaryotic import PSORTB_DIRECTORY
from polyloc.training.data.records import LabeledProtein
from polyloc.training.stage_cache import StageCache

_TOOL = TOOLS["psortb"]
_OUTPUT_FILE = "psortb.tsv"
_DATABASE_BY_ORGANISM = {
    "gram-negative": "gramneg",
    "gram-positive": "grampos",
    "archaea": "archaea",
}


def run_psortb(proteins: Sequence[LabeledProtein], stage_cache: StageCache) -> dict[str, Opinion]:
    """Return PSORTb's opinions by sequence. It takes 0.4 to 0.7 core-seconds per protein."""
    opinions: dict[str, Opinion] = {}
    for organism in sorted({protein.organism for protein in proteins}):
        sequences = [protein.sequence for protein in proteins if protein.organism == organism]
        directory = stage_cache.run_stage(
            "psortb", [organism, sequences], partial(_write_output, sequences, organism)
        )
        with (directory / _OUTPUT_FILE).open("rb") as file:
            opinion_by_id = {record.id: record.opinion for record in _TOOL.parse_file(file)}
        opinions |= {
            sequence: opinion_by_id[compute_anonymous_id(sequence)] for sequence in sequences
        }
    return opinions


def _write_output(sequences: Sequence[str], organism: str, directory: Path) -> None:
    if not all(map(shutil.which, ("psort", "makeblastdb", "blastall"))):
        raise InputError(
            "The commands `psort`, `makeblastdb` and `blastall` must be on PATH. "
            "Install Debian's psortb and ncbi-blast+-legacy packages."
        )
    with tempfile.TemporaryDirectory() as root, (directory / _OUTPUT_FILE).open("wb") as output:
        # The package lacks its BLAST indexes, so they are built in a copy of its configuration.
        shutil.copytree(PSORTB_DIRECTORY.parents[1], Path(root, "conf"))
        database = Path(root, "conf/analysis/sclblast", _DATABASE_BY_ORGANISM[organism], "sclblast")
        Path(root, "input.fasta").write_text(format_anonymous_fasta(sequences, "X"))
        subprocess.run(
            ["makeblastdb", "-dbtype", "prot", "-in", database], capture_output=True, check=True
        )
        group_flag = _TOOL.organism_arguments[organism]
        subprocess.run(
            ["psort", "--root", root, group_flag, "-o", "long", "input.fasta"],
            cwd=root,
            stdout=output,
            check=True,
        )
