"""The files that hold the finished predictions of a run, from which it can resume."""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

_SUFFIX = ".predictions"


@contextmanager
def open_checkpoint(directory: Path | None, fingerprint: str) -> Iterator[IO[bytes]]:
    """Open the file of the run with `fingerprint` for reading and appending.

    It is a temporary file if `directory` is None, or if an identical run is in progress.
    """
    with ExitStack() as stack:
        file: IO[bytes] | None = None
        if directory:
            directory.mkdir(mode=0o700, exist_ok=True)
            file = stack.enter_context((directory / f"{fingerprint}{_SUFFIX}").open("a+b"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                file = None
        yield file or stack.enter_context(tempfile.TemporaryFile())


def remove_checkpoints(directory: Path) -> None:
    """Remove the checkpoints in `directory`, and the directory unless it holds other files."""
    for path in directory.glob(f"*{_SUFFIX}"):
        path.unlink(missing_ok=True)
    with suppress(OSError):
        directory.rmdir()
