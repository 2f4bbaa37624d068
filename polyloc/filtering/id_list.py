"""Reads a list of gene names or ids, as people paste it or save it from a table."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from polyloc.core.files import open_seekable, read_lines
from polyloc.errors import InputError, LimitError

MAX_ID_COUNT = 200_000

type IdSource = str | os.PathLike[str] | Iterable[str]

_NAME = re.compile(r"""[^\s,;">]+""")
_NUMERIC_COLUMN = re.compile(r"[,;]\s?(?:-\d|\d{1,20}\.\d)")
_TABLE_HEADER = re.compile(
    r'"?(?:(?:gene|protein)s?[ _.]?(?:ids|names|symbols)?)?(?:id|name|symbol|accession|entry)?'
    r'"? ?(?:[,;\t]|$)',
    re.IGNORECASE,
)


def load_id_list(source: IdSource) -> list[str]:
    """Read the file at a path, or validate an iterable of names."""
    if isinstance(source, str | os.PathLike):
        with open_seekable(Path(source)) as file:
            return read_id_list(file)
    return _collect_names(str(name).strip() for name in source)


def read_id_list(file: IO[bytes], max_bytes: int | None = None) -> list[str]:
    """Return the distinct names of a list, of a table's first column or of FASTA records."""
    lines = (line for line in read_lines(file, max_bytes) if line.strip() and line[0] != "#")
    return _collect_names(_parse_names(lines))


def _parse_names(lines: Iterator[str]) -> Iterator[str]:
    first_line = next(lines, "")
    has_header = bool(_TABLE_HEADER.match(first_line))
    for line in lines if has_header else chain([first_line], lines):
        if first_line.startswith(">"):
            yield from line[1:].split()[:1] if line.startswith(">") else ()
            continue
        if has_header or "\t" in line or _NUMERIC_COLUMN.search(line):
            line = re.split(r"[,;\t]", line, maxsplit=1)[0]
        yield from (match[0] for match in _NAME.finditer(line))


def _collect_names(names: Iterable[str]) -> list[str]:
    name_by_key: dict[str, str] = {}
    for count, name in enumerate(filter(None, names), start=1):
        if count > MAX_ID_COUNT:
            raise LimitError(
                f"The list of ids or genes is over the limit of {MAX_ID_COUNT:,} names."
            )
        name_by_key.setdefault(name.casefold(), name)
    if not name_by_key:
        raise InputError("The list of ids or genes is empty. Give one id or gene name per line.")
    return list(name_by_key.values())
