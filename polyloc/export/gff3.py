"""GFF3 export: one `polypeptide` per protein, with the elements' features as its children."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from polyloc.elements.features import FEATURE_KINDS
from polyloc.export.buffering import encode_blocks
from polyloc.export.comments import iter_origin_comments
from polyloc.pipeline.annotations import get_features, get_go_terms
from polyloc.prediction import Prediction, Provenance

_SEQID_RESERVED_PATTERN = re.compile(r"^[+@-]|[^a-zA-Z0-9.:^*$@!+_?|-]")
_ATTRIBUTE_RESERVED_PATTERN = re.compile(r"[\x00-\x1f\x7f%;=&,]")


def write_gff3(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield the GFF3 file. Skipped records are omitted."""
    return encode_blocks(_iter_lines(provenance, predictions))


def _iter_lines(provenance: Provenance, predictions: Iterable[Prediction]) -> Iterator[str]:
    yield "##gff-version 3\n"
    yield from iter_origin_comments(provenance)
    used_seqids: set[str] = set()
    for prediction in predictions:
        if prediction.protein.skipped:
            continue
        # A seqid identifies one sequence, so a duplicate id gets its record number as a suffix.
        seqid = prediction.id
        while seqid in used_seqids:
            seqid += f":record{prediction.protein.record}"
        used_seqids.add(seqid)
        escaped_seqid = _escape_reserved(_SEQID_RESERVED_PATTERN, seqid)
        yield from _iter_protein_lines(
            escaped_seqid, prediction, provenance.get_organism(prediction)
        )


def _iter_protein_lines(seqid: str, prediction: Prediction, organism: str) -> Iterator[str]:
    protein = prediction.protein
    parent_id = f"record{protein.record}"
    length = len(protein.sequence)
    yield f"##sequence-region {seqid} 1 {length}\n"
    attributes = {
        "ID": [parent_id],
        "Name": [protein.id],
        "Ontology_term": get_go_terms(prediction, organism),
        "locations": prediction.locations,
        "organism": [prediction.organism],
        "scores": [prediction.scores[name] for name in prediction.locations],
        "Note": [prediction.note],
    }
    yield _format_line(seqid, "polypeptide", 1, length, None, attributes)
    for element_name, feature in sorted(get_features(prediction), key=lambda pair: pair[1].start):
        kind = FEATURE_KINDS[feature.kind]
        attributes = {
            "Parent": [parent_id],
            "Name": [kind.label],
            "element": [element_name],
            "detail": [feature.detail],
            "precision": [feature.precision],
        }
        end = min(feature.end, length)
        yield _format_line(
            seqid, kind.sequence_ontology, feature.start, end, feature.probability, attributes
        )
    yield "###\n"


def _format_line(
    seqid: str,
    feature_type: str,
    start: int,
    end: int,
    score: float | None,
    attributes: Mapping[str, Sequence[object]],
) -> str:
    attribute_column = ";".join(
        f"{tag}={text}"
        for tag, values in attributes.items()
        if (text := _format_attribute_values(values))
    )
    score_column = "." if score is None else score
    columns = seqid, "polyloc", feature_type, start, end, score_column, ".", ".", attribute_column
    return "\t".join(map(str, columns)) + "\n"


def _format_attribute_values(values: Sequence[object]) -> str:
    return ",".join(
        _escape_reserved(_ATTRIBUTE_RESERVED_PATTERN, str(value))
        for value in values
        if value not in (None, "")
    )


def _escape_reserved(reserved_pattern: re.Pattern[str], text: str) -> str:
    """Percent-encode the characters of `text` that match `reserved_pattern`."""
    return reserved_pattern.sub(
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="replace")), text
    )
