"""Base class of the built-in elements. Each loads a directory with `element.json` and weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel

from polyloc.core.arrays import Float32Array
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import Chunk, ElementInfo
from polyloc.encoder.cuda import CudaEncoder
from polyloc.encoder.embedding import ENCODER_PASS_NAME, Encoder, Window
from polyloc.encoder.multitask_network import Network

SPEC_FILE = "element.json"
NETWORK_FILE = "network.onnx"


class ElementSpec(BaseModel):
    """The contents of `element.json`."""

    name: str
    kind: str
    """A key of `polyloc.elements.builtin.registry.ELEMENT_CLASSES`."""
    organisms: tuple[str, ...]
    compartments: tuple[str, ...]
    measures: tuple[str, ...] = ()
    reads_encoder: bool = False
    """Whether it reads the embeddings of the model's frozen encoder."""
    network: str | None = None
    """The multi-task network that it reads: a directory under `networks`."""
    shared_files: str | None = None
    """The key of the element whose directory holds this element's other files."""
    settings: dict[str, Any] = {}


def read_element_spec(directory: Path) -> ElementSpec:
    return ElementSpec.model_validate_json((directory / SPEC_FILE).read_bytes())


class SharedComponents(Protocol):
    """The parts of a model that several elements read."""

    @property
    def format_version(self) -> int: ...

    @property
    def encoder(self) -> Encoder: ...

    def get_network(self, name: str) -> Network: ...


class BuiltInElement(ABC):
    description: ClassVar[str]
    cost: ClassVar[float]

    def __init__(
        self, spec: ElementSpec, directory: Path, version: str, components: SharedComponents
    ) -> None:
        self.info = ElementInfo(
            spec.name,
            version,
            self.description,
            spec.organisms,
            spec.compartments,
            self.cost,
            measures=spec.measures,
            shared_pass=ENCODER_PASS_NAME if spec.reads_encoder or spec.network else None,
        )
        self.spec = spec
        self._directory = directory.with_name(spec.shared_files or directory.name)
        self._components = components
        self._encoder = components.encoder if spec.reads_encoder else None
        self._window = self._encoder.window if self._encoder else Window()
        self._apply_settings(spec.settings)

    def _apply_settings(self, settings: dict[str, Any]) -> None:  # noqa: B027
        """Initialize from `ElementSpec.settings`. Defer loading large files until `predict`."""

    @abstractmethod
    def predict(self, chunk: Chunk) -> list[Opinion]: ...

    def _embed_chunk(self, chunk: Chunk) -> Sequence[Float32Array | None]:
        """Return each protein's embeddings, or None for each if the element uses no encoder."""
        if self._encoder is None:
            return [None] * len(chunk.proteins)
        if isinstance(self._encoder, CudaEncoder):
            return chunk.compute_shared(self._encoder.embed_sequence, self._encoder.embed_sequences)
        return chunk.compute_shared(self._encoder.embed_sequence)

    def _name_scores(self, scores: Iterable[float]) -> dict[str, float]:
        return round_named_values(self.info.compartments, scores)


def round_named_values(names: Iterable[str], values: Iterable[float]) -> dict[str, float]:
    """Map `names` to `values`, rounded to 4 decimals to keep stored opinions small."""
    return {name: round(float(value), 4) for name, value in zip(names, values, strict=True)}
