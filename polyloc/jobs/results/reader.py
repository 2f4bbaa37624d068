"""Reads a finished job's predictions: by page, by record number, or as a stream."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import batched, chain
from typing import Any, cast

import sqlalchemy as sql

from polyloc.errors import validate_choice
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
from polyloc.jobs.errors import JOB_NOT_FOUND_MESSAGE, NotFoundError
from polyloc.jobs.results.query import ResultQuery
from polyloc.jobs.results.search_index import (
    decode_names,
    encode_names,
    extract_double,
    pack_doubles,
)
from polyloc.jobs.results.summary import QValueTables, Summary, decode_q_tables
from polyloc.jobs.storage.database import Database
from polyloc.jobs.storage.job_repository import JobRecord
from polyloc.jobs.storage.result_store import decode_prediction
from polyloc.jobs.storage.tables import predictions, result_index, totals
from polyloc.prediction import Prediction, ResultStream
from polyloc.proteins.aliases import MAX_SCANNED_CHARACTERS

type _SqlCondition = sql.ColumnElement[bool]

_BATCH_SIZE = 200
_SCAN_BATCH_SIZE = 5000
# For more ids, one substring search each is no faster than parsing every header.
_MAX_PREFILTERED_IDS = 20
_INDEX_COLUMNS = result_index.c
_SORT_COLUMN_NAMES = ("record", "id", "length", "locations", "signal", "tm_helices")


@dataclass(frozen=True)
class PredictionPage:
    total_count: int
    """The number of records that match the filters, on all pages."""
    predictions: list[Prediction]


class ResultReader:
    """The results of one finished job. Methods raise `NotFoundError` once it is deleted."""

    def __init__(self, database: Database, job: JobRecord) -> None:
        self.provenance = job.provenance
        self.warnings = (*job.warnings, *job.provenance.list_warnings())
        self.job_name = job.name
        self._database = database
        self._job_number = job.number
        self._record_count = job.record_count

    @cached_property
    def summary(self) -> Summary:
        return Summary.model_validate(
            _read_totals_column(self._database, self._job_number, totals.c.summary)
        )

    def get_page(
        self, query: ResultQuery, offset: int = 0, limit: int = 50, *, exact_first: bool = False
    ) -> PredictionPage:
        """With `exact_first` and the default order, records that `query.search` names lead."""
        statement = self._build_record_select(query)
        if exact_first and query.search.strip() and query.sort == "record" and not query.descending:
            rank = sql.case((_build_exact_name_condition(query.search), 0), else_=1)
            statement = statement.order_by(None).order_by(rank, _INDEX_COLUMNS.record)
        with self._database.read() as connection:
            record_numbers = connection.scalars(statement.offset(offset).limit(limit)).all()
            is_last_page = len(record_numbers) < limit and (record_numbers or not offset)
            if is_last_page:
                total_count = offset + len(record_numbers)
            else:
                count_statement = statement.with_only_columns(sql.func.count()).order_by(None)
                total_count = connection.execute(count_statement).scalar_one()
        return PredictionPage(total_count, self.get_predictions(record_numbers))

    def select_predictions(self, query: ResultQuery) -> ResultStream:
        """Stream the matching predictions. An invalid `query` raises before iteration starts."""
        statement = self._build_record_select(query)
        with self._database.read() as connection:
            record_numbers = array("i", connection.scalars(statement))
        provenance = self.provenance
        if compile_filter(query, provenance).conditions:
            provenance = provenance.add_selection(
                query.describe_filter(), len(record_numbers), self._record_count
            )
        batches = batched(record_numbers, _BATCH_SIZE, strict=False)
        matches = chain.from_iterable(map(self.get_predictions, batches))
        return ResultStream(provenance, matches, self.warnings)

    def iter_predictions(self) -> Iterator[Prediction]:
        return self.select_predictions(ResultQuery()).predictions

    def iter_calls(self) -> Iterator[tuple[str, list[str]]]:
        """Stream each record's called compartments, with the start of its case-folded header."""
        header_start = sql.func.substr(_INDEX_COLUMNS.search_text, 1, MAX_SCANNED_CHARACTERS)
        statement = sql.select(header_start, _INDEX_COLUMNS.locations).where(
            _INDEX_COLUMNS.job_number == self._job_number
        )
        for first_record in range(1, self._record_count + 1, _SCAN_BATCH_SIZE):
            last_record = first_record + _SCAN_BATCH_SIZE - 1
            is_in_batch = _INDEX_COLUMNS.record.between(first_record, last_record)
            with self._database.read() as connection:
                rows = connection.execute(statement.where(is_in_batch)).all()
            if not rows:
                raise NotFoundError(JOB_NOT_FOUND_MESSAGE)
            yield from ((header, decode_names(locations)) for header, locations in rows)

    def get_predictions(self, record_numbers: Sequence[int]) -> list[Prediction]:
        """Return the predictions for `record_numbers`, which start at 1, in the same order."""
        for record in record_numbers:
            if not 1 <= record <= self._record_count:
                raise NotFoundError(
                    f"Record {record} not found. "
                    f"This job's records are numbered from 1 to {self._record_count:,}."
                )
        statement = sql.select(predictions.c.record, predictions.c.data).where(
            predictions.c.job_number == self._job_number, predictions.c.record.in_(record_numbers)
        )
        with self._database.read() as connection:
            data_by_record = {row.record: row.data for row in connection.execute(statement)}
        if len(data_by_record) < len(set(record_numbers)):
            raise NotFoundError(JOB_NOT_FOUND_MESSAGE)
        q_tables = _load_q_tables(self._database, self._job_number)
        return [
            decode_prediction(data_by_record[record]).add_q_values(q_tables)
            for record in record_numbers
        ]

    def _build_record_select(self, query: ResultQuery) -> sql.Select[int]:
        """Return the statement that selects the matching record numbers, in sort order."""
        conditions = [
            _INDEX_COLUMNS.job_number == self._job_number,
            self._build_sql_condition(compile_filter(query, self.provenance)),
        ]
        sort_key = self._get_sort_key(query.sort)
        ordering = [sort_key.desc() if query.descending else sort_key.asc()]
        if query.sort != "record":
            ordering = [ordering[0].nulls_last(), _INDEX_COLUMNS.record.asc()]
        return sql.select(_INDEX_COLUMNS.record).where(*conditions).order_by(*ordering)

    def _get_sort_key(self, sort: str) -> sql.ColumnElement[Any]:
        compartments = self.provenance.compartments
        if sort == "locations":
            return sql.func.nullif(_INDEX_COLUMNS.locations, encode_names([]))
        if sort in _SORT_COLUMN_NAMES:
            return _INDEX_COLUMNS[sort]
        if sort.endswith(("_p", "_q")) and sort[:-2] in compartments:
            # q-values are monotonic in p-values, so both sort by the latter.
            return extract_double(_INDEX_COLUMNS.p_values, compartments.index(sort[:-2]))
        validate_choice("sort column", sort, [*_SORT_COLUMN_NAMES, *compartments])
        return extract_double(_INDEX_COLUMNS.scores, compartments.index(sort))

    def _build_sql_condition(self, condition: Condition) -> _SqlCondition:
        match condition:
            case AllOf(conditions):
                return sql.and_(sql.true(), *map(self._build_sql_condition, conditions))
            case AnyOf(conditions):
                return sql.or_(sql.false(), *map(self._build_sql_condition, conditions))
            case Comparison(field, operator, value):
                return cast(_SqlCondition, operator(_INDEX_COLUMNS[field], value))
            case Threshold():
                return self._build_threshold_condition(condition)
            case OneOf(field_name, values):
                return _INDEX_COLUMNS[field_name].in_(list(values))
            case Membership(list_name, name, is_present):
                has_name = _INDEX_COLUMNS[list_name].contains(encode_names([name]), autoescape=True)
                return has_name if is_present else ~has_name
            case HeaderSearch(text):
                return _INDEX_COLUMNS.search_text.contains(text, autoescape=True)
            case IdLookup():
                # The numbers are inlined, because a statement has a limited number of parameters.
                records: sql.BindParameter[Any] = sql.bindparam(
                    None, self._find_records(condition), expanding=True, literal_execute=True
                )
                return _INDEX_COLUMNS.record.in_(records)

    def _build_threshold_condition(self, threshold: Threshold) -> _SqlCondition:
        index = self.provenance.compartments.index(threshold.compartment)
        if threshold.field == "scores":
            return extract_double(_INDEX_COLUMNS.scores, index) >= pack_doubles([threshold.limit])
        max_p: float | None = threshold.limit
        if threshold.field == "q_values":
            q_table = _load_q_tables(self._database, self._job_number).get(
                threshold.compartment, {}
            )
            max_p = max((p for p, q in q_table.items() if q <= threshold.limit), default=None)
        if max_p is None:
            return sql.false()
        return extract_double(_INDEX_COLUMNS.p_values, index) <= pack_doubles([max_p])

    def _find_records(self, lookup: IdLookup) -> list[int]:
        """Scan the job's headers, because SQL cannot extract their aliases."""
        statement = sql.select(_INDEX_COLUMNS.record, _INDEX_COLUMNS.search_text).where(
            _INDEX_COLUMNS.job_number == self._job_number
        )
        if len(lookup.casefolded_ids) <= _MAX_PREFILTERED_IDS:
            searches = AnyOf([HeaderSearch(text) for text in lookup.casefolded_ids])
            statement = statement.where(self._build_sql_condition(searches))
        with self._database.read() as connection:
            rows = connection.execute(statement.execution_options(yield_per=_SCAN_BATCH_SIZE))
            return [record for record, header in rows if lookup.match_header(header)]


def _build_exact_name_condition(search: str) -> _SqlCondition:
    """Match headers in which the last word of `search` is a whole id, accession or field value."""
    name = search.casefold().split()[-1]
    padded_header = sql.literal("|") + _INDEX_COLUMNS.search_text + " "
    patterns = (f"={name} ", f"={name}]", f":{name} ", f"|{name}|", f"|{name} ")
    return sql.or_(*(padded_header.contains(pattern, autoescape=True) for pattern in patterns))


def _read_totals_column[ValueT](
    database: Database, job_number: int, column: sql.Column[ValueT]
) -> ValueT:
    with database.read() as connection:
        value = connection.scalar(sql.select(column).where(totals.c.job_number == job_number))
    if value is None:
        raise NotFoundError(JOB_NOT_FOUND_MESSAGE)
    return value


@lru_cache(maxsize=8)
def _load_q_tables(database: Database, job_number: int) -> QValueTables:
    return decode_q_tables(_read_totals_column(database, job_number, totals.c.q_tables))
