"""Pairs each input file of `polyloc predict` with its output and its checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polyloc.errors import InputError

_STANDARD_STREAM = Path("-")


@dataclass(frozen=True)
class PredictTask:
    input_path: Path
    output_path: Path | None

    @property
    def checkpoint_directory(self) -> Path | None:
        """None unless the output is a regular file."""
        path = self.output_path
        if path is None or path == _STANDARD_STREAM or (path.exists() and not path.is_file()):
            return None
        # Resolving finds the file behind /dev/stdout.
        return Path(f"{path.resolve()}.checkpoint")


def plan_tasks(
    input_paths: Sequence[Path], output_path: Path | None, extension: str
) -> list[PredictTask]:
    """If `output_path` is a directory, name each result like its input, with `extension`."""
    if output_path is None or not output_path.is_dir():
        if len(input_paths) > 1:
            raise InputError(
                f"There are {len(input_paths)} input files, so -o must name an existing directory "
                "for their results. For one table, concatenate the files."
            )
        return [PredictTask(input_paths[0], output_path)]
    tasks: dict[str, PredictTask] = {}
    for path in input_paths:
        if not path.expanduser().exists():
            raise InputError(
                f"{path} is not a file. With a directory for -o, each input must be one."
            )
        name = f"{Path(path.name.removesuffix('.gz')).stem}.{extension}"
        # Some file systems ignore case.
        if other := tasks.get(name.casefold()):
            raise InputError(
                f"{other.input_path} and {path} would both be written to {name}. Rename one."
            )
        tasks[name.casefold()] = PredictTask(path, output_path / name)
    return list(tasks.values())
