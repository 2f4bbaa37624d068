"""`polyloc predict`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from polyloc.cli.options import (
    MethodOption,
    ModelOption,
    ModeOption,
    OrganismOption,
    ThreadsOption,
    parse_element_names,
    parse_tool_paths,
)
from polyloc.cli.output import (
    FilterOption,
    FormatOption,
    IdsOption,
    OutputOption,
    get_output_format,
    open_output,
    parse_filter_options,
    print_warnings,
    validate_output_path,
    write_selection,
)
from polyloc.cli.predict_tasks import plan_tasks
from polyloc.errors import InputError
from polyloc.proteins.organisms import AUTO

if TYPE_CHECKING:
    from polyloc.elements.protocol import Element


def predict_file(
    files: Annotated[
        list[Path], typer.Argument(help="FASTA, plain or gzipped; - is standard input.")
    ],
    output_path: OutputOption = None,
    format_name: FormatOption = None,
    filter_expressions: FilterOption = None,
    id_paths: IdsOption = None,
    organism: OrganismOption = AUTO,
    mode: ModeOption = None,
    method: MethodOption = None,
    null: Annotated[
        str,
        typer.Option(
            "--null", help="What p-values compare with: held-out proteins, or random ones."
        ),
    ] = "held-out",
    model_directory: ModelOption = None,
    uploads: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="TOOL=FILE",
            help="Count in another tool's result file. `polyloc elements` lists the tools.",
        ),
    ] = None,
    elements: Annotated[
        list[str] | None,
        typer.Option(
            "--elements",
            metavar="NAME,...",
            help="The configured outside elements to ask, or none. Default: the local commands.",
        ),
    ] = None,
    threads: ThreadsOption = None,
    device: Annotated[
        str, typer.Option("--device", help="For the encoder: cpu, cuda, or auto to prefer a GPU.")
    ] = "auto",
    translate: Annotated[
        str | None,
        typer.Option("--translate", help="The input is DNA or RNA: cds, transcripts or contigs."),
    ] = None,
    genetic_code: Annotated[
        int | None,
        typer.Option("--genetic-code", help="The NCBI table for cds or transcripts. Default: 1."),
    ] = None,
) -> None:
    """Predict each protein in a FASTA file. With several files, -o names a directory."""
    from polyloc.filtering.matching import PredictionSelector
    from polyloc.pipeline.builder import build_local_pipeline
    from polyloc.pipeline.checkpoint import remove_checkpoints
    from polyloc.pipeline.executor import run_pipeline
    from polyloc.prediction import Null, Options, ResultStream
    from polyloc.proteins.reader import spool_proteins
    from polyloc.proteins.translation import parse_translation
    from polyloc.settings import Settings

    is_directory = output_path is not None and output_path.is_dir()
    output_format = get_output_format(format_name, None if is_directory else output_path)
    result_filter = parse_filter_options(filter_expressions, id_paths)
    upload_paths = parse_tool_paths("--with", uploads)
    if upload_paths and len(files) > 1:
        raise InputError(f"--with takes the results of one input file, not of {len(files)}.")
    tasks = plan_tasks(files, output_path, output_format.extension)
    for task in tasks:
        validate_output_path(
            task.output_path, [*files, *chain(*upload_paths.values()), *(id_paths or ())]
        )
    translation = parse_translation(translate, genetic_code)
    settings = Settings()
    threads = threads or settings.threads

    for task in tasks:
        if len(tasks) > 1:
            typer.echo(f"Predicting {task.input_path} into {task.output_path}.", err=True)
        with (
            spool_proteins(task.input_path, translation) as (proteins, input_warnings),
            # The output is opened first, so that an invalid path fails before any element runs.
            open_output(task.output_path) as output_file,
        ):
            print_warnings(input_warnings)
            if skipped_count := sum(protein.skipped for protein in proteins):
                print_warnings([f"skipped {skipped_count:,} record(s); the note column says why."])
            pipeline = build_local_pipeline(
                proteins,
                Options(organism, mode, method, cast(Null, null)),
                settings,
                model_directory=model_directory,
                element_names=parse_element_names(elements),
                upload_paths=upload_paths,
                device=device,
                threads=threads,
            )
            output_format.validate_provenance(pipeline.provenance)
            selector = PredictionSelector(result_filter, pipeline.provenance)
            _print_external_elements(pipeline.configured_elements)
            with _show_progress(len(proteins)) as update_progress:
                output = run_pipeline(
                    pipeline,
                    proteins,
                    threads,
                    update_progress,
                    task.checkpoint_directory,
                )
                print_warnings(output.warnings)
                warnings = (*input_warnings, *output.warnings)
                source = ResultStream(output.provenance, output.predictions, warnings)
                write_selection(output_file, output_format, selector, source)
    for task in tasks:
        if task.checkpoint_directory:
            remove_checkpoints(task.checkpoint_directory)


@contextmanager
def _show_progress(record_count: int) -> Iterator[Callable[[int], None] | None]:
    """Yield a function that advances a progress bar, or None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        # The refresh thread would keep `map_in_processes` from forking.
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task_id = progress.add_task("Predicting", total=record_count)

    def update_progress(scored_count: int) -> None:
        progress.start()
        progress.update(task_id, advance=scored_count, refresh=True)
        if progress.finished:
            progress.stop()

    try:
        yield update_progress
    finally:
        progress.stop()


def _print_external_elements(elements: Sequence[Element]) -> None:
    for info in (element.info for element in elements):
        if info.sends_sequences_to:
            typer.echo(f"Sending sequences to {info.sends_sequences_to} for {info.name}.", err=True)
        elif sys.stderr.isatty():
            typer.echo(f"Running {info.name}.", err=True)
