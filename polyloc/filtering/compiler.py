"""Validates a filter against a result's provenance, and compiles it to a condition."""

from collections.abc import Collection, Iterable, Iterator
from operator import eq, ge, gt, le
from typing import get_args

from polyloc.annotation import MembraneType
from polyloc.elements.features import FEATURE_KINDS
from polyloc.errors import InputError, validate_choice
from polyloc.filtering.conditions import (
    AllOf,
    AnyOf,
    Comparison,
    Condition,
    HeaderSearch,
    IdLookup,
    Membership,
    OneOf,
    Statistic,
    Threshold,
)
from polyloc.filtering.language import ResultFilter
from polyloc.filtering.presets import build_preset_condition
from polyloc.prediction import Provenance
from polyloc.proteins.organisms import ORGANISMS

_MOTIF_NAMES = [name for name, kind in FEATURE_KINDS.items() if kind.group == "motif"]
_SIGNAL_NAMES = [
    *(kind.abbreviation for kind in FEATURE_KINDS.values() if kind.abbreviation),
    "none",
]
_IS_SCORED = Comparison("call_count", gt, 0)


def compile_filter(result_filter: ResultFilter, provenance: Provenance) -> AllOf:
    """Raises `InputError` for a compartment, motif, signal or type that does not exist."""
    conditions = [
        *_iter_call_conditions(result_filter, provenance.compartments),
        *_iter_threshold_conditions(result_filter, provenance.compartments),
        *_iter_annotation_conditions(result_filter),
        *_iter_input_conditions(result_filter),
    ]
    if organisms := result_filter.organism:
        _validate_choices("organism", organisms, ORGANISMS)
        if provenance.groups:
            conditions.append(OneOf("organism", organisms))
        else:
            # Without members, `AllOf` is true and `AnyOf` is false.
            conditions.append(AllOf([]) if provenance.organism in organisms else AnyOf([]))
    if result_filter.preset:
        conditions.append(build_preset_condition(result_filter.preset, provenance))
    return AllOf(conditions)


def _iter_call_conditions(
    result_filter: ResultFilter, compartments: Collection[str]
) -> Iterator[Condition]:
    _validate_choices("compartment", [*result_filter.location, *result_filter.call], compartments)
    if result_filter.location:
        yield AnyOf([Membership("locations", name) for name in result_filter.location])
    if result_filter.call:
        yield Comparison("call_count", eq, len(set(result_filter.call)))
        yield from (Membership("locations", name) for name in result_filter.call)
    if result_filter.dual is not None:
        yield Comparison("call_count", gt if result_filter.dual else eq, 1)
    if result_filter.scored is not None:
        yield Comparison("call_count", gt if result_filter.scored else eq, 0)
    if result_filter.weak is not None:
        yield AllOf([_IS_SCORED, Comparison("weak", eq, result_filter.weak)])
    if result_filter.disagreement is not None:
        yield AllOf([_IS_SCORED, Comparison("disagreement", eq, result_filter.disagreement)])


def _iter_threshold_conditions(
    result_filter: ResultFilter, compartments: Collection[str]
) -> Iterator[Condition]:
    compartment = result_filter.compartment
    if compartment:
        validate_choice("compartment", compartment, compartments)
    limits: dict[Statistic, float | None] = {
        "scores": result_filter.min_score,
        "p_values": result_filter.max_p,
        "q_values": result_filter.max_q,
    }
    for field, limit in limits.items():
        if limit is None:
            continue
        if not compartment:
            raise InputError("Choose the compartment that the score, p or q filter applies to.")
        yield Threshold(field, compartment, limit)


def _iter_annotation_conditions(result_filter: ResultFilter) -> Iterator[Condition]:
    _validate_choices("motif", [*result_filter.motif, *result_filter.without_motif], _MOTIF_NAMES)
    _validate_choices("signal", result_filter.signal, _SIGNAL_NAMES)
    _validate_choices("membrane_type", result_filter.membrane_type, get_args(MembraneType))
    if result_filter.signal:
        yield OneOf("signal", result_filter.signal)
    if result_filter.membrane_type:
        yield OneOf("membrane_type", result_filter.membrane_type)
    for operator, count in (ge, result_filter.min_helices), (le, result_filter.max_helices):
        if count is not None:
            yield Comparison("tm_helices", operator, count)
    yield from (Membership("motifs", kind) for kind in result_filter.motif)
    for kind in result_filter.without_motif:
        yield AllOf([_IS_SCORED, Membership("motifs", kind, is_present=False)])


def _iter_input_conditions(result_filter: ResultFilter) -> Iterator[Condition]:
    for operator, length in (ge, result_filter.min_length), (le, result_filter.max_length):
        if length is not None:
            # A skipped record has length 0, whatever the length of its input.
            yield AllOf([Comparison("length", gt, 0), Comparison("length", operator, length)])
    if result_filter.record:
        yield OneOf("record", frozenset(result_filter.record))
    if result_filter.id:
        yield IdLookup(frozenset(text.strip().casefold() for text in result_filter.id))
    yield from map(HeaderSearch, dict.fromkeys(result_filter.search.casefold().split()))


def _validate_choices(parameter: str, values: Iterable[str], choices: Collection[str]) -> None:
    for value in values:
        validate_choice(parameter, value, choices)
