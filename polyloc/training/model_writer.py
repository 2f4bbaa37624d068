"""Writes fitted elements and integrators to a model directory."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json
from safetensors.numpy import save

from polyloc.core.arrays import IndexArray
from polyloc.core.files import hash_file
from polyloc.elements.builtin.base import SPEC_FILE, read_element_spec
from polyloc.elements.builtin.homology import REFERENCE_FILE, REFERENCE_SCORES_FILE
from polyloc.encoder.multitask_network import read_network_spec
from polyloc.errors import InputError
from polyloc.model.loader import EXTERNAL_INFO_FILE, HELD_OUT_FILE, NETWORKS_DIRECTORY
from polyloc.model.manifest import MANIFEST_FILE, DomainEntry, Manifest, write_manifest
from polyloc.training.data.records import compute_stored_order
from polyloc.training.fitted_element import FittedElement
from polyloc.training.integrator_trainer import IntegratorTrainer


def list_element_keys(entry: DomainEntry) -> list[str]:
    """List the elements of all modes of `entry`, without duplicates."""
    return list(dict.fromkeys(key for mode in entry.modes.values() for key in mode.element_keys))


def validate_output_directory(output_directory: Path) -> None:
    """Raise `InputError` unless `output_directory` is absent, empty or an existing model."""
    if output_directory.is_file():
        raise InputError(
            f"The output path {output_directory} is a file, but a model is a directory. "
            "Name a new directory."
        )
    if (
        output_directory.exists()
        and not _list_model_paths(output_directory)
        and any(output_directory.iterdir())
    ):
        raise InputError(
            f"The output directory {output_directory} holds other files and no {MANIFEST_FILE}. "
            "Name a new directory, or a model to replace."
        )


def write_model(
    output_directory: Path,
    manifest: Manifest,
    trainers: Mapping[str, IntegratorTrainer],
    network_directories: Mapping[str, Path],
    extra_files: Mapping[str, Path] | None = None,
) -> None:
    """Fit the integrators of `trainers`, which is keyed by domain, and write the model.

    Of `network_directories`, which is keyed by name, those that an element reads are copied.
    `extra_files` maps relative paths in the model to files to copy. An existing model is replaced
    only when the new one is complete; other files in `output_directory` are preserved.
    """
    validate_output_directory(output_directory)
    output_directory = output_directory.resolve()
    parent_directory = output_directory.parent
    parent_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent_directory, prefix=".polyloc-") as temporary_name:
        staging_directory = Path(temporary_name, "new")
        for domain, trainer in trainers.items():
            _write_domain(staging_directory / domain, manifest.domains[domain], trainer)
        for relative_path, source_path in (extra_files or {}).items():
            (staging_directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source_path, staging_directory / relative_path)
        _copy_networks(staging_directory, network_directories)
        downloading_modes = _list_downloading_modes(staging_directory, manifest)
        write_manifest(
            staging_directory, manifest.model_copy(update={"downloading_modes": downloading_modes})
        )
        if output_directory.exists():
            for user_path in set(output_directory.iterdir()) - _list_model_paths(output_directory):
                user_path.rename(staging_directory / user_path.name)
            output_directory.rename(Path(temporary_name, "old"))
        staging_directory.rename(output_directory)


def _list_model_paths(directory: Path) -> set[Path]:
    """Return the top-level paths in `directory` that its manifest lists, and the manifest."""
    manifest_path = directory / MANIFEST_FILE
    if not manifest_path.is_file():
        return set()
    try:
        checksums = Manifest.model_validate_json(manifest_path.read_bytes()).checksums
    except ValidationError:
        raise InputError(
            f"The output directory {directory} holds another program's files: its "
            f"{MANIFEST_FILE} is not a polyloc manifest. Name a new directory."
        ) from None
    return {manifest_path, *(directory / Path(name).parts[0] for name in checksums)}


def _write_domain(directory: Path, entry: DomainEntry, trainer: IntegratorTrainer) -> None:
    examples = trainer.corpus.training_examples
    order, truncated_order = (
        rows[compute_stored_order([examples[row].sequence for row in rows])]
        for rows in (trainer.full_length_rows, trainer.truncated_rows)
    )
    for key in list_element_keys(entry):
        _write_element(directory / "elements" / key, trainer.elements[key], order, truncated_order)
    _share_references(directory / "elements", list_element_keys(entry))
    for mode_name, mode in entry.modes.items():
        for method in mode.methods:
            stage_directory = trainer.fit_integrator(mode.get_input_keys(method), method)
            shutil.copytree(stage_directory, directory / "modes" / mode_name / method)
    training_set = trainer.build_held_out_set([])
    held_out, truncated_table = (
        training_set.select_rows(order),
        training_set.table.select_rows(truncated_order),
    )
    organism_indices = [entry.organisms.index(name) for name in held_out.table.organisms]
    held_out_arrays = {
        "labels": held_out.labels,
        "folds": held_out.folds,
        "organisms": np.array(organism_indices, dtype=np.uint8),
        "fragments": held_out.table.fragments,
        "lengths": held_out.table.lengths,
        "experimental": held_out.experimental_mask,
        "truncated_sources": np.argsort(order)[trainer.source_rows[truncated_order]],
        "truncated_fragments": truncated_table.fragments,
        "truncated_lengths": truncated_table.lengths,
        "random_lengths": trainer.random_lengths,
    }
    (directory / HELD_OUT_FILE).write_bytes(save(held_out_arrays))


def _copy_networks(model_directory: Path, network_directories: Mapping[str, Path]) -> None:
    spec_paths = model_directory.glob(f"*/elements/*/{SPEC_FILE}")
    for name in filter(None, {read_element_spec(path.parent).network for path in spec_paths}):
        shutil.copytree(network_directories[name], model_directory / NETWORKS_DIRECTORY / name)


def _list_downloading_modes(model_directory: Path, manifest: Manifest) -> tuple[str, ...]:
    names = set()
    for domain, entry in manifest.domains.items():
        for name, mode in entry.modes.items():
            directories = (model_directory / domain / "elements" / key for key in mode.elements)
            for network in filter(None, (read_element_spec(path).network for path in directories)):
                spec = read_network_spec(model_directory / NETWORKS_DIRECTORY / network)
                if not spec.is_fine_tuned:
                    names.add(name)
    return tuple(sorted(names))


def _share_references(elements_directory: Path, keys: list[str]) -> None:
    """Replace each repeated homology reference by the key of the first element that has it."""
    owner_by_checksums: dict[tuple[str, ...], str] = {}
    for key in keys:
        directory = elements_directory / key
        paths = [directory / name for name in (REFERENCE_FILE, REFERENCE_SCORES_FILE)]
        if not (paths := [path for path in paths if path.is_file()]):
            continue
        owner = owner_by_checksums.setdefault(tuple(map(hash_file, paths)), key)
        if owner != key:
            spec = read_element_spec(directory).model_copy(update={"shared_files": owner})
            (directory / SPEC_FILE).write_text(spec.model_dump_json(indent=1))
            for path in paths:
                path.unlink()


def _write_element(
    directory: Path, element: FittedElement, order: IndexArray, truncated_order: IndexArray
) -> None:
    if element.directory:
        shutil.copytree(element.directory, directory, ignore=shutil.ignore_patterns(HELD_OUT_FILE))
    else:
        directory.mkdir(parents=True)
        (directory / EXTERNAL_INFO_FILE).write_bytes(to_json(element.info, indent=1))
    blocks = {
        "real": element.held_out_opinions[order],
        "truncated": element.held_out_opinions[truncated_order],
        "random": element.random_opinions,
    }
    (directory / HELD_OUT_FILE).write_bytes(save(blocks))
