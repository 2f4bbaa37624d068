"""Fits the `stack` method on out-of-fold opinions."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from polyloc.core.arrays import Float32Array
from polyloc.integration.methods.base import METHOD_FILE
from polyloc.integration.methods.stack import StackSpec, build_stack_inputs, get_network_filename
from polyloc.integration.opinion_table import STATE_CODES, HeldOutSet, OpinionTable
from polyloc.training.networks.stack import InputDropout, StackNetwork
from polyloc.training.networks.training_loop import (
    Schedule,
    TrainingSet,
    export_onnx,
    fit_networks,
    scale_schedule,
)
from polyloc.training.recipes.integrators.base import IntegratorTrainingSet

_MIN_STEP_COUNT = 200
_MAX_OVERSAMPLING_FACTOR = 3
# How often an epoch repeats a protein with experimental labels, if the others' are inferred.
_EXPERIMENTAL_REPEAT_COUNT = 4


@dataclass(frozen=True)
class StackRecipe:
    schedule: Schedule = Schedule(epochs=20, batch_size=256, learning_rate=4e-3, weight_decay=1.0)
    hidden_width: int = 96
    dropout: float = 0.15
    element_dropout: float = 0.06
    """The probability that training marks an element as failed."""
    organism_dropout: float = 0.35
    """The probability that training marks the organism as unspecified."""
    reads_length: bool = True
    """Has no effect if the length of a training protein is unknown."""

    def write_integrator(
        self, method: str, training_set: IntegratorTrainingSet, directory: Path
    ) -> None:
        held_out, organisms = training_set.held_out, training_set.organisms
        if not held_out.experimental_mask.all():
            repeat_counts = np.where(held_out.experimental_mask, _EXPERIMENTAL_REPEAT_COUNT, 1)
            held_out = held_out.select_rows(np.arange(len(repeat_counts)).repeat(repeat_counts))
        table = held_out.table
        spec = StackSpec(
            elements=tuple(table.blocks),
            organisms=organisms,
            reads_length=self.reads_length and table.has_lengths,
        )

        def encode_table(opinion_table: OpinionTable) -> torch.Tensor:
            return torch.from_numpy(build_stack_inputs(opinion_table, spec))

        inputs = encode_table(table)

        def create_dropout(probability: float, masked_table: OpinionTable) -> InputDropout:
            masked_inputs = encode_table(masked_table)
            return InputDropout(probability, (masked_inputs != inputs).any(0), masked_inputs[0])

        input_dropouts = [
            *(
                create_dropout(self.element_dropout, table.mark_failed([name]))
                for name in spec.elements
            ),
            create_dropout(self.organism_dropout, table.replace_organism(organisms[0])),
        ]
        input_rows: Float32Array = inputs.numpy()
        examples = TrainingSet(
            held_out.folds,
            lambda row: {"opinions": input_rows[row], "labels": held_out.labels[row]},
        )
        networks = fit_networks(
            method,
            lambda _fold: StackNetwork(
                inputs,
                held_out.labels.shape[1],
                input_dropouts,
                hidden_width=self.hidden_width,
                dropout=self.dropout,
            ),
            examples,
            self.schedule,
        )
        (directory / METHOD_FILE).write_text(spec.model_dump_json(indent=1))
        for fold, network in networks.items():
            export_onnx(network, examples.get_example(0), directory / get_network_filename(fold))


@dataclass(frozen=True, kw_only=True)
class BackgroundStackRecipe(StackRecipe):
    """Fits `stack` on a base model's held-out proteins as well, with external elements failed.

    A few thousand proteins suffice to learn an external element's weight, but not to relearn the
    base model's `stack`.
    """

    background_id: str
    """Stands for `background` in the stage's fingerprint."""
    background: HeldOutSet = field(repr=False)

    def write_integrator(
        self, method: str, training_set: IntegratorTrainingSet, directory: Path
    ) -> None:
        background, protein_count = self.background, len(training_set.held_out.labels)
        factor = min(len(background.labels) // protein_count, _MAX_OVERSAMPLING_FACTOR)
        foreground = training_set.held_out.select_rows(np.tile(np.arange(protein_count), factor))
        blocks = {}
        for name, block in foreground.table.blocks.items():
            failed_block = np.zeros((len(background.labels), block.shape[1]), block.dtype)
            failed_block[:, 0] = STATE_CODES["failed"]
            blocks[name] = background.table.blocks.get(name, failed_block)
        background = replace(background, table=replace(background.table, blocks=blocks))
        combined = HeldOutSet.concatenate([foreground, background])
        super().write_integrator(method, replace(training_set, held_out=combined), directory)


def create_stack_recipe(protein_count: int) -> StackRecipe:
    """Create the default recipe, with its schedule scaled to `protein_count` proteins."""
    return StackRecipe(scale_schedule(StackRecipe.schedule, protein_count, _MIN_STEP_COUNT))
