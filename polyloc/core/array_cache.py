"""A disk cache of arrays that are derived from a model, which shortens start-up."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from polyloc.core.files import open_atomic
from polyloc.errors import InputError
from polyloc.version import __version__

type Arrays = dict[str, NDArray[Any]]

_MAX_CACHE_BYTES = 500 << 20
_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def cache_arrays(package: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
    """Return `compute()`, which must depend only on `repr(key)` and on the code in `package`.

    `package` is a directory under `polyloc`. A cache that cannot be read or written is ignored.
    """
    digest = hashlib.sha256(repr((__version__, key)).encode())
    for source_path in sorted((_PACKAGE_DIRECTORY / package).rglob("*.py")):
        digest.update(source_path.read_bytes())
    directory = user_cache_path("polyloc") / "arrays"
    path = directory / f"{package}-{digest.hexdigest()[:32]}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)
    arrays = compute()
    with suppress(OSError, InputError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_atomic(path) as file:
            # `save` ignores strides.
            file.write(save({name: array.copy("C") for name, array in arrays.items()}))
            file.flush()
            os.fsync(file.fileno())
        _remove_oldest_entries(directory)
    return arrays


def _remove_oldest_entries(directory: Path) -> None:
    total_bytes = 0
    for path in sorted(directory.glob("*.safetensors"), key=os.path.getmtime, reverse=True):
        total_bytes += path.stat().st_size
        if total_bytes > _MAX_CACHE_BYTES:
            path.unlink()
