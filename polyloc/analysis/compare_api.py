"""`polyloc.compare`, which the command line also calls."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from polyloc.analysis.enrichment import (
    Comparison,
    ProteinSet,
    compare_gene_list,
    compare_sets,
    validate_set_count,
)
from polyloc.errors import InputError
from polyloc.filtering.id_list import IdSource, load_id_list
from polyloc.prediction import Result, ResultStream
from polyloc.saved_result import open_saved_result

type ResultSource = Result | str | os.PathLike[str]

_JSON_EXTENSION = re.compile(r"(-polyloc)?(\.json)?(\.gz)?$")


def compare(
    results: ResultSource | Iterable[ResultSource] | Mapping[str, ResultSource],
    genes: IdSource | None = None,
) -> Comparison:
    """Compare the compartment shares of several results, or of `genes` and their background.

    A result is a `Result` or the path of a saved JSON, and a mapping gives each a name. `genes` is
    a path, or an iterable of ids, accessions or gene names; `results` is then its one background.
    """
    if isinstance(results, Result | str | os.PathLike):
        results = [results]
    if isinstance(results, Mapping):
        named_sources = [(str(name), source) for name, source in results.items()]
    else:
        named_sources = [(_get_default_name(source), source) for source in results]
    if genes is None:
        validate_set_count(len(named_sources))
        return compare_sets([_count_calls(name, source) for name, source in named_sources])
    if len(named_sources) != 1:
        raise InputError(
            f"Received {len(named_sources)} results. A gene list needs exactly one, its background."
        )
    gene_names = load_id_list(genes)
    with _open_result(named_sources[0][1]) as result:
        calls = ((item.protein.header or item.id, item.locations) for item in result.predictions)
        return compare_gene_list(gene_names, result.provenance, calls)


def _get_default_name(source: ResultSource) -> str:
    if isinstance(source, str | os.PathLike):
        return _JSON_EXTENSION.sub("", Path(source).name, count=1)
    return ""


def _count_calls(name: str, source: ResultSource) -> ProteinSet:
    with _open_result(source) as result:
        calls = (prediction.locations for prediction in result.predictions)
        return ProteinSet.from_calls(name, result.provenance, calls)


def _open_result(source: object) -> AbstractContextManager[Result | ResultStream]:
    if isinstance(source, Result):
        return nullcontext(source)
    if isinstance(source, str | os.PathLike):
        return open_saved_result(Path(source))
    raise InputError(
        f"Unsupported result type {type(source).__name__}. "
        "Expected a polyloc.Result, or the path of a result saved as JSON."
    )
