"""`manifest.json`: the index of a model directory. The field names are its keys."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from polyloc.core.files import hash_file
from polyloc.encoder.embedding import Window
from polyloc.encoder.weights import EncoderSource
from polyloc.errors import ModelError
from polyloc.integration.methods.registry import METHODS

FORMAT_VERSION = 3
MANIFEST_FILE = "manifest.json"


class ModeEntry(BaseModel):
    # An element key is the name of a directory under `<domain>/elements`.
    elements: tuple[str, ...]
    """Keys of the built-in elements that always run."""
    methods: tuple[str, ...]
    """Directories under `<domain>/modes/<mode>`. The first is the default."""
    on_demand: tuple[str, ...] = ()
    """Keys of the built-in elements that run only if the selected method reads them."""
    outside: tuple[str, ...] = ()
    """Keys of the external elements that the integrators were fitted to."""

    @property
    def element_keys(self) -> tuple[str, ...]:
        return (*self.elements, *self.on_demand, *self.outside)

    def get_input_keys(self, method: str) -> tuple[str, ...]:
        """Return the keys of the elements whose opinions `method` was fitted to."""
        if METHODS[method].reads_on_demand:
            return self.element_keys
        return (*self.elements, *self.outside)


class DomainEntry(BaseModel):
    compartments: tuple[str, ...]
    organisms: tuple[str, ...]
    modes: dict[str, ModeEntry]
    """The first is the default."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    encoder: EncoderSource
    """The frozen encoder, for the elements that read one. Only those download it."""
    window: Window
    domains: dict[str, DomainEntry]
    training_data: dict[str, str]
    """A description of each component's training set."""
    downloading_modes: tuple[str, ...] = ()
    """The modes that read a network whose encoder is not part of the model."""
    checksums: dict[str, str] = {}
    """SHA-256 by relative path."""
    quality: dict[str, Any] = {}


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest in `directory` and verify its checksums. Raises `ModelError`."""
    manifest_path = directory / MANIFEST_FILE
    try:
        document = json.loads(manifest_path.read_bytes())
        if document["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"The model in {directory} has format_version {document['format_version']}, but "
                f"this release supports at most {FORMAT_VERSION}. Upgrade to a newer polyloc."
            )
        manifest = Manifest.model_validate(document)
    except FileNotFoundError:
        raise ModelError(
            f"{directory} is not a model: it contains no {MANIFEST_FILE}. "
            "Specify a directory that `polyloc train` wrote."
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{manifest_path} cannot be read: {error}") from error
    for relative_path, checksum in manifest.checksums.items():
        path = directory / relative_path
        if not path.is_file() or hash_file(path) != checksum:
            raise ModelError(
                f"{path} is missing or damaged: expected a file with the SHA-256 checksum in "
                f"{MANIFEST_FILE}. Copy the model again."
            )
    return manifest


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Write `manifest` to `directory`, with the checksum of every other file there."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    checksums = {path.relative_to(directory).as_posix(): hash_file(path) for path in paths}
    checksums.pop(MANIFEST_FILE, None)
    manifest = manifest.model_copy(update={"checksums": checksums})
    (directory / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1) + "\n")
