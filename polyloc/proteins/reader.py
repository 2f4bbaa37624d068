"""The entry points for protein input: format detection, limits and per-record validation."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from polyloc.core.cpu_budget import check_cpu_budget
from polyloc.core.files import (
    LineLimit,
    NumberedLine,
    check_line_counts,
    open_seekable,
    read_numbered_lines,
)
from polyloc.core.record_file import RecordFile, encode_record
from polyloc.core.sampling import take_sample
from polyloc.errors import InputError
from polyloc.proteins.fasta import FASTA_REMEDY, HEADER_START, parse_fasta
from polyloc.proteins.flat_file import ENTRY_START, parse_flat_file
from polyloc.proteins.protein import Protein
from polyloc.proteins.records import (
    DEFAULT_MAX_LENGTH,
    RawRecord,
    compute_max_characters,
    create_text_record,
    parse_sequence,
)
from polyloc.proteins.residues import InvalidSequenceError
from polyloc.proteins.table import detect_table, parse_table
from polyloc.proteins.translation import Translation, compute_max_record_size, translate_records
from polyloc.proteins.wrapping import infer_input_style

MAX_HEADER_LENGTH = 100_000

_SAMPLE_LINE_COUNT = 200
_SAMPLE_RECORD_COUNT = 20
_UNSUPPORTED_FORMATS = {
    "a Clustal alignment": re.compile(r"CLUSTAL [OW2X(]|MUSCLE \(|CLUSTAL format|CLUSTAL multiple"),
    "a Stockholm alignment": re.compile(r"# STOCKHOLM"),
    "a NEXUS alignment": re.compile(r"#NEXUS", re.IGNORECASE),
    "an MSF alignment": re.compile(r"!!AA_MULTIPLE_ALIGNMENT|PileUp\s*$"),
    "a PHYLIP alignment": re.compile(r"\s*(?!10 +20\b)\d{1,6} +\d{1,6}\s*$"),
    "a BLAST report": re.compile(r"T?BLAST[PNX] \d"),
    "a PDB or mmCIF structure": re.compile(r"HEADER {4}|ATOM +\d+ |data_\w+$"),
    "JSON": re.compile(r'\s*(?:[\[{]\s*$|\[?\s*\{\s*"|\[\s*")'),
    "XML": re.compile(r"<\?xml"),
}


@dataclass(frozen=True)
class InputLimits:
    max_bytes: int | None = None
    """Applies after decompression."""
    max_records: int | None = None
    max_length: int = DEFAULT_MAX_LENGTH
    """In residues. A longer record is skipped."""
    max_lines: int | None = None
    """Includes blank lines."""
    max_comment_lines: int | None = None
    max_contig_bases: int | None = None
    """Of all contigs together, if they are translated."""

    def list_line_limits(self) -> list[LineLimit]:
        limits = (
            (self.max_records, "records", ">"),
            (self.max_comment_lines, "comment lines", "#;"),
            (self.max_lines, "lines", ""),
        )
        return [LineLimit(count, noun, start) for count, noun, start in limits if count is not None]


class ProteinReader:
    """Iterable of one `Protein` per record of a seekable FASTA file, flat file or table.

    Iteration raises `InputError` if no record can be predicted. `warnings` is complete once the
    iteration ends. With `translation`, the file is nucleotide FASTA, and a contig gives a
    `Protein` per gene.
    """

    def __init__(
        self,
        file: IO[bytes],
        limits: InputLimits | None = None,
        translation: Translation | None = None,
    ) -> None:
        self._file = file
        self._translation = translation
        self._limits = limits or InputLimits()
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[Protein]:
        self.warnings = []
        return _validate_records(self._parse_records(), self._limits)

    def _parse_records(self) -> Iterator[RawRecord]:
        if line_limits := self._limits.list_line_limits():
            check_line_counts(self._file, self._limits.max_bytes, line_limits)
        max_characters = compute_max_characters(self._limits.max_length)
        translation, max_contig_bases = self._translation, self._limits.max_contig_bases
        if translation:
            max_characters = compute_max_record_size(translation, max_contig_bases)
        # Twice a record's size leaves room for a table's other columns.
        remaining_lines = read_numbered_lines(
            self._file, self._limits.max_bytes, 2 * max_characters
        )
        sample_lines = take_sample(remaining_lines, _SAMPLE_LINE_COUNT, lambda line: len(line[1]))
        lines = chain(sample_lines, remaining_lines)
        if _is_flat_file(sample_lines):
            if translation:
                raise InputError(
                    "Translation needs FASTA, and this is a flat file. Omit translate to read the "
                    "proteins that the file annotates."
                )
            yield from parse_flat_file(lines, self.warnings)
            return
        _reject_unsupported_format(sample_lines)
        if translation:
            records = parse_fasta(lines, max_characters, self.warnings)
            yield from translate_records(records, translation, max_contig_bases)
        elif layout := detect_table(
            [(number, text[:max_characters]) for number, text in sample_lines]
        ):
            yield from parse_table(lines, layout, self.warnings)
        else:
            yield from parse_fasta(lines, max_characters, self.warnings)


def read_proteins(
    path: Path, translation: Translation | None = None
) -> tuple[list[Protein], tuple[str, ...]]:
    """Return the proteins of a file (`-` is standard input) and the reader's warnings."""
    with open_seekable(path) as file:
        reader = ProteinReader(file, translation=translation)
        return list(reader), tuple(reader.warnings)


