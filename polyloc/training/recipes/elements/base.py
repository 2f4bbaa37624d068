"""The interface of an element recipe, and the context in which it runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from polyloc.core.arrays import NamedArrays
from polyloc.core.concurrency import map_in_threads
from polyloc.core.progress import track_progress
from polyloc.elements.builtin.base import NETWORK_FILE, SPEC_FILE, BuiltInElement, ElementSpec
from polyloc.elements.builtin.registry import load_element
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import Chunk
from polyloc.encoder.multitask_network import Network
from polyloc.model.manifest import FORMAT_VERSION
from polyloc.proteins.protein import Protein
from polyloc.training.data.corpus import Corpus
from polyloc.training.data.folds import Fold
from polyloc.training.data.records import LabeledProtein
from polyloc.training.encoder_cache import CachedEncoder
from polyloc.training.networks.training_loop import TrainableNetwork, export_onnx
from polyloc.training.stage_cache import StageCache


@dataclass(frozen=True)
class FitContext:
    """A recipe's inputs, and access to the per-fold elements in its stage directory."""

    corpus: Corpus
    encoder: CachedEncoder
    directory: Path
    stage_cache: StageCache
    network: Network | None = None
    """Gives out-of-fold outputs, if the recipe's element reads a multi-task network."""
    format_version: int = FORMAT_VERSION

    def get_network(self, name: str) -> Network:
        assert self.network is not None, f"the recipe provides no network {name!r}"
        return self.network

    def get_fold_directory(self, fold: Fold) -> Path:
        return self.directory / format_fit_name(fold)

    def save_spec(self, fold: Fold, spec: ElementSpec) -> None:
        """Create the directory of `fold` and write `spec` into it."""
        fold_directory = self.get_fold_directory(fold)
        fold_directory.mkdir(exist_ok=True)
        (fold_directory / SPEC_FILE).write_text(spec.model_dump_json(indent=1))

    def save_networks(
        self,
        spec: ElementSpec,
        networks: Mapping[Fold, TrainableNetwork],
        example: NamedArrays,
    ) -> None:
        """Write `spec` and each fold's network, traced on `example`."""
        for fold, network in networks.items():
            self.save_spec(fold, spec)
            export_onnx(network, example, self.get_fold_directory(fold) / NETWORK_FILE)

    def load_element(self, fold: Fold = None) -> BuiltInElement:
        """Load the element that was fitted without `fold`."""
        return load_element(self.get_fold_directory(fold), "", self)

    def predict_opinions(
        self, sequences: Sequence[str], folds: Sequence[Fold], organism: str | None = None
    ) -> list[Opinion]:
        """Predict each of `sequences` with the element that held out its entry in `folds`.

        `organism` defaults to the corpus's first. An element's exception propagates.
        """
        if not sequences:
            return []
        elements = {fold: self.load_element(fold) for fold in set(folds)}
        spec = elements[folds[0]].spec
        if spec.reads_encoder:
            self.encoder.cache_embeddings(sequences)

        def predict_row(row: int) -> Opinion:
            protein = Protein(row, "", "", sequences[row])
            chunk = Chunk([protein], organism or self.corpus.organisms[0])
            return elements[folds[row]].predict(chunk)[0]

        rows = track_progress(range(len(sequences)), f"Running {spec.name}")
        return list(map_in_threads(predict_row, rows, self.stage_cache.threads))


class ElementRecipe(ABC):
    """Fits one kind of element.

    A subclass must be a frozen dataclass: its `repr` is part of the stage's fingerprint.
    """

    @abstractmethod
    def fit(self, context: FitContext) -> None:
        """Write an element to `context.get_fold_directory(fold)` for each of `HELD_OUT_FOLDS`.

        A recipe that overrides `predict_out_of_fold` only needs to write the fold None.
        """

    def get_network(self) -> Network | None:
        return None

    def predict_out_of_fold(
        self, context: FitContext, proteins: Sequence[LabeledProtein]
    ) -> list[Opinion]:
        """Predict each of `proteins` without the training data of its fold."""
        return context.predict_opinions(
            [protein.sequence for protein in proteins], [protein.fold for protein in proteins]
        )

    def run_stage(
        self, name: str, corpus: Corpus, encoder: CachedEncoder, stage_cache: StageCache
    ) -> FitContext:
        """Run `fit` unless the stage `name` is cached, and return the finished stage's context."""
        stage_directory = stage_cache.run_stage(
            name,
            [corpus.fingerprint, encoder.version, self],
            lambda directory: self.fit(FitContext(corpus, encoder, directory, stage_cache)),
        )
        return FitContext(corpus, encoder, stage_directory, stage_cache, self.get_network())


def format_fit_name(fold: Fold) -> str:
    return "all" if fold is None else f"without-{fold}"


def create_location_spec(name: str, corpus: Corpus, reads_encoder: bool = False) -> ElementSpec:
    """Create the spec of an element that scores every compartment of `corpus`."""
    return ElementSpec(
        name=name,
        kind=name,
        organisms=corpus.organisms,
        compartments=corpus.compartments,
        reads_encoder=reads_encoder,
    )
