"""Translates coding sequences, transcripts and prokaryotic contigs into protein records.

Each protein's header has its coordinates and missing termini, in Prodigal's or TransDecoder's
notation, which `partial_orfs` reads back.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal, get_args

import numpy as np

from polyloc.core.cpu_budget import check_cpu_budget, extend_cpu_budget
from polyloc.errors import InputError, LimitError, validate_choice
from polyloc.proteins.partial_orfs import format_orf_type, parse_missing_termini
from polyloc.proteins.records import RawRecord, measure_lines
from polyloc.proteins.residues import InvalidSequenceError

# A `type` statement would add a named schema to the OpenAPI document.
NucleotideType = Literal["cds", "transcripts", "contigs"]

MIN_ORF_CODONS = 50

_MAX_CONTIG_CHARACTERS = 100_000_000
_MAX_TRANSCRIPT_CHARACTERS = 1_000_000
_MAX_KOZAK_CODON_INDEX = 50
_MAX_ID_LENGTH = 200
_CPU_SECONDS_PER_CONTIG_BASE = 1e-5
_CPU_SECONDS_PER_ORF = 1e-3
_BASES = "ACGTN"
_INDEX_BY_BYTE = np.full(256, _BASES.index("N"), dtype=np.uint8)
_INDEX_BY_BYTE[list(_BASES.encode())] = range(len(_BASES))
_COMPLEMENTS = str.maketrans("ACGT", "TGCA")
_NORMALIZATION = str.maketrans("URYSWKMBDHVX", "T" + "N" * 11, " \t0123456789-.")
_NON_BASE = re.compile(f"[^{_BASES}]")
_OPEN_FRAME = re.compile(rf"(?<![^*])[^*]{{{MIN_ORF_CODONS},}}")
_NCBI_FRAME = re.compile(r"\[frame=([23])\]")


@dataclass(frozen=True)
class Translation:
    nucleotide_type: NucleotideType
    genetic_code: int = 1
    """An NCBI translation table. Prodigal chooses table 11 or 4 for each contig."""


@dataclass(frozen=True)
class _Orf:
    residues: str
    start: int
    """1-based and inclusive on the forward strand, as is `end`. The stop codon is included."""
    end: int
    strand: str
    lacks_start: bool
    lacks_stop: bool
    note: str = ""


def list_genetic_codes() -> dict[str, str]:
    """Return the name of each supported NCBI table, by its number."""
    from Bio.Data import CodonTable

    # In the other tables, a codon is a stop or a residue depending on its context.
    return {
        str(code): table.names[0]
        for code, table in CodonTable.unambiguous_dna_by_id.items()
        if table.forward_table.keys().isdisjoint(table.stop_codons)
    }


def parse_translation(translate: str | None, genetic_code: int | None) -> Translation | None:
    """Validate the options of every interface. Return None for protein input."""
    if genetic_code is not None and translate not in ("cds", "transcripts"):
        raise InputError(
            "A genetic code applies only if translate is cds or transcripts; that of each contig "
            "is detected. Omit the genetic code, or change translate."
        )
    if translate is None:
        return None
    validate_choice("translate", translate, get_args(NucleotideType))
    genetic_code = 1 if genetic_code is None else genetic_code
    _build_codon_table(genetic_code)
    return Translation(translate, genetic_code)  # type: ignore[arg-type]


def compute_max_record_size(translation: Translation, max_contig_bases: int | None) -> int:
    """Return the number of characters above which a record is not translated."""
    if translation.nucleotide_type != "contigs":
        return _MAX_TRANSCRIPT_CHARACTERS
    return _MAX_CONTIG_CHARACTERS if max_contig_bases is None else 2 * max_contig_bases


def translate_records(
    records: Iterable[RawRecord], translation: Translation, max_contig_bases: int | None = None
) -> Iterator[RawRecord]:
    """Yield a record for each protein, or a skipped one for an input record that has none.

    Raises `LimitError` before a contig that brings the total above `max_contig_bases`.
    """
    contig_base_count = 0
    max_characters = compute_max_record_size(translation, max_contig_bases)
    for number, record in enumerate(records, start=1):
        check_cpu_budget()
        source_id = (record.header.split(maxsplit=1) or [f"unnamed_{number}"])[0]
        try:
            bases = _parse_bases(record)
            is_contig = translation.nucleotide_type == "contigs"
            contig_base_count += len(bases) * is_contig
            if max_contig_bases is not None and contig_base_count > max_contig_bases:
                raise LimitError(
                    f"The contigs are over this server's limit of {max_contig_bases:,} bases. "
                    "Split them, or submit the proteins that Prodigal predicts."
                )
            if measure_lines(record.lines) > max_characters:
                raise InvalidSequenceError(
                    f"longer than the limit of {max_characters:,} characters"
                )
            if is_contig:
                yield from _translate_contig(source_id[:_MAX_ID_LENGTH], bases)
            else:
                header = record.header or source_id
                yield _translate_transcript(source_id, header, bases, translation)
        except InvalidSequenceError as error:
            yield RawRecord(record.header, skip_reason=str(error))


def _parse_bases(record: RawRecord) -> str:
    """Return the record's sequence in `_BASES`, without numbers, spaces and gaps."""
    if record.skip_reason:
        raise InvalidSequenceError(record.skip_reason)
    lines = (text for _, text in record.lines if not text.startswith((";", "#")))
    bases = "".join(lines).upper().translate(_NORMALIZATION)
    if match := _NON_BASE.search(bases):
        raise InvalidSequenceError(
            f"not DNA or RNA, as it contains {match[0]!a}; omit translate for proteins"
        )
    if not bases:
        raise InvalidSequenceError("no bases")
    return bases


