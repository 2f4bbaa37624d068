"""A job's totals, which depend on all of its predictions: the summary and the q-value tables."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sql
from pydantic import BaseModel, Field

from polyloc.integration.significance import PValueCounter
from polyloc.jobs.results.search_index import decode_names, unpack_doubles
from polyloc.jobs.storage.result_store import TotalsRow
from polyloc.jobs.storage.tables import result_index

type QValueTables = dict[str, dict[float, float]]
"""For each compartment, the q-value of each p-value."""

_BATCH_SIZE = 5000


# The names, fields and descriptions of `Dual` and `Summary` are part of the OpenAPI document.
class Dual(BaseModel):
    locations: tuple[str, ...]
    count: int


class Summary(BaseModel):
    """Counts of proteins."""

    records: int
    scored: int
    skipped: int = Field(description="Records without scores; each one's note says why.")
    weak: int
    disagreeing: int
    calls: dict[str, int] = Field(description="A protein counts in each of its compartments.")
    dual: list[Dual] = Field(description="Calls of two or more compartments, most common first.")
    signals: dict[str, int]
    motifs: dict[str, int]
    membrane_types: dict[str, int]


class _ScoredRow(NamedTuple):
    p_values: bytes
    locations: str
    signal: str | None
    membrane_type: str | None
    motifs: str
    weak: bool
    disagreement: bool


def compute_totals(
    connection: sql.Connection, job_number: int, record_count: int, compartments: Sequence[str]
) -> TotalsRow:
    """Aggregate a job's rows of `result_index`."""
    p_value_counter = PValueCounter()
    call_counts: Counter[tuple[str, ...]] = Counter()
    signal_counts: Counter[str | None] = Counter()
    membrane_type_counts: Counter[str | None] = Counter()
    motif_counts: Counter[str] = Counter()
    weak_count = disagreement_count = 0
    for row in _iter_scored_rows(connection, job_number, record_count):
        p_values = dict(zip(compartments, unpack_doubles(row.p_values), strict=True))
        p_value_counter.add_p_values(p_values)
        call_counts[tuple(sorted(decode_names(row.locations), key=compartments.index))] += 1
        signal_counts[row.signal] += 1
        membrane_type_counts[row.membrane_type] += 1
        motif_counts.update(decode_names(row.motifs))
        weak_count += row.weak
        disagreement_count += row.disagreement
    summary = Summary(
        records=record_count,
        scored=call_counts.total(),
        skipped=record_count - call_counts.total(),
        weak=weak_count,
        disagreeing=disagreement_count,
        calls={
            name: sum(count for call, count in call_counts.items() if name in call)
            for name in compartments
        },
        dual=[
            Dual(locations=call, count=count)
            for call, count in call_counts.most_common()
            if len(call) > 1
        ],
        signals=_sort_non_null_counts(signal_counts),
        motifs=dict(motif_counts.most_common()),
        membrane_types=_sort_non_null_counts(membrane_type_counts),
    )
    q_tables = _encode_q_tables(p_value_counter.compute_q_tables())
    return TotalsRow(summary=summary.model_dump(), q_tables=q_tables)


def count_organisms(connection: sql.Connection, job_number: int) -> dict[str, int]:
    """Return the number of proteins in each group of a mixed sample."""
    statement = (
        sql.select(result_index.c.organism, sql.func.count())
        .where(result_index.c.job_number == job_number)
        .group_by(result_index.c.organism)
    )
    return {organism: count for organism, count in connection.execute(statement) if organism}


def decode_q_tables(data: bytes) -> QValueTables:
    return {name: dict(pairs) for name, pairs in json.loads(zlib.decompress(data)).items()}


def _encode_q_tables(q_tables: QValueTables) -> bytes:
    # Lists of pairs, because JSON keys cannot be numbers.
    pairs = {name: list(table.items()) for name, table in q_tables.items()}
    return zlib.compress(json.dumps(pairs).encode(), 1)


def _iter_scored_rows(
    connection: sql.Connection, job_number: int, record_count: int
) -> Iterator[_ScoredRow]:
    statement = (
        sql.select(*(result_index.c[name] for name in _ScoredRow._fields))
        .where(result_index.c.job_number == job_number, result_index.c.call_count > 0)
        .order_by(result_index.c.record)
    )
    for first_record in range(1, record_count + 1, _BATCH_SIZE):
        is_in_batch = result_index.c.record.between(first_record, first_record + _BATCH_SIZE - 1)
        yield from map(_ScoredRow._make, connection.execute(statement.where(is_in_batch)))


def _sort_non_null_counts(counts: Counter[str | None]) -> dict[str, int]:
    return {name: count for name, count in counts.most_common() if name is not None}
