"""The entry points for Python programs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from polyloc.filtering.language import FilterExpression, parse_filter
from polyloc.filtering.matching import PredictionSelector
from polyloc.pipeline.builder import UploadPaths, build_local_pipeline
from polyloc.pipeline.executor import run_pipeline
from polyloc.prediction import Null, Options, Result, ResultStream
from polyloc.proteins.organisms import AUTO
from polyloc.proteins.python_input import ProteinSource, load_proteins
from polyloc.proteins.translation import NucleotideType, parse_translation
from polyloc.saved_result import open_saved_result
from polyloc.settings import Settings


def predict(
    path_or_sequences: ProteinSource,
    organism: str = AUTO,
    *,
    mode: str | None = None,
    method: str | None = None,
    null: Null = "held-out",
    model: str | os.PathLike[str] | None = None,
    elements: Sequence[str] | None = None,
    uploads: UploadPaths | None = None,
    threads: int | None = None,
    device: str = "auto",
    translate: NucleotideType | None = None,
    genetic_code: int | None = None,
    filters: FilterExpression = "",
) -> Result:
    """Predict the subcellular location of each protein.

    `path_or_sequences` is a path, a file's text, an open file, one sequence in capitals, a mapping
    from ids to sequences, a pandas DataFrame or Series, or an iterable of sequences,
    (id, sequence) pairs or Biopython records. Any other type raises `InputError`.

    `translate` says that the sequences are DNA or RNA, and `genetic_code` is an NCBI table.
    `elements` names the configured external elements to run; None runs the operator's defaults.
    `uploads` adds other tools' result files, such as `{"deeploc": "results.csv"}`. A list of
    paths joins several files of one tool.
    `device` runs the encoder on "cpu" or "cuda"; "auto" prefers a GPU, if one is usable.
    `filters` keeps only the matching records, as `filter_result` does.
    """
    result_filter = parse_filter(filters)
    proteins, input_warnings = load_proteins(
        path_or_sequences, parse_translation(translate, genetic_code)
    )
    settings = Settings()
    threads = threads or settings.threads
    pipeline = build_local_pipeline(
        proteins,
        Options(organism, mode, method, null),
        settings,
        model_directory=model,
        element_names=[elements] if isinstance(elements, str) else elements,
        upload_paths=uploads,
        device=device,
        threads=threads,
    )
    selector = PredictionSelector(result_filter, pipeline.provenance)
    output = run_pipeline(pipeline, proteins, threads)
    warnings = (*input_warnings, *output.warnings)
    return selector.select_result(ResultStream(output.provenance, output.predictions, warnings))


def load(path: str | os.PathLike[str], *, filters: FilterExpression = "") -> Result:
    """Read a result that was saved as JSON, plain or gzipped, keeping the matches of `filters`."""
    result_filter = parse_filter(filters)
    with open_saved_result(Path(path)) as source:
        return PredictionSelector(result_filter, source.provenance).select_result(source)


def filter_result(result: Result, *filters: FilterExpression, **parameters: Any) -> Result:
    """Return the records that match all of `filters` and `parameters`. Q-values do not change.

    For example: `filter_result(result, "secretome", max_length=300)`. An unknown or repeated
    parameter raises `InputError`.
    """
    result_filter = parse_filter(*filters, parameters)
    return PredictionSelector(result_filter, result.provenance).select_result(result)
