"""Loads the shipped model or a user's model directory."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors.numpy import load_file

from polyloc.elements.builtin.base import BuiltInElement, read_element_spec
from polyloc.elements.builtin.registry import load_element
from polyloc.elements.protocol import ElementInfo
from polyloc.encoder.cuda import Device, create_encoder
from polyloc.encoder.embedding import FULL_LENGTH_WINDOW, Encoder
from polyloc.encoder.multitask_network import OnnxNetwork
from polyloc.encoder.weights import GRAPH_VERSION, prepare_graph
from polyloc.errors import InputError
from polyloc.integration.calibration import Scorer
from polyloc.integration.fitted_merge import MERGE_FILE, MERGED_METHOD, FittedMerge
from polyloc.integration.methods.registry import METHODS
from polyloc.integration.opinion_table import UNKNOWN_LENGTH, HeldOutSet, OpinionBlock, OpinionTable
from polyloc.model.manifest import MANIFEST_FILE, DomainEntry, read_manifest
from polyloc.proteins.organisms import AUTO
from polyloc.settings import Settings
from polyloc.version import __version__

SHIPPED_MODEL_DIRECTORY = Path(__file__).parent / "shipped"
HELD_OUT_FILE = "held_out.safetensors"
NETWORKS_DIRECTORY = "networks"
EXTERNAL_INFO_FILE = "outside.json"


class Model:
    def __init__(self, directory: Path, settings: Settings, device: Device = "cpu") -> None:
        self.directory = directory
        self.device = device
        """Where the encoders run."""
        self.manifest = read_manifest(directory)
        self.disabled_modes = (
            () if settings.allows_downloaded_networks else self.manifest.downloading_modes
        )
        """The modes that the model has but the settings do not allow."""
        self.id = self._compute_fingerprint()
        """Changes whenever a prediction could change."""
        self.domains = {name: DomainModel(self, name) for name in self.manifest.domains}
        self._settings = settings
        self._networks: dict[str, OnnxNetwork] = {}

    @property
    def format_version(self) -> int:
        return self.manifest.format_version

    @property
    def organisms(self) -> tuple[str, ...]:
        return tuple(name for domain in self.domains.values() for name in domain.entry.organisms)

    def get_domain(self, organism: str) -> DomainModel:
        """Return the domain that covers `organism`. Raises `InputError` if there is none."""
        for domain in self.domains.values():
            if organism in domain.entry.organisms:
                return domain
        raise InputError(
            f"This model has no organism {organism[:60]!r}. "
            f"Expected one of: {', '.join((AUTO, *self.organisms))}."
        )

    @cached_property
    def encoder(self) -> Encoder:
        """Downloaded on first use. Raises `ModelError` if the weights are unavailable."""
        graph_path = prepare_graph(self.manifest.encoder, self._settings)
        return create_encoder(graph_path, self.manifest.window, self.device)

    @cached_property
    def full_length_model(self) -> Self:
        """A copy whose encoder embeds every residue. It is slower, and was not evaluated."""
        model = copy.copy(self)
        model.manifest = self.manifest.model_copy(update={"window": FULL_LENGTH_WINDOW})
        model.id = model._compute_fingerprint()
        model.domains = {name: DomainModel(model, name) for name in self.domains}
        model._networks = {}
        vars(model).pop("encoder", None)
        return model

    @property
    def network_directories(self) -> dict[str, Path]:
        return {path.name: path for path in self.directory.glob(f"{NETWORKS_DIRECTORY}/*")}

    def get_network(self, name: str) -> OnnxNetwork:
        """Return the multi-task network `name`, without preparing its encoder."""
        if name not in self._networks:
            reads_full_length = self.manifest.window == FULL_LENGTH_WINDOW
            directory = self.directory / NETWORKS_DIRECTORY / name
            network = OnnxNetwork(directory, self._settings, reads_full_length, self.device)
            self._networks.setdefault(name, network)
        return self._networks[name]

    def load_element(self, relative_path: str) -> BuiltInElement:
        spec = read_element_spec(self.directory / relative_path)
        directories = [relative_path]
        if spec.network:
            directories.append(f"{NETWORKS_DIRECTORY}/{spec.network}")
        if spec.shared_files:
            directories.append(str(PurePosixPath(relative_path).with_name(spec.shared_files)))
        version = self._compute_fingerprint(tuple(f"{path}/" for path in directories))
        return load_element(self.directory / relative_path, version, self)

    def _compute_fingerprint(self, path_prefixes: tuple[str, ...] = ("",)) -> str:
        """Hash the release, the encoder configuration and the files under `path_prefixes`."""
        manifest = self.manifest
        checksums = [
            item for item in manifest.checksums.items() if item[0].startswith(path_prefixes)
        ]
        components = __version__, GRAPH_VERSION, manifest.encoder, manifest.window, checksums
        return hashlib.sha256(repr(components).encode()).hexdigest()[:12]


class DomainModel:
    """The elements and integrators for eukaryotes or for prokaryotes, each loaded on first use."""

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        entry = model.manifest.domains[name]
        modes = {key: mode for key, mode in entry.modes.items() if key not in model.disabled_modes}
        self.entry: DomainEntry = entry.model_copy(update={"modes": modes})
        """The manifest's entry, without the disabled modes."""
        self._model = model
        self._directory = model.directory / name
        self._elements: dict[str, BuiltInElement] = {}
        self._element_infos: dict[str, ElementInfo] = {}
        self._stored_blocks: dict[str, dict[str, OpinionBlock]] = {}
        self._scorers: dict[tuple[str, str], Scorer] = {}
        self._merges: dict[str, FittedMerge] = {}

    def get_elements(self, mode: str) -> tuple[BuiltInElement, ...]:
        """Return the built-in elements that `mode` runs with every method."""
        return tuple(map(self.get_element, self.entry.modes[mode].elements))

    def get_network(self, mode: str) -> OnnxNetwork | None:
        """Return the multi-task network that the elements of `mode` read, if any."""
        names = (element.spec.network for element in self.get_elements(mode))
        name = next(filter(None, names), None)
        return self._model.get_network(name) if name else None

    def get_element(self, key: str) -> BuiltInElement:
        if key not in self._elements:
            # With `setdefault`, concurrent callers all get the same instance.
            self._elements.setdefault(key, self._model.load_element(f"{self.name}/elements/{key}"))
        return self._elements[key]

    def get_element_directory(self, key: str) -> Path:
        return self._directory / "elements" / key

    def get_element_info(self, key: str) -> ElementInfo:
        """Return a built-in element's info, or an external element's as stored at training time."""
        if key not in self._element_infos:
            external_info_path = self.get_element_directory(key) / EXTERNAL_INFO_FILE
            self._element_infos[key] = (
                TypeAdapter(ElementInfo).validate_json(external_info_path.read_bytes())
                if external_info_path.is_file()
                else self.get_element(key).info
            )
        return self._element_infos[key]

    def get_scorer(self, mode: str, method: str) -> Scorer:
        if (mode, method) not in self._scorers:
            integrator = METHODS[method].load(self._directory / "modes" / mode / method)
            input_keys = self.entry.modes[mode].get_input_keys(method)
            held_out, random_table = self.get_stored_opinions(input_keys)
            self._scorers[mode, method] = Scorer(
                integrator,
                self.entry.compartments,
                held_out,
                random_table,
                METHODS[method].threshold,
                self.get_truncated_set(input_keys),
            )
        return self._scorers[mode, method]

    def get_merge(self, mode: str, method: str) -> FittedMerge | None:
        """Return the merge of common tools into the scores of `method`, if the model has one."""
        path = self._directory / "modes" / mode / MERGE_FILE
        if method != MERGED_METHOD or not path.is_file():
            return None
        if mode not in self._merges:
            self._merges[mode] = FittedMerge.load(path)
        return self._merges[mode]

    @cached_property
    def held_out_arrays(self) -> dict[str, NDArray[Any]]:
        """What describes the stored rows, such as labels and folds. docs/training.md lists it."""
        return load_file(self._directory / HELD_OUT_FILE)

    def get_stored_blocks(self, key: str) -> dict[str, OpinionBlock]:
        """Return an element's opinions of the held-out ("real"), "truncated" and "random" rows."""
        if key not in self._stored_blocks:
            self._stored_blocks[key] = load_file(self.get_element_directory(key) / HELD_OUT_FILE)
        return self._stored_blocks[key]

    def get_stored_opinions(self, keys: Sequence[str]) -> tuple[HeldOutSet, OpinionTable]:
        """Return these elements' opinions of the held-out proteins and of the random sequences."""
        arrays = self.held_out_arrays
        held_out_table = OpinionTable(
            self._collect_blocks(keys, "real"),
            np.array(self.entry.organisms)[arrays["organisms"]],
            arrays["fragments"],
            arrays.get("lengths", np.full(len(arrays["folds"]), UNKNOWN_LENGTH)),
        )
        random_blocks = self._collect_blocks(keys, "random")
        random_lengths = arrays.get("random_lengths", UNKNOWN_LENGTH)
        return (
            HeldOutSet(
                held_out_table, arrays["labels"], arrays["folds"], arrays.get("experimental")
            ),
            OpinionTable.from_blocks(random_blocks, self.entry.organisms[0], random_lengths),
        )

    def get_truncated_set(self, keys: Sequence[str]) -> HeldOutSet | None:
        """Return these elements' opinions of the truncated proteins; None in formats 1 and 2."""
        arrays = self.held_out_arrays
        if (rows := arrays.get("truncated_sources")) is None:
            return None
        table = OpinionTable(
            self._collect_blocks(keys, "truncated"),
            np.array(self.entry.organisms)[arrays["organisms"][rows]],
            arrays["truncated_fragments"],
            arrays["truncated_lengths"],
        )
        return HeldOutSet(
            table, arrays["labels"][rows], arrays["folds"][rows], arrays["experimental"][rows]
        )

    def _collect_blocks(self, keys: Sequence[str], block_name: str) -> dict[str, OpinionBlock]:
        return {
            self.get_element_info(key).name: self.get_stored_blocks(key)[block_name] for key in keys
        }


def load_model(
    directory: Path | str | None = None, settings: Settings | None = None, device: Device = "cpu"
) -> Model:
    """Load the model in `directory`, else that in `settings.model`, else the shipped model."""
    settings = settings or Settings()
    directory = Path(directory or settings.model or SHIPPED_MODEL_DIRECTORY).expanduser().resolve()
    manifest_path = directory / MANIFEST_FILE
    manifest_mtime_ns = manifest_path.stat().st_mtime_ns if manifest_path.is_file() else 0
    return _load_cached_model(directory, manifest_mtime_ns, settings, device)


@lru_cache(maxsize=2)
def _load_cached_model(
    directory: Path, manifest_mtime_ns: int, settings: Settings, device: Device
) -> Model:
    """Cache models by `manifest_mtime_ns` as well, so that a retrained model is reloaded."""
    return Model(directory, settings, device)
