"""Encodes the row of `result_index` by which a prediction is searched, sorted and filtered.

A model may have any number of compartments, so their values share one column of big-endian
doubles. No value is negative, so byte order equals numeric order.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sql

from polyloc.jobs.storage.result_store import IndexRow
from polyloc.pipeline.annotations import get_membrane_type, get_motif_kinds, has_disagreement
from polyloc.prediction import Prediction

_DOUBLE_BYTES = 8
_MAX_ID_BYTES = 100


def build_index_row(prediction: Prediction, compartments: Sequence[str]) -> IndexRow:
    protein = prediction.protein
    return IndexRow(
        record=protein.record,
        length=len(protein.sequence),
        call_count=len(prediction.locations),
        weak=prediction.weak,
        disagreement=has_disagreement(prediction),
        tm_helices=prediction.tm_helices,
        signal=prediction.signal,
        organism=prediction.organism or None,
        membrane_type=get_membrane_type(prediction),
        locations=encode_names(prediction.locations),
        motifs=encode_names(get_motif_kinds(prediction)),
        scores=_pack_compartment_values(prediction.scores, compartments),
        p_values=_pack_compartment_values(prediction.p_values, compartments),
        # Bytes sort identically under every database collation.
        id=protein.id.casefold().encode()[:_MAX_ID_BYTES],
        search_text=(protein.header or protein.id).casefold(),
    )


def encode_names(names: Iterable[str]) -> str:
    """Delimit `names` with `|`, so that `encode_names([name])` is a substring for each name."""
    return "|".join(["", *names, ""])


def decode_names(encoded_names: str) -> list[str]:
    return encoded_names.split("|")[1:-1]


def pack_doubles(values: Sequence[float]) -> bytes:
    # `abs` clears the sign bit of -0.0, which would otherwise sort last.
    return struct.pack(f">{len(values)}d", *map(abs, values))


def unpack_doubles(data: bytes) -> tuple[float, ...]:
    return struct.unpack(f">{len(data) // _DOUBLE_BYTES}d", data)


def extract_double(column: sql.Column[bytes], index: int) -> sql.ColumnElement[bytes]:
    """Return the SQL expression for the bytes of the double at `index` in `column`."""
    return sql.func.substr(column, index * _DOUBLE_BYTES + 1, _DOUBLE_BYTES, type_=sql.LargeBinary)


def _pack_compartment_values(
    values: Mapping[str, float], compartments: Sequence[str]
) -> bytes | None:
    return pack_doubles([values[name] for name in compartments]) if values else None
