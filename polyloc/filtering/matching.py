"""Evaluates a filter on predictions in this process."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from polyloc.core.text import format_count, join_words
from polyloc.filtering.compiler import compile_filter
from polyloc.filtering.conditions import (
    AllOf,
    AnyOf,
    Comparison,
    Condition,
    HeaderSearch,
    IdLookup,
    Membership,
    OneOf,
    Threshold,
)
from polyloc.filtering.language import ResultFilter
from polyloc.pipeline.annotations import get_membrane_type, get_motif_kinds, has_disagreement
from polyloc.prediction import PREDICTION_JSON, Prediction, Provenance, Result, ResultStream
from polyloc.proteins.aliases import parse_aliases

type _Predicate = Callable[[Prediction], bool]

_MAX_LISTED_IDS = 5
_FIELD_GETTERS: dict[str, Callable[[Prediction], Any]] = {
    "record": attrgetter("protein.record"),
    "length": lambda prediction: len(prediction.protein.sequence),
    "locations": attrgetter("locations"),
    "call_count": lambda prediction: len(prediction.locations),
    "weak": attrgetter("weak"),
    "disagreement": has_disagreement,
    "signal": attrgetter("signal"),
    "organism": attrgetter("organism"),
    "tm_helices": attrgetter("tm_helices"),
    "membrane_type": get_membrane_type,
    "motifs": get_motif_kinds,
}


class PredictionSelector:
    """Applies one filter to one result. The constructor raises `InputError` if it cannot."""

    def __init__(self, result_filter: ResultFilter, provenance: Provenance) -> None:
        condition = compile_filter(result_filter, provenance)
        self._description = result_filter.describe_filter() if condition.conditions else ""
        self._predicate = _build_predicate(condition)
        self._unseen_ids = {text.strip().casefold(): text for text in result_filter.id}
        self._input_count = self._match_count = 0

    def select_result(self, source: Result | ResultStream) -> Result:
        """Return the matching predictions in memory."""
        predictions = list(self._iter_matches(source.predictions))
        provenance, warnings = self._build_metadata(source)
        return Result(provenance, predictions, warnings)

    @contextmanager
    def select_stream(self, source: ResultStream) -> Iterator[ResultStream]:
        """Spool the matches to a temporary file, because a file states their count before them."""
        if not self._description:
            yield source
            return
        with tempfile.TemporaryFile() as spool:
            for prediction in self._iter_matches(source.predictions):
                spool.write(PREDICTION_JSON.dump_json(prediction) + b"\n")
            spool.seek(0)
            provenance, warnings = self._build_metadata(source)
            yield ResultStream(provenance, map(PREDICTION_JSON.validate_json, spool), warnings)

    def _iter_matches(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        for prediction in predictions:
            self._input_count += 1
            if self._unseen_ids:
                for alias in parse_aliases(_get_header(prediction)):
                    self._unseen_ids.pop(alias, None)
            if self._predicate(prediction):
                self._match_count += 1
                yield prediction

    def _build_metadata(self, source: Result | ResultStream) -> tuple[Provenance, tuple[str, ...]]:
        provenance = source.provenance.add_selection(
            self._description, self._match_count, self._input_count
        )
        if not self._unseen_ids:
            return provenance, source.warnings
        examples = join_words(map(repr, list(self._unseen_ids.values())[:_MAX_LISTED_IDS]))
        id_count = format_count(len(self._unseen_ids), "id")
        return provenance, (
            *source.warnings,
            f"The result lacks {id_count} of the filter, such as {examples}.",
        )


def _build_predicate(condition: Condition) -> _Predicate:
    match condition:
        case AllOf(conditions) | AnyOf(conditions):
            combine = all if isinstance(condition, AllOf) else any
            predicates = list(map(_build_predicate, conditions))
            return lambda prediction: combine(predicate(prediction) for predicate in predicates)
        case Comparison(field, operator, value):
            get_value = _FIELD_GETTERS[field]
            return lambda prediction: (
                (actual := get_value(prediction)) is not None and operator(actual, value)
            )
        case Threshold("scores", compartment, limit):
            return lambda prediction: prediction.scores.get(compartment, -1) >= limit
        case Threshold(statistic, compartment, limit):
            return lambda prediction: getattr(prediction, statistic).get(compartment, 2) <= limit
        case OneOf(field_name, values):
            return lambda prediction: _FIELD_GETTERS[field_name](prediction) in values
        case Membership(list_name, name, is_present):
            return lambda prediction: (name in _FIELD_GETTERS[list_name](prediction)) == is_present
        case HeaderSearch(text):
            return lambda prediction: text in _get_header(prediction).casefold()
        case IdLookup():
            return lambda prediction: condition.match_header(_get_header(prediction))


def _get_header(prediction: Prediction) -> str:
    return prediction.protein.header or prediction.id
