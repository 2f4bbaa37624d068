"""Fits the networks of all held-out folds in one pass over the data, and exports them to ONNX."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from polyloc.core.arrays import Float64Array, NamedArrays, UInt8Array
from polyloc.core.progress import track_progress
from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.proteins.residues import UNKNOWN_INDEX
from polyloc.training.data.folds import HELD_OUT_FOLDS, Fold

PADDING_INDEX = UNKNOWN_INDEX + 1
IGNORE_INDEX = -100

type Batch = dict[str, Tensor]

# The batch entries that have one row per residue.
_PADDING_VALUES = {"residues": PADDING_INDEX, "vectors": 0, "states": IGNORE_INDEX}
# Few distinct shapes keep the CPU's compiled kernels in cache.
_LENGTH_MULTIPLE = 32
_MIN_BATCH_SIZE = 16
_MAX_EPOCH_FACTOR = 3


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.05


@dataclass(frozen=True)
class TrainingSet:
    folds: UInt8Array
    get_example: Callable[[int], NamedArrays]
    """Returns the inputs and targets of one row."""
    lengths: NDArray[Any] | None = None
    """Sequence lengths, if they vary; examples of similar length are batched together."""
    sampling_probabilities: Float64Array | None = None
    """Each example's probability of inclusion in an epoch; None includes all."""


class TrainableNetwork(nn.Module):
    input_names: tuple[str, ...]
    """The batch keys and ONNX input names of the arguments of `forward`, in order."""

    def compute_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def forward_batch(self, batch: Batch) -> Any:
        return self(*(batch[name] for name in self.input_names))

    def get_parameter_groups(self) -> Iterator[dict[str, Any]]:
        """Yield the optimizer's groups. An optional `lr_scale` multiplies the learning rate."""
        yield {"params": self.parameters()}


def scale_schedule(schedule: Schedule, protein_count: int, min_steps: int) -> Schedule:
    """Adapt `schedule` to a small training set: to approach `min_steps` optimizer steps, reduce
    the batch size first, then add epochs."""
    batch_size = schedule.epochs * protein_count // min_steps
    batch_size = min(max(batch_size, _MIN_BATCH_SIZE), schedule.batch_size)
    required_epochs = math.ceil(min_steps * batch_size / protein_count)
    epochs = max(schedule.epochs, min(required_epochs, _MAX_EPOCH_FACTOR * schedule.epochs))
    return replace(schedule, epochs=epochs, batch_size=batch_size)


def fit_networks[NetworkT: TrainableNetwork](
    name: str,
    create_network: Callable[[Fold], NetworkT],
    training_set: TrainingSet,
    schedule: Schedule,
    held_out_folds: Sequence[Fold] = HELD_OUT_FOLDS,
) -> dict[Fold, NetworkT]:
    """Fit `create_network(fold)` without `fold`, for each of `held_out_folds`.

    A batch holds examples of a single fold, and updates every network that does not hold it out.
    """
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    networks = {fold: create_network(fold) for fold in held_out_folds}
    optimizers = {
        fold: torch.optim.AdamW(
            network.get_parameter_groups(), weight_decay=schedule.weight_decay, fused=True
        )
        for fold, network in networks.items()
    }
    batch_rows = [
        rows
        for _ in range(schedule.epochs)
        for rows in _sample_epoch(training_set, schedule.batch_size, rng)
    ]
    for step, rows in enumerate(track_progress(batch_rows, f"Fitting {name}"), start=1):
        updated_folds = [fold for fold in held_out_folds if fold != training_set.folds[rows[0]]]
        if not updated_folds:
            continue
        batch = collate_examples([training_set.get_example(row) for row in rows])
        # Linear warm-up over the first 5% of the steps, then linear decay.
        progress = step / len(batch_rows)
        learning_rate = schedule.learning_rate * min(progress / 0.05, (1.02 - progress) / 0.97)
        for fold in updated_folds:
            optimizer = optimizers[fold]
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group.get("lr_scale", 1)
            with torch.autocast("cpu", enabled=has_bfloat16()):
                loss = networks[fold].compute_loss(batch)
            # Weight a partial batch by its size.
            (loss * len(rows) / schedule.batch_size).backward()
            nn.utils.clip_grad_norm_(networks[fold].parameters(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
    return {fold: network.eval() for fold, network in networks.items()}


def compute_padded_length(length: int) -> int:
    return math.ceil(length / _LENGTH_MULTIPLE) * _LENGTH_MULTIPLE


def collate_examples(examples: Sequence[NamedArrays]) -> Batch:
    """Stack `examples` into a batch, padding the per-residue arrays to a common length."""
    batch = {}
    for name, first_array in examples[0].items():
        tensors = [torch.from_numpy(np.asarray(example[name])) for example in examples]
        if name not in _PADDING_VALUES:
            batch[name] = torch.stack(tensors)
            continue
        max_length = max(len(example["residues"]) for example in examples)
        # Embeddings may have extra rows for the start and end tokens.
        extra_row_count = len(first_array) - len(examples[0]["residues"])
        length = compute_padded_length(max_length) + extra_row_count
        float_dtype = torch.bfloat16 if has_bfloat16() else torch.float32
        dtype = float_dtype if tensors[0].is_floating_point() else tensors[0].dtype
        batch[name] = torch.empty((len(tensors), length, *first_array.shape[1:]), dtype=dtype)
        for row, tensor in zip(batch[name], tensors, strict=True):
            row[: len(tensor)] = tensor
            row[len(tensor) :] = _PADDING_VALUES[name]
    return batch


def export_onnx(network: TrainableNetwork, example: NamedArrays, path: Path) -> None:
    """Trace `network` on `example` and write it with dynamic batch and length axes."""
    tensors = [torch.from_numpy(example[name])[None] for name in network.input_names]
    arguments = tuple(
        tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors
    )
    dynamic_axes = {
        name: {0: "proteins"} | ({1: f"{name}_length"} if name in _PADDING_VALUES else {})
        for name in network.input_names
    }
    with warnings.catch_warnings(action="ignore"):
        # The dynamo exporter takes seconds per network and writes source paths into the file.
        torch.onnx.export(
            network.eval(),
            arguments,
            path,
            input_names=list(network.input_names),
            dynamic_axes=dynamic_axes,
            opset_version=20,
            dynamo=False,
        )


def _sample_epoch(
    training_set: TrainingSet, batch_size: int, rng: np.random.Generator
) -> list[list[int]]:
    """Return one epoch's batches of row indices, in random order."""
    example_count = len(training_set.folds)
    lengths = 1 if training_set.lengths is None else training_set.lengths
    order = np.argsort(rng.uniform(0.85, 1.15, example_count) * lengths)
    if training_set.sampling_probabilities is not None:
        order = order[rng.random(example_count) < training_set.sampling_probabilities[order]]
    batches = [
        list(rows)
        for fold in range(FOLD_COUNT)
        for rows in batched(
            order[training_set.folds[order] == fold].tolist(), batch_size, strict=False
        )
    ]
    return [batches[index] for index in rng.permutation(len(batches))]


def has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())