def _translate_contig(contig_id: str, bases: str) -> Iterator[RawRecord]:
    """Find the genes in metagenomic mode, in which they do not depend on the other contigs."""
    from pyrodigal import GeneFinder

    extend_cpu_budget(_CPU_SECONDS_PER_CONTIG_BASE * len(bases))
    genes = GeneFinder(meta=True, mask=True).find_genes(bases)
    if not genes:
        raise InvalidSequenceError("Prodigal found no gene in this contig")
    for number, gene in enumerate(genes, start=1):
        header = (
            f"{contig_id}_{number} # {gene.begin} # {gene.end} # {gene.strand} # "
            f"partial={gene.partial_begin:d}{gene.partial_end:d};start_type={gene.start_type}"
        )
        location = f"{contig_id}:{gene.begin}-{gene.end}({'+' if gene.strand > 0 else '-'})"
        yield RawRecord(header, [(1, gene.translate())], f"translated from {location}")


def _translate_transcript(
    source_id: str, header: str, bases: str, translation: Translation
) -> RawRecord:
    if translation.nucleotide_type == "cds":
        orf = _translate_cds(header, bases, translation.genetic_code)
    else:
        orfs = (orf for strand in "+-" for orf in _find_orfs(bases, strand, translation))
        if (longest_orf := max(orfs, key=lambda orf: len(orf.residues), default=None)) is None:
            raise InvalidSequenceError(f"no open reading frame of {MIN_ORF_CODONS} codons or more")
        orf = longest_orf
    extend_cpu_budget(_CPU_SECONDS_PER_ORF)
    location = f"{source_id[:_MAX_ID_LENGTH]}:{orf.start}-{orf.end}({orf.strand})"
    return RawRecord(
        f"{header} {format_orf_type(orf.lacks_start, orf.lacks_stop)} {location}",
        [(1, orf.residues)],
        "; ".join(filter(None, [f"translated from {location}", orf.note])),
    )


