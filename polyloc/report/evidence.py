"""Homologues, features and other evidence of any element, prepared for display."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import batched, groupby
from operator import itemgetter
from typing import Any

from polyloc.elements.features import FEATURE_KINDS
from polyloc.elements.opinion import Feature, Opinion
from polyloc.pipeline.annotations import get_features
from polyloc.prediction import Prediction

# The track draws the first three. The last is conditional on compartments that may be uncalled.
_UNLISTED_EVIDENCE_KEYS = frozenset({"importance", "unread", "other_unread", "sublocations"})
_RESIDUES_PER_BLOCK = 10
_MAX_EXCERPT_LENGTH = 36


@dataclass(frozen=True)
class Homologue:
    """An item of `evidence["hits"]`. The field names are its keys."""

    accession: str
    identity: float
    coverage: float
    evalue: float
    locations: list[str]


_HOMOLOGUE_KEYS = tuple(field.name for field in fields(Homologue))


@dataclass(frozen=True)
class FeatureRow:
    element_name: str
    label: str
    feature: Feature
    excerpt: str


def collect_homologues(prediction: Prediction) -> list[Homologue]:
    """Return the homologues of all opinions, in element order."""
    return [hit for opinion in prediction.opinions.values() for hit in parse_homologues(opinion)]


def parse_homologues(opinion: Opinion) -> list[Homologue]:
    """Return `evidence["hits"]`, best first, or an empty list if it has a different schema."""
    hits = opinion.evidence["hits"] if _has_homologues(opinion) else []
    return [Homologue(*(hit[key] for key in _HOMOLOGUE_KEYS)) for hit in hits]


def format_other_evidence(opinion: Opinion) -> list[tuple[str, str]]:
    """Return (name, text) for each item of evidence that has no figure or table of its own."""
    excluded_keys = _UNLISTED_EVIDENCE_KEYS | ({"hits"} if _has_homologues(opinion) else set())
    return [
        (key.replace("_", " "), _format_value(value))
        for key, value in opinion.evidence.items()
        if key not in excluded_keys
    ]


def build_feature_rows(prediction: Prediction) -> list[FeatureRow]:
    """Return the features in sequence order, without the loops between membrane segments."""
    sequence = prediction.protein.sequence
    rows = [
        FeatureRow(element_name, kind.label, feature, _extract_excerpt(sequence, feature))
        for element_name, feature in get_features(prediction)
        if (kind := FEATURE_KINDS[feature.kind]).group != "side"
    ]
    return sorted(rows, key=lambda row: row.feature.start)


def iter_sequence_blocks(prediction: Prediction) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Yield each block's 1-based start and its runs of (feature group or "", residues)."""
    sequence = prediction.protein.sequence
    residue_groups = [""] * len(sequence)
    # Where features overlap, the later group takes precedence.
    for group in ("motif", "membrane", "peptide"):
        for _, feature in get_features(prediction):
            if FEATURE_KINDS[feature.kind].group == group:
                indices = slice(feature.start - 1, feature.end)
                residue_groups[indices] = [group] * len(residue_groups[indices])
    blocks = batched(zip(residue_groups, sequence, strict=True), _RESIDUES_PER_BLOCK, strict=False)
    for block_index, block in enumerate(blocks):
        runs = [
            (group, "".join(residue for _, residue in run))
            for group, run in groupby(block, key=itemgetter(0))
        ]
        yield block_index * _RESIDUES_PER_BLOCK + 1, runs


def _has_homologues(opinion: Opinion) -> bool:
    hits = opinion.evidence.get("hits")
    return isinstance(hits, list) and all(
        isinstance(hit, Mapping) and all(key in hit for key in _HOMOLOGUE_KEYS) for hit in hits
    )


def _extract_excerpt(sequence: str, feature: Feature) -> str:
    residues = sequence[feature.start - 1 : feature.end]
    return residues if len(residues) <= _MAX_EXCERPT_LENGTH else f"{residues[:20]}…{residues[-12:]}"


def _format_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_format_value(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(_format_value, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
