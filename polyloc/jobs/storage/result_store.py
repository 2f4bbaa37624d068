"""Rows of the result tables, and their insertion and deletion. `jobs.results` queries them."""

import zlib
from collections.abc import Iterable
from typing import TypedDict

import sqlalchemy as sql

from polyloc.jobs.storage.tables import predictions, result_index, totals
from polyloc.prediction import PREDICTION_JSON, Prediction


class PredictionRow(TypedDict):
    record: int
    data: bytes


class IndexRow(TypedDict):
    record: int
    length: int
    call_count: int
    weak: bool
    disagreement: bool
    tm_helices: int | None
    signal: str | None
    organism: str | None
    membrane_type: str | None
    locations: str
    motifs: str
    scores: bytes | None
    p_values: bytes | None
    id: bytes
    search_text: str


class TotalsRow(TypedDict):
    summary: dict[str, object]
    q_tables: bytes


def encode_prediction(prediction: Prediction) -> PredictionRow:
    data = zlib.compress(PREDICTION_JSON.dump_json(prediction), 1)
    return PredictionRow(record=prediction.protein.record, data=data)


def decode_prediction(data: bytes) -> Prediction:
    return PREDICTION_JSON.validate_json(zlib.decompress(data))


def insert_results(
    connection: sql.Connection,
    job_number: int,
    prediction_rows: Iterable[PredictionRow],
    index_rows: Iterable[IndexRow],
) -> None:
    for table, rows in (predictions, prediction_rows), (result_index, index_rows):
        connection.execute(sql.insert(table), [{"job_number": job_number, **row} for row in rows])


def insert_totals(connection: sql.Connection, job_number: int, totals_row: TotalsRow) -> None:
    connection.execute(sql.insert(totals), {"job_number": job_number, **totals_row})


def delete_results(connection: sql.Connection, job_number: int) -> None:
    """Delete the predictions that an unfinished job has stored so far."""
    for table in predictions, result_index:
        connection.execute(sql.delete(table).where(table.c.job_number == job_number))
