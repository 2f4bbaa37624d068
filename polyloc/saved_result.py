"""Reads the JSON document that `--format json` and the JSON download write."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from polyloc.annotation import Annotation, collect_reported_features
from polyloc.core.files import NumberedLine, open_seekable, read_numbered_lines
from polyloc.elements.features import FEATURE_KINDS
from polyloc.elements.opinion import Opinion
from polyloc.errors import InputError
from polyloc.prediction import (
    AlternativeCall,
    Prediction,
    Provenance,
    ResultStream,
    SublocationCall,
)
from polyloc.proteins.organisms import ORGANISMS
from polyloc.proteins.protein import Protein

_HEADER_END = '"predictions":['
_DOCUMENT_END = "]}"
# The methods paragraph follows the records, and then "}" alone ends the document.
_TRAILER_START = '],"methods":'
_REMEDY = "Expected the output of `polyloc predict --format json`, or a job's JSON download."


@dataclass(slots=True)
class _SavedRecord:
    """The keys of a record that cannot be derived from its other keys."""

    record: int
    id: str
    header: str
    sequence: str
    locations: tuple[str, ...]
    scores: dict[str, float]
    thresholds: dict[str, float]
    p_values: dict[str, float]
    q_values: dict[str, float]
    precisions: dict[str, float]
    note: str
    opinions: dict[str, Opinion]
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)
    annotation: Annotation | None = None
    sublocations: tuple[SublocationCall, ...] = ()
    organism: str = ""
    alternative: AlternativeCall | None = None

    def __post_init__(self) -> None:
        if not all(name in self.scores and name in self.thresholds for name in self.locations):
            raise ValueError("each of its locations needs a score and a threshold")
        if self.organism and self.organism not in ORGANISMS:
            raise ValueError(f"this release has no organism {self.organism[:60]!r}")
        if not all(call.compartment in self.locations for call in self.sublocations):
            raise ValueError("each of its sublocations must be part of one of its locations")
        for opinion in self.opinions.values():
            for feature in opinion.features:
                if feature.kind not in FEATURE_KINDS:
                    raise ValueError(f"this release has no feature kind {feature.kind[:60]!r}")

    def to_prediction(self, is_mixed: bool) -> Prediction:
        protein_note = "" if self.sequence else self.note
        return Prediction(
            protein=Protein(self.record, self.id, self.header, self.sequence, protein_note),
            locations=self.locations,
            scores=self.scores,
            thresholds=self.thresholds,
            p_values=self.p_values,
            q_values=self.q_values,
            precisions=self.precisions,
            opinions=self.opinions,
            note=self.note,
            paths=self.paths,
            reconciled=self.annotation or collect_reported_features(self.opinions),
            sublocations=self.sublocations,
            organism=self.organism if is_mixed else "",
            alternative=self.alternative,
        )


@dataclass
class _SavedDocument:
    provenance: Provenance
    predictions: list[_SavedRecord]
    warnings: tuple[str, ...] = ()


# Decoding dominates the time of `polyloc view`, and msgspec takes half as long as pydantic.
_RECORD_DECODER = msgspec.json.Decoder(_SavedRecord)
_DOCUMENT_DECODER = msgspec.json.Decoder(_SavedDocument)


@contextmanager
def open_saved_result(path: Path) -> Iterator[ResultStream]:
    """Open a saved result, plain or gzipped; `-` is standard input.

    A file with one record per line is streamed, and one that another program reformatted is read
    into memory. Opening and iterating raise `InputError` for a file that is not a complete result.
    """
    # `closing` hides the caller's exceptions from `open_seekable`, which would report a failed
    # write as a failed read.
    with closing(ExitStack()) as stack:
        file = stack.enter_context(open_seekable(path))
        # A minified document is a single line.
        lines = read_numbered_lines(file, max_line_length=sys.maxsize)
        _, first_line = next(lines, (1, ""))
        if not first_line.lstrip().startswith("{"):
            raise InputError(f"{path} is not a JSON object. {_REMEDY}")
        if first_line.endswith(_HEADER_END):
            document = _parse_json(_DOCUMENT_DECODER, first_line + _DOCUMENT_END, str(path))
            records = _iter_line_records(lines, path)
        else:
            text = "\n".join([first_line, *(line for _, line in lines)])
            document = _parse_json(_DOCUMENT_DECODER, text, str(path))
            records = iter(document.predictions)
        is_mixed = bool(document.provenance.groups)
        predictions = (record.to_prediction(is_mixed) for record in records)
        yield ResultStream(document.provenance, predictions, document.warnings)


def _iter_line_records(lines: Iterator[NumberedLine], path: Path) -> Iterator[_SavedRecord]:
    for line_number, line in lines:
        text = line.strip(", ")
        if text in (_DOCUMENT_END, "}"):
            if any(trailing_line.strip() for _, trailing_line in lines):
                raise InputError(
                    f"{path} continues after the result that ends at line {line_number}. "
                    "Keep each result in a file of its own."
                )
            return
        if text and not text.startswith(_TRAILER_START):
            yield _parse_json(_RECORD_DECODER, text, f"Line {line_number} of {path}")
    raise InputError(f"{path} is truncated: the closing '}}' is missing. Save the result again.")


def _parse_json[T](decoder: msgspec.json.Decoder[T], text: str, source_name: str) -> T:
    try:
        return decoder.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{source_name} is invalid or truncated ({error}). {_REMEDY}") from None
