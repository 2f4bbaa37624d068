"""Options that several commands share, and the parsers of their values."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyloc.errors import InputError, PolylocError
from polyloc.proteins.organisms import AUTO, ORGANISMS

if TYPE_CHECKING:
    from polyloc.training.stage_cache import StageCache

# Typer does not resolve aliases made with the `type` statement.
ModelOption = Annotated[Path | None, typer.Option("--model", help="A folder from `polyloc train`.")]
OrganismOption = Annotated[
    str, typer.Option("--organism", help=f"One of {AUTO}, {', '.join(ORGANISMS)}.")
]
ModeOption = Annotated[
    str | None,
    typer.Option(
        "--mode",
        help="standard; fast: less accurate, no encoder; or, if the model has it, accurate: "
        "seconds per protein, after one download of 2.6 GB.",
    ),
]
MethodOption = Annotated[str | None, typer.Option("--method", help="How opinions are integrated.")]
ModelOutputOption = Annotated[
    Path, typer.Option("--output", "-o", help="The model folder to write.")
]
CacheOption = Annotated[
    Path | None,
    typer.Option("--cache", help="Where finished stages are kept, so that a run resumes."),
]
ThreadsOption = Annotated[int | None, typer.Option("--threads", min=1, help="Default: all cores.")]

_NO_ELEMENTS = "none"


def parse_name_list(values: Iterable[str] | None) -> tuple[str, ...]:
    """Split the values of a repeatable option at commas, and drop empty and repeated names."""
    names = (name.strip() for value in values or () for name in value.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def parse_element_names(values: Iterable[str] | None) -> tuple[str, ...] | None:
    """Parse `--elements`, where whitespace also separates names and `none` adds no name.

    Returns None if the option is absent.
    """
    if not values:
        return None
    names = parse_name_list(word for value in values for word in value.split())
    return tuple(name for name in names if name != _NO_ELEMENTS)


def parse_tool_paths(option: str, values: Iterable[str] | None) -> dict[str, list[Path]]:
    """Group the `TOOL=FILE` values of `option` by tool name, which is case-insensitive."""
    paths_by_tool: dict[str, list[Path]] = {}
    for value in values or ():
        raw_tool, _, path = value.partition("=")
        tool = raw_tool.strip().lower()
        if not tool or not path:
            raise InputError(f"{option} takes TOOL=FILE, as in deeploc=results.csv, not {value!r}.")
        paths_by_tool.setdefault(tool, []).append(Path(path))
    return paths_by_tool


def parse_unique_tool_paths(option: str, values: Iterable[str] | None) -> dict[str, Path]:
    """Like `parse_tool_paths`, for an option that takes one file per tool."""
    paths_by_tool = parse_tool_paths(option, values)
    for tool, paths in paths_by_tool.items():
        if len(paths) > 1:
            raise InputError(
                f"{option} names {tool} twice, with {paths[0]} and {paths[1]}. "
                "Concatenate the files."
            )
    return {tool: paths[0] for tool, paths in paths_by_tool.items()}


def create_stage_cache(cache_directory: Path | None, threads: int | None) -> StageCache:
    """Apply `--cache` and `--threads`. Raises `PolylocError` without the train extra."""
    if missing_modules := [name for name in ("torch", "scldata") if not find_spec(name)]:
        raise PolylocError(
            f"Training needs the train extra ({', '.join(missing_modules)} not found). "
            'In the checkout: pip install ".[train]"'
        )
    import torch
    from platformdirs import user_cache_path

    from polyloc.core.concurrency import count_available_cores
    from polyloc.settings import Settings
    from polyloc.training.stage_cache import StageCache

    threads = threads or Settings().threads
    torch.set_num_threads(threads or count_available_cores())
    return StageCache(cache_directory or user_cache_path("polyloc") / "training", threads)
