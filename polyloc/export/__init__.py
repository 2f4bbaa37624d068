"""The download formats, one module each, imported on first use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

from polyloc.annotation import MEMBRANE_ELEMENT, TARGETING_ELEMENT
from polyloc.errors import InputError
from polyloc.prediction import Prediction, Provenance
from polyloc.proteins.organisms import EUKARYOTES, PROKARYOTES


@dataclass(frozen=True)
class Format:
    """A download format and the function that writes it."""

    label: str
    description: str
    extension: str
    """The file name extension, without the leading dot."""
    media_type: str
    writer_path: str
    """The writer as `module:function`, relative to this package."""
    is_for_other_tools: bool = False
    required_elements: tuple[str, ...] = ()
    is_eukaryote_only: bool = False
    """If true, the prokaryotic proteins of a mixed sample are omitted."""

    def find_unsupported_reason(self, provenance: Provenance) -> str | None:
        """Return why results of `provenance` cannot be written, or None if they can."""
        if self.is_eukaryote_only and {*provenance.organisms}.isdisjoint(EUKARYOTES):
            return (
                f"The {self.label} format is for eukaryotes, but the organism is "
                f"{provenance.organism}. Use tsv, or signalp for the peptides."
            )
        element_names = {info.name for info in provenance.elements}
        for name in self.required_elements:
            if name not in element_names:
                return f"The {self.label} format needs the element {name}, which this model lacks."
        return None

    def validate_provenance(self, provenance: Provenance) -> None:
        if reason := self.find_unsupported_reason(provenance):
            raise InputError(reason)

    def write(
        self,
        provenance: Provenance,
        predictions: Iterable[Prediction],
        warnings: Sequence[str] = (),
    ) -> Iterator[bytes]:
        """Return the file's blocks, iterating over `predictions` once.

        Raises `InputError`, before the first block, if the format does not suit `provenance`.
        """
        self.validate_provenance(provenance)
        if self.is_eukaryote_only:
            predictions = (item for item in predictions if item.organism not in PROKARYOTES)
        writer = resolve_name(f"{__name__}.{self.writer_path}")
        blocks: Iterator[bytes] = writer(provenance, predictions, warnings)
        return blocks


_PLAIN_TEXT = "text/plain; charset=utf-8"

FORMATS = {
    "tsv": Format(
        "TSV",
        "The table, for scripts",
        "tsv",
        "text/tab-separated-values; charset=utf-8",
        "delimited:write_tsv",
    ),
    "csv": Format(
        "CSV",
        "The table, for any spreadsheet",
        "csv",
        "text/csv; charset=utf-8",
        "delimited:write_csv",
    ),
    "xlsx": Format(
        "Excel",
        "The table, with versions and methods",
        "xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "xlsx:write_xlsx",
    ),
    "json": Format(
        "JSON",
        "Everything, with each element's opinion",
        "json",
        "application/json",
        "json_document:write_json",
    ),
    "gff3": Format(
        "GFF3", "Signals, helices and motifs by position", "gff3", _PLAIN_TEXT, "gff3:write_gff3"
    ),
    "fasta": Format(
        "FASTA", "Whole sequences", "fasta", _PLAIN_TEXT, "fasta:write_full_length_fasta"
    ),
    "mature": Format(
        "Mature FASTA",
        "Sequences without their signal or transit peptide",
        "mature.fasta",
        _PLAIN_TEXT,
        "fasta:write_mature_fasta",
    ),
    "html": Format(
        "HTML report",
        "One file to read offline or send",
        "html",
        "text/html; charset=utf-8",
        "html_report:write_html",
    ),
    "gaf": Format(
        "GAF",
        "The calls as GO annotations",
        "gaf",
        _PLAIN_TEXT,
        "gaf:write_gaf",
        is_for_other_tools=True,
    ),
    "signalp": Format(
        "SignalP",
        "Signal peptides, for funannotate and predector",
        "signalp.txt",
        _PLAIN_TEXT,
        "tool_formats.peptides:write_signalp",
        is_for_other_tools=True,
        required_elements=(TARGETING_ELEMENT,),
    ),
    "signalp-gff3": Format(
        "SignalP GFF3",
        "Signal peptides, for Trinotate",
        "signalp.gff3",
        _PLAIN_TEXT,
        "tool_formats.peptides:write_signalp_gff3",
        is_for_other_tools=True,
        required_elements=(TARGETING_ELEMENT,),
    ),
    "targetp": Format(
        "TargetP",
        "Signal and transit peptides",
        "targetp.txt",
        _PLAIN_TEXT,
        "tool_formats.peptides:write_targetp",
        is_for_other_tools=True,
        required_elements=(TARGETING_ELEMENT,),
        is_eukaryote_only=True,
    ),
    "tmhmm": Format(
        "TMHMM",
        "Membrane helices",
        "tmhmm.txt",
        _PLAIN_TEXT,
        "tool_formats.topologies:write_tmhmm",
        is_for_other_tools=True,
        required_elements=(MEMBRANE_ELEMENT,),
    ),
    "phobius": Format(
        "Phobius",
        "Signal peptides and membrane helices",
        "phobius.txt",
        _PLAIN_TEXT,
        "tool_formats.topologies:write_phobius",
        is_for_other_tools=True,
        required_elements=(TARGETING_ELEMENT, MEMBRANE_ELEMENT),
    ),
    "deeploc": Format(
        "DeepLoc",
        "Calls and scores",
        "deeploc.csv",
        "text/csv; charset=utf-8",
        "tool_formats.deeploc:write_deeploc",
        is_for_other_tools=True,
        is_eukaryote_only=True,
    ),
    "3line": Format(
        "DeepTMHMM three-line",
        "The topology of each residue",
        "3line",
        _PLAIN_TEXT,
        "tool_formats.topologies:write_three_line",
        is_for_other_tools=True,
        required_elements=(TARGETING_ELEMENT, MEMBRANE_ELEMENT),
    ),
}
