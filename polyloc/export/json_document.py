"""JSON export: the complete result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import TypeAdapter
from pydantic_core import to_json

from polyloc.annotation import Annotation
from polyloc.elements.opinion import Opinion
from polyloc.export.buffering import encode_blocks
from polyloc.export.silent_elements import SilentElementTracker
from polyloc.pipeline.annotations import get_go_terms, get_membrane_type, get_motif_kinds
from polyloc.prediction import AlternativeCall, Prediction, Provenance, SublocationCall
from polyloc.proteins.compartments import get_compartment
from polyloc.report.methods_text import format_methods_paragraph


# The class name, docstring and field names are part of the OpenAPI document.
@dataclass(frozen=True, slots=True)
class PredictionRecord:
    """One input record's result. The numbers are by compartment, and empty if it was skipped."""

    record: int
    id: str
    header: str
    sequence: str
    locations: tuple[str, ...]
    go: list[str]
    weak: bool
    scores: dict[str, float]
    thresholds: dict[str, float]
    p_values: dict[str, float]
    q_values: dict[str, float]
    precisions: dict[str, float]
    signal: str | None
    cleavage_site: int | None
    tm_helices: int | None
    membrane_type: str | None
    motifs: list[str]
    lacking: tuple[str, ...]
    note: str
    opinions: dict[str, Opinion]
    paths: dict[str, tuple[str, ...]]
    annotation: Annotation
    sublocations: tuple[SublocationCall, ...]
    organism: str
    alternative: AlternativeCall | None

    @classmethod
    def from_prediction(cls, prediction: Prediction, provenance: Provenance) -> Self:
        """Flatten `prediction` and add its derived annotations."""
        protein, organism = prediction.protein, provenance.get_organism(prediction)
        return cls(
            record=protein.record,
            id=protein.id,
            header=protein.header,
            sequence=protein.sequence,
            locations=prediction.locations,
            go=get_go_terms(prediction, organism),
            weak=prediction.weak,
            scores=prediction.scores,
            thresholds=prediction.thresholds,
            p_values=prediction.p_values,
            q_values=prediction.q_values,
            precisions=prediction.precisions,
            signal=prediction.signal,
            cleavage_site=prediction.cleavage_site,
            tm_helices=prediction.tm_helices,
            membrane_type=get_membrane_type(prediction),
            motifs=get_motif_kinds(prediction),
            lacking=prediction.lacking,
            note=prediction.note,
            opinions=prediction.opinions,
            paths=prediction.paths,
            annotation=prediction.annotation,
            sublocations=prediction.sublocations,
            organism=organism,
            alternative=prediction.alternative,
        )


_RECORD_ADAPTER = TypeAdapter(PredictionRecord)


def write_json(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield one JSON object whose `predictions` array has one record per line."""
    tracker = SilentElementTracker()
    metadata = {
        "provenance": provenance,
        "compartments": [
            get_compartment(name, provenance.organism) for name in provenance.compartments
        ],
        "warnings": list(warnings),
    }
    yield to_json(metadata).removesuffix(b"}") + b',"predictions":['
    yield from encode_blocks(
        (",\n" if index else "\n") + _serialize_prediction(prediction, provenance)
        for index, prediction in enumerate(tracker.track_predictions(predictions))
    )
    methods_paragraph = format_methods_paragraph(provenance, tracker.silent_elements)
    yield b'\n],"methods":' + to_json(methods_paragraph) + b"\n}\n"


def _serialize_prediction(prediction: Prediction, provenance: Provenance) -> str:
    return _RECORD_ADAPTER.dump_json(
        PredictionRecord.from_prediction(prediction, provenance)
    ).decode()
