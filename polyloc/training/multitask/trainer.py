"""Fits the teacher and the student once per held-out fold, as cached stages."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import load_file, save_file
from torch import Tensor

from polyloc.encoder.embedding import FULL_LENGTH_WINDOW, OnnxEncoder
from polyloc.encoder.membrane_window import MembraneWindow
from polyloc.encoder.multitask_network import NetworkSpec
from polyloc.encoder.weights import ESM2_8M, ESM2_650M, find_weights, prepare_graph
from polyloc.settings import Settings
from polyloc.training.data.published import PublishedData
from polyloc.training.multitask.corpus import Batch, CorpusWindow, EncodedCorpus
from polyloc.training.multitask.embedding_store import Encode, embed_corpus, wrap_onnx_encoder
from polyloc.training.multitask.encoder import EsmEncoder
from polyloc.training.multitask.encoding import encode_examples
from polyloc.training.multitask.examples import MultitaskExample, merge_examples
from polyloc.training.multitask.export import load_head
from polyloc.training.multitask.fitting import (
    StudentSchedule,
    TeacherSchedule,
    fit_student,
    fit_teacher_head,
    load_encoder,
    run_stored_head,
)
from polyloc.training.multitask.head import HeadOutput, MultitaskHead, Standardizer
from polyloc.training.multitask.inference import compute_teacher_targets, predict_queries
from polyloc.training.multitask.losses import TeacherTargets
from polyloc.training.multitask.schema import TASK_COLUMNS, TASKS
from polyloc.training.stage_cache import StageCache, compute_fingerprint

WEIGHTS_FILE = "weights.safetensors"
OUTPUTS_FILE = "outputs.safetensors"
LOCATION_LOGITS_FILE = "location_logits.npy"


_TEACHER = NetworkSpec(
    source=ESM2_650M,
    layer_count=33,
    is_fine_tuned=False,
    window=MembraneWindow(254, 64),
    cost=3.0,
    tasks=TASKS,
)
_STUDENT = NetworkSpec(
    source=ESM2_8M,
    layer_count=6,
    is_fine_tuned=True,
    window=MembraneWindow(382, 128),
    cost=0.03,
    tasks=TASKS,
)


@dataclass(frozen=True)
class MultitaskRecipe:
    teacher: NetworkSpec = _TEACHER
    student: NetworkSpec = _STUDENT
    teacher_schedule: TeacherSchedule = field(default_factory=TeacherSchedule)
    student_schedule: StudentSchedule = field(default_factory=StudentSchedule)


@dataclass
class MultitaskTrainer:
    """A `fit_index` is an index into `HELD_OUT_FOLDS`. Training uses a CUDA device if present."""

    data: PublishedData
    recipe: MultitaskRecipe
    stage_cache: StageCache
    settings: Settings

    @cached_property
    def examples(self) -> list[MultitaskExample]:
        return merge_examples(self.data)

    @cached_property
    def row_by_sequence(self) -> dict[str, int]:
        return {example.sequence: row for row, example in enumerate(self.examples)}

    @cached_property
    def teacher_fingerprint(self) -> str:
        digest = hashlib.sha256()
        for example in self.examples:
            digest.update(example.to_bytes())
        return compute_fingerprint(
            [digest.hexdigest(), self._describe_encoder(), self.recipe.teacher_schedule]
        )

    @cached_property
    def student_fingerprint(self) -> str:
        student, schedule = self.recipe.student, self.recipe.student_schedule
        return compute_fingerprint(
            [
                self.teacher_fingerprint,
                student.source,
                student.layer_count,
                student.window,
                schedule,
            ]
        )

    def fit_teacher(self, fit_index: int) -> Path:
        """Return a directory with the head, its held-out outputs and all location logits."""

        def build_stage(directory: Path) -> None:
            window, (standardizer, embeddings) = self._teacher_window, self._embeddings
            rows = self._corpus.select_training_rows(1 << fit_index)
            schedule = self.recipe.teacher_schedule
            head = fit_teacher_head(window, embeddings, rows, schedule, seed=fit_index)

            def run_teacher(tokens: Tensor) -> HeadOutput:
                output: HeadOutput = head(standardizer(self._encode(tokens)))
                return output

            outputs = predict_queries(
                window,
                lambda batch: run_stored_head(head, embeddings, batch),
                run_teacher,
                fit_index,
            )
            save_arrays(outputs, directory / OUTPUTS_FILE)
            weights = head.state_dict(prefix="head.")
            weights |= standardizer.state_dict(prefix="standardizer.")
            save_file(weights, directory / WEIGHTS_FILE)
            logits = self._compute_targets(head).logits[:, TASK_COLUMNS["eukaryote"]]
            np.save(directory / LOCATION_LOGITS_FILE, logits.half().cpu().numpy())

        inputs = [self.teacher_fingerprint]
        return self.stage_cache.run_stage(f"teacher-{fit_index}", inputs, build_stage)

    def fit_student(self, fit_index: int) -> Path:
        """Return a directory with the student and its held-out outputs."""

        def build_stage(directory: Path) -> None:
            # Any other teacher has learned from the fold that this student holds out.
            teacher = load_head(load_file(self.fit_teacher(fit_index) / WEIGHTS_FILE))
            window = CorpusWindow(self._corpus, self._corpus.student_mask, self._device)
            network = fit_student(
                window,
                self._load_encoder(self.recipe.student),
                self._compute_targets(teacher.to(self._device)),
                self._corpus.select_training_rows(1 << fit_index),
                self.recipe.student_schedule,
                seed=fit_index,
            )

            def run_student(batch: Batch) -> HeadOutput:
                output: HeadOutput = network(window.tokens[batch.positions])
                return output

            outputs = predict_queries(window, run_student, network, fit_index)
            save_arrays(outputs, directory / OUTPUTS_FILE)
            save_file(network.state_dict(), directory / WEIGHTS_FILE)

        inputs = [self.student_fingerprint]
        return self.stage_cache.run_stage(f"student-{fit_index}", inputs, build_stage)

    @cached_property
    def _device(self) -> str:
        return "cuda" if torch.cuda.is_available() else "cpu"

    @cached_property
    def _corpus(self) -> EncodedCorpus:
        return encode_examples(
            self.examples, self.recipe.teacher.window, self.recipe.student.window
        )

    @cached_property
    def _teacher_window(self) -> CorpusWindow:
        return CorpusWindow(self._corpus, self._corpus.teacher_mask, self._device)

    @cached_property
    def _encode(self) -> Encode:
        teacher = self.recipe.teacher
        if self._device == "cuda":
            return self._load_encoder(teacher)
        graph_path = prepare_graph(teacher.source, self.settings, teacher.layer_count)
        encoder = OnnxEncoder(graph_path, FULL_LENGTH_WINDOW)
        return wrap_onnx_encoder(encoder, self.stage_cache.threads)

    @cached_property
    def _embeddings(self) -> tuple[Standardizer, Tensor]:
        tokens = self._corpus.tokens[self._corpus.teacher_mask]
        # Unlike a stage's fingerprint, this omits the release number: embedding takes hours.
        digest = hashlib.sha256(repr(self._describe_encoder()).encode() + tokens.tobytes())
        directory = self.stage_cache.directory / f"embeddings-{digest.hexdigest()[:12]}"
        return embed_corpus(self._teacher_window, self._encode, directory)

    def _compute_targets(self, head: MultitaskHead) -> TeacherTargets:
        _, embeddings = self._embeddings
        return compute_teacher_targets(
            self._teacher_window, lambda batch: run_stored_head(head, embeddings, batch)
        )

    def _describe_encoder(self) -> tuple[object, ...]:
        teacher = self.recipe.teacher
        return teacher.source, teacher.layer_count, teacher.window

    def _load_encoder(self, spec: NetworkSpec) -> EsmEncoder:
        weights = load_file(find_weights(spec.source, self.settings.encoder_dir))
        return load_encoder(weights, self._device, spec.layer_count)