def _translate_cds(header: str, bases: str, genetic_code: int) -> _Orf:
    """Translate the first frame, or the one that NCBI's `[frame=N]` names."""
    offset = int(match[1]) - 1 if (match := _NCBI_FRAME.search(header)) else 0
    codons = _translate_frame(bases[offset:], genetic_code)
    residues = codons.removesuffix("*")
    # One or two stops may be selenocysteine, pyrrolysine or readthrough. The reader notes them.
    if (stop_count := residues.count("*")) > 2:
        raise InvalidSequenceError(
            f"not a CDS in genetic code {genetic_code}, as it has {stop_count:,} internal stop "
            "codons; translate it as transcripts, or choose another code"
        )
    marked_termini = parse_missing_termini(header)
    # Bacterial genes start with GTG or TTG so often that they are accepted under any code.
    start_codons = {*_build_codon_table(genetic_code).start_codons, "GTG", "TTG"}
    lacks_start = bool(offset or marked_termini.n_terminus or bases[:3] not in start_codons)
    # Many tools omit the stop codon from a complete CDS.
    has_partial_codon = (len(bases) - offset) % 3 > 0
    lacks_stop = marked_termini.c_terminus or (has_partial_codon and codons == residues)
    if not lacks_start:
        residues = "M" + residues[1:]
    return _Orf(residues, offset + 1, offset + 3 * len(codons), "+", lacks_start, lacks_stop)


def _find_orfs(bases: str, strand: str, translation: Translation) -> Iterator[_Orf]:
    if strand == "-":
        bases = bases.translate(_COMPLEMENTS)[::-1]
    for offset in range(3):
        codons = _translate_frame(bases[offset:], translation.genetic_code)
        for frame in _OPEN_FRAME.finditer(codons):
            start_index, end_index = codons.find("M", *frame.span()), frame.end()
            lacks_start, lacks_stop, note = False, end_index == len(codons), ""
            if frame.start() == 0 and start_index != 0:
                # Without an upstream stop, the first ATG is a start only in a Kozak context.
                lacks_start = not (
                    0 < start_index <= _MAX_KOZAK_CODON_INDEX
                    and bases[offset + 3 * start_index - 3] in "AG"
                )
                if lacks_start:
                    start_index = 0
                else:
                    note = "no stop codon precedes the start codon, so the ORF may be partial"
            residues = codons[start_index:end_index] if start_index >= 0 else ""
            if len(residues) - residues.count("X") < MIN_ORF_CODONS:
                continue
            start, end = offset + 3 * start_index + 1, offset + 3 * (end_index + (not lacks_stop))
            if strand == "-":
                start, end = len(bases) - end + 1, len(bases) - start + 1
            yield _Orf(residues, start, end, strand, lacks_start, lacks_stop, note)


@dataclass(frozen=True)
class _CodonTable:
    residues: np.typing.NDArray[np.uint8]
    """The letter, `*` or `X` of each codon, in shape (5, 5, 5) by index in `_BASES`."""
    start_codons: frozenset[str]


def _translate_frame(bases: str, genetic_code: int) -> str:
    """Translate the complete codons by a table lookup, since Biopython loops over them."""
    indices = _INDEX_BY_BYTE[np.frombuffer(bases.encode(), dtype=np.uint8)]
    codons = indices[: len(bases) // 3 * 3].reshape(-1, 3)
    return bytes(_build_codon_table(genetic_code).residues[*codons.T]).decode()


@cache
def _build_codon_table(genetic_code: int) -> _CodonTable:
    from Bio.Data import CodonTable
    from Bio.Seq import translate

    validate_choice("genetic code", str(genetic_code), list_genetic_codes())
    table = CodonTable.unambiguous_dna_by_id[genetic_code]
    residues = translate("".join(map("".join, product(_BASES, repeat=3))), genetic_code)
    array = np.frombuffer(residues.encode(), dtype=np.uint8).reshape(3 * (len(_BASES),))
    return _CodonTable(array, frozenset(table.start_codons))
