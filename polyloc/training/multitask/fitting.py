"""Fits a head on the frozen teacher encoder, and fine-tunes a student on its outputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from polyloc.core.progress import track_progress
from polyloc.encoder.architecture import MASK_TOKEN
from polyloc.training.multitask.corpus import Batch, CorpusWindow, Rows
from polyloc.training.multitask.encoder import EsmEncoder
from polyloc.training.multitask.head import HeadOutput, MultitaskHead, Standardizer
from polyloc.training.multitask.losses import MultitaskLoss, TeacherTargets
from polyloc.training.networks.training_loop import has_bfloat16

type Forward = Callable[[Batch], HeadOutput]

_WARMUP_FRACTION = 0.05
_TYPICAL_LENGTH = 350
_DISTILLATION_LABEL_WEIGHT = 0.4


@dataclass(frozen=True)
class TeacherSchedule:
    epochs: int = 8
    batch_tokens: int = 65_536
    learning_rate: float = 1e-3
    dropout: float = 0.3


@dataclass(frozen=True)
class StudentSchedule:
    epochs: int = 10
    batch_tokens: int = 32_768
    learning_rate: float = 4e-4
    head_learning_rate: float = 1e-3
    dropout: float = 0.2
    mask_rate: float = 0.06


class MultitaskNetwork(nn.Module):
    def __init__(self, encoder: EsmEncoder, head: nn.Module) -> None:
        super().__init__()
        self.esm, self.head = encoder, head

    def forward(self, tokens: Tensor) -> HeadOutput:
        output: HeadOutput = self.head(self.esm(tokens))
        return output


def enable_mixed_precision(device: str) -> torch.autocast:
    return torch.autocast(device, enabled=device == "cuda" or has_bfloat16())


def load_encoder(weights: Mapping[str, Tensor], device: str, layer_count: int) -> EsmEncoder:
    encoder = EsmEncoder(weights, layer_count).to(device)
    if device == "cuda":
        # cuDNN would build an attention kernel for each sequence length.
        torch.backends.cuda.enable_cudnn_sdp(False)
        encoder.compile_layers()
    return encoder


def run_stored_head(head: MultitaskHead, embeddings: Tensor, batch: Batch) -> HeadOutput:
    """Run `head` on int8 `embeddings`. In training, whole channels are dropped."""
    dtype = torch.bfloat16 if torch.is_autocast_enabled(embeddings.device.type) else torch.float32
    shape = len(batch.rows), 1, embeddings.shape[1]
    scale = embeddings.new_full(shape, Standardizer.OUTPUT_SCALE, dtype=dtype)
    scale = functional.dropout(scale, head.residue_dropout.p, head.training)
    output: HeadOutput = head(embeddings[batch.positions] * scale)
    return output


def fit_teacher_head(
    window: CorpusWindow, embeddings: Tensor, rows: Rows, schedule: TeacherSchedule, seed: int
) -> MultitaskHead:
    torch.manual_seed(seed)
    head = MultitaskHead(embeddings.shape[1], schedule.dropout).to(window.device)
    groups = [{"params": head.parameters(), "lr": schedule.learning_rate, "weight_decay": 0.1}]
    _run_optimizer(
        window, lambda batch: run_stored_head(head, embeddings, batch), groups, rows, schedule, seed
    )
    return head.eval()


def fit_student(
    window: CorpusWindow,
    encoder: EsmEncoder,
    teacher: TeacherTargets,
    rows: Rows,
    schedule: StudentSchedule,
    seed: int,
) -> MultitaskNetwork:
    torch.manual_seed(seed)
    head = MultitaskHead(encoder.width, schedule.dropout).to(window.device)
    network = MultitaskNetwork(encoder, head)

    def run_masked(batch: Batch) -> HeadOutput:
        tokens = window.tokens[batch.positions]
        is_masked = torch.rand(tokens.shape, device=window.device) < schedule.mask_rate
        # The first residue and C-terminal motifs stay visible.
        is_masked[:, :2] = is_masked[:, -5:] = False
        output: HeadOutput = network(tokens.masked_fill(is_masked, MASK_TOKEN))
        return output

    groups = [
        {"params": encoder.parameters(), "lr": schedule.learning_rate, "weight_decay": 0.01},
        {"params": head.parameters(), "lr": schedule.head_learning_rate, "weight_decay": 0.1},
    ]
    _run_optimizer(window, run_masked, groups, rows, schedule, seed, teacher)
    return network.eval()


def _run_optimizer(
    window: CorpusWindow,
    forward: Forward,
    parameter_groups: list[dict[str, Any]],
    rows: Rows,
    schedule: TeacherSchedule | StudentSchedule,
    seed: int,
    teacher: TeacherTargets | None = None,
) -> None:
    generator, losses = np.random.default_rng(seed), MultitaskLoss(window)
    steps = [
        step
        for _ in range(schedule.epochs)
        for step in window.sample_epoch(rows, schedule.batch_tokens, generator)
    ]

    def compute_rate_factor(step: int) -> float:
        warmup = min((step + 1) / (_WARMUP_FRACTION * len(steps)), 1)
        return warmup * (1 + math.cos(math.pi * step / len(steps))) / 2

    optimizer = torch.optim.AdamW(parameter_groups, betas=(0.9, 0.98), fused=True)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, compute_rate_factor)
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    description = "Fine-tuning the student" if teacher else "Fitting the teacher's head"
    for batch_rows, length in track_progress(steps, description):
        batch = window.create_batch(batch_rows, length)
        with enable_mixed_precision(window.device):
            output = forward(batch)
        loss = losses.compute_label_loss(batch, output)
        if teacher:
            distillation_loss = losses.compute_distillation_loss(batch, output, teacher)
            loss = _DISTILLATION_LABEL_WEIGHT * loss + distillation_loss
        # A constant divisor gives short and long proteins the same weight.
        (loss * _TYPICAL_LENGTH / schedule.batch_tokens).backward()
        nn.utils.clip_grad_norm_(parameters, 5.0)
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()