@contextmanager
def spool_proteins(
    path: Path, translation: Translation | None = None
) -> Iterator[tuple[Sequence[Protein], tuple[str, ...]]]:
    """Like `read_proteins`, with the proteins in a temporary file instead of in memory."""
    with tempfile.TemporaryFile() as spool:
        proteins = RecordFile(spool, Protein)
        with open_seekable(path) as file:
            reader = ProteinReader(file, translation=translation)
            proteins.append_frames(map(encode_record, reader))
        yield proteins, tuple(reader.warnings)


def parse_named_sequences(
    named_sequences: Iterable[tuple[str, str]], translation: Translation | None = None
) -> Iterator[Protein]:
    """Validate (header, sequence text) pairs as if they were the records of a file."""
    records = (create_text_record(header, text) for header, text in named_sequences)
    return _validate_records(
        translate_records(records, translation) if translation else records, InputLimits()
    )


def _is_flat_file(sample_lines: Sequence[NumberedLine]) -> bool:
    for _, text in sample_lines:
        if HEADER_START.match(text):
            return False
        if ENTRY_START.match(text):
            return True
    return False


def _reject_unsupported_format(sample_lines: Sequence[NumberedLine]) -> None:
    """Refuse formats that hold pieces of sequences, which could pass for the rows of a table."""
    first_line = sample_lines[0][1][:200] if sample_lines else ""
    has_header = any(HEADER_START.match(text) for _, text in sample_lines)
    for description, pattern in _UNSUPPORTED_FORMATS.items():
        if pattern.match(first_line) and (not has_header or "BLAST" in description):
            raise InputError(
                f"This is not FASTA: it looks like {description}. Export the sequences as FASTA. "
                f"{FASTA_REMEDY}"
            )


def _validate_records(records: Iterator[RawRecord], limits: InputLimits) -> Iterator[Protein]:
    """Yield a protein for each record; at the end, raise `InputError` if all were skipped."""
    sample_records = take_sample(records, _SAMPLE_RECORD_COUNT, RawRecord.measure_size)
    if not sample_records:
        raise InputError("The input is empty. Give at least one protein.")
    style = infer_input_style(
        text for record in sample_records for _, text in [(0, ""), *record.lines[:10]]
    )
    # Keyed by digest, so that memory use is independent of the ids' lengths.
    first_record_by_id: dict[bytes, int] = {}
    first_protein = None
    for record_number, record in enumerate(chain(sample_records, records), start=1):
        if limits.max_records is not None and record_number > limits.max_records:
            raise LineLimit(limits.max_records, "records").create_error()
        check_cpu_budget()
        header = record.header
        protein_id = header.split(maxsplit=1)[0] if header.strip() else f"unnamed_{record_number}"
        if len(header) > MAX_HEADER_LENGTH:
            record.skip_reason = f"its header is over the limit of {MAX_HEADER_LENGTH:,} characters"
            protein_id, header = protein_id[:MAX_HEADER_LENGTH], ""
        try:
            sequence, notes = parse_sequence(record, style, limits.max_length)
        except InvalidSequenceError as error:
            sequence, notes = "", [f"skipped: {error}"]
        else:
            id_digest = hashlib.sha256(protein_id.encode(errors="surrogatepass")).digest()
            first_record = first_record_by_id.setdefault(id_digest, record_number)
            if first_record != record_number:
                notes.append(f"same id as record {first_record}")
        protein = Protein(record_number, protein_id, header, sequence, "; ".join(notes))
        first_protein = first_protein or protein
        yield protein
    if first_protein and not first_record_by_id:
        raise InputError(
            f"No record holds a protein that can be predicted. The first, "
            f"{first_protein.id[:60]!r}, was {first_protein.note}."
        )
