"""The output and filter options of the commands that write a result."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from polyloc.errors import InputError, validate_choice

if TYPE_CHECKING:
    from polyloc.export import Format
    from polyloc.filtering.language import ResultFilter
    from polyloc.filtering.matching import PredictionSelector
    from polyloc.prediction import ResultStream

OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Default: standard output.")
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="tsv, csv, json, xlsx, gff3, fasta, mature, html or gaf; or the layout of signalp, "
        "signalp-gff3, targetp, tmhmm, phobius, deeploc or 3line. Default: by -o's ending.",
    ),
]
FilterOption = Annotated[
    list[str] | None,
    typer.Option(
        "--filter",
        metavar="FILTER",
        help="Keep matching records: secretome, surfaceome, membrane, or NAME=VALUE such as "
        "location=nucleus or min_length=50. Repeatable.",
    ),
]
IdsOption = Annotated[
    list[Path] | None,
    typer.Option("--ids", metavar="FILE", help="Keep the records whose ids this file lists."),
]


def get_output_format(format_name: str | None, output_path: Path | None) -> Format:
    """Return the format that `--format` names, or else that of the extension, or else TSV."""
    from polyloc.export import FORMATS

    extension = output_path.suffix.removeprefix(".").lower() if output_path else ""
    format_name = format_name or (extension if extension in FORMATS else "tsv")
    return FORMATS[validate_choice("format", format_name, FORMATS)]


def parse_filter_options(
    expressions: Iterable[str] | None, id_paths: Iterable[Path] | None
) -> ResultFilter:
    from polyloc.filtering.id_list import load_id_list
    from polyloc.filtering.language import parse_filter

    id_filters = ({"id": load_id_list(path)} for path in id_paths or ())
    return parse_filter(*expressions or (), *id_filters)


def write_selection(
    output_file: IO[bytes],
    output_format: Format,
    selector: PredictionSelector,
    source: ResultStream,
) -> None:
    """Write the matching predictions, and report their count on standard error."""
    from polyloc.report.methods_text import describe_selection

    with selector.select_stream(source) as selected:
        output_file.writelines(
            output_format.write(selected.provenance, selected.predictions, selected.warnings)
        )
    print_warnings(selected.warnings[len(source.warnings) :])
    if selection_text := describe_selection(selected.provenance):
        typer.echo(selection_text, err=True)


def validate_output_path(output_path: Path | None, input_paths: Iterable[Path]) -> None:
    if output_path and output_path.is_file():
        for path in map(Path.expanduser, input_paths):
            if path.is_file() and output_path.samefile(path):
                raise InputError(
                    f"The output would replace the input {path}. Name another file with -o."
                )


def open_output(output_path: Path | None) -> AbstractContextManager[IO[bytes]]:
    """Open standard output, or a file that replaces `output_path` only if the run succeeds."""
    from polyloc.core.files import open_atomic

    if output_path is None or str(output_path) == "-":
        return nullcontext(sys.stdout.buffer)
    return open_atomic(output_path)


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)
