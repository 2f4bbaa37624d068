"""An element that runs a program on this machine."""

import io
import os
import re
import shutil
import tempfile
import time
from collections import deque
from pathlib import Path

from polyloc.elements.external.common.config import LocalConfig
from polyloc.elements.external.common.tool_element import ToolElement
from polyloc.elements.external.local.batch_size import BatchSizer
from polyloc.elements.external.local.command import (
    MAX_OUTPUT_BYTES,
    CommandResult,
    read_output_tail,
    run_command,
)
from polyloc.elements.opinion import Opinion, failed
from polyloc.elements.parsers.base import ParsedRecord
from polyloc.elements.protocol import Chunk
from polyloc.errors import InputError, PolylocError

_PLACEHOLDER = re.compile(r"\{(input|folder|organism|here)\}")
# After this many consecutive runs without any result, the remaining chunks fail without a run.
_MAX_CONSECUTIVE_FAILURES = 3
# Keeps a step's timeout within the range of the system's timers.
_MAX_CHUNK_SECONDS = 1e8
_MAX_SEARCHED_CHARACTERS = 1 << 20


class LocalCommandElement(ToolElement):
    def __init__(self, name: str, config: LocalConfig, config_directory: Path) -> None:
        """Resolve relative paths and `{here}` against `config_directory`."""
        tool = config.tool_definition
        label = name if tool.name == "table" else tool.label
        uses_default_command = config.command is None
        self._command = config.command or [config.path or "", *(tool.arguments or "").split()]
        self.passes_organism = "{organism}" in "".join(self._command)
        # An empty host declares an offline installation of a tool that normally uploads sequences.
        host = config.sends_sequences_to
        super().__init__(
            name,
            config,
            "local",
            f"{label}, run as a local command",
            tool.sends_sequences_to if host is None else host or None,
            tool.organism_arguments if self.passes_organism else {},
        )
        self._run_timeout = config.time_limit
        # At worst, each protein of a chunk has its own run, after as many runs that timed out.
        self.timeout = min(2 * config.chunk_size * config.time_limit, _MAX_CHUNK_SECONDS)
        self._batch_sizer = BatchSizer(config.chunk_size, config.time_limit)
        interpreter = config.interpreter
        self._interpreter = [interpreter] if isinstance(interpreter, str) else interpreter
        self._working_directory = config.working_directory
        self._config_directory = config_directory
        self._output_pattern = config.output or (
            tool.output_pattern if uses_default_command else None
        )
        self._runs_in_install_directory = uses_default_command and tool.runs_in_install_directory

    def predict(self, chunk: Chunk) -> list[Opinion]:
        # Shortest first, so that a protein that is too long for the timeout delays no other.
        pending = deque(sorted(dict.fromkeys(chunk.sequences), key=len))
        opinions: dict[str, Opinion] = {}
        failure_count = 0
        while pending:
            batch = self._batch_sizer.pop_batch(pending)
            batch_opinions, timed_out = self._run_tool(batch, chunk.organism)
            opinions.update(zip(batch, batch_opinions, strict=True))
            failures = [sequence for sequence in batch if opinions[sequence].state == "failed"]
            if timed_out and len(batch) > 1:
                pending.extendleft(reversed(failures))
                continue
            failure_count = failure_count + 1 if len(failures) == len(batch) else 0
            if failure_count == _MAX_CONSECUTIVE_FAILURES:
                opinions |= dict.fromkeys(pending, failed(batch_opinions[-1].reason))
                break
        return [opinions[sequence] for sequence in chunk.sequences]

    def _run_tool(self, sequences: list[str], organism: str) -> tuple[list[Opinion], bool]:
        """Run the command once. Return one opinion per sequence, and whether it timed out."""
        program = self._resolve_program()
        program_path = Path(program[-1])
        with tempfile.TemporaryDirectory(prefix="polyloc-", ignore_cleanup_errors=True) as name:
            temporary_directory = Path(name)
            run_directory = temporary_directory / "work"
            run_directory.mkdir()
            input_path = run_directory / "input.fasta"
            input_path.write_text(self.format_fasta(sequences))
            start_time = time.monotonic()
            result = run_command(
                [*program, *self._expand_arguments(input_path, organism)],
                temporary_directory,
                input_path,
                self._resolve_working_directory(program_path) or run_directory,
                self._run_timeout,
            )
            if result.timed_out:
                self._batch_sizer.record_timeout(sequences)
            elif not result.error_message:
                self._batch_sizer.record_success(sequences, time.monotonic() - start_time)
            records, missing_reason = self._collect_records(result, run_directory)
        opinions = self.match_opinions(sequences, records, f"{program_path.name} {missing_reason}")
        return opinions, result.timed_out

    def _resolve_program(self) -> list[str]:
        """Return the executable, or an interpreter with its arguments and a script.

        It is resolved on each run, since a web server may list a tool that only its workers have.
        """
        if os.name != "posix":
            raise PolylocError("local commands need Linux or macOS")
        path, executable = (
            self._resolve_path(self._command[0]),
            self._find_executable(self._command[0]),
        )
        if executable and not self._interpreter:
            return [executable]
        default_interpreter = {".pl": ["perl"], ".py": [self.tool.python_executable]}
        interpreter = self._interpreter or default_interpreter.get(path.suffix)
        if not interpreter or not (executable or path.is_file()):
            raise PolylocError(f"the program {path.name} is missing, or is not executable")
        if not (interpreter_path := self._find_executable(interpreter[0])):
            raise PolylocError(
                f"the interpreter {Path(interpreter[0]).name} of {path.name} is missing"
            )
        return [interpreter_path, *interpreter[1:], executable or str(path)]

    def _resolve_working_directory(self, program_path: Path) -> Path | None:
        """Return the directory to run in, or None for the run's temporary one."""
        if self._working_directory is None:
            return program_path.parent if self._runs_in_install_directory else None
        if not (directory := self._resolve_path(self._working_directory)).is_dir():
            raise PolylocError(f"the working_directory {directory.name} is missing")
        return directory

    def _resolve_path(self, text: str) -> Path:
        text = text.replace("{here}", str(self._config_directory))
        return self._config_directory / Path(text).expanduser()

    def _find_executable(self, name: str) -> str | None:
        """Search for a bare `name` in `PATH`, and for any `name` beside the elements file."""
        executable = None if os.sep in name else shutil.which(name)
        executable = executable or shutil.which(self._resolve_path(name))
        return executable and str(Path(executable).absolute())

    def _expand_arguments(self, input_path: Path, organism: str) -> list[str]:
        values = {
            "input": str(input_path),
            "folder": str(input_path.parent),
            "organism": self.get_organism_argument(organism),
            "here": str(self._config_directory),
        }
        return [
            _PLACEHOLDER.sub(lambda match: values[match[1]], argument)
            for argument in self._command[1:]
        ]

    def _collect_records(
        self, result: CommandResult, run_directory: Path
    ) -> tuple[list[ParsedRecord], str]:
        """Return the parsed output, and the failure reason for a protein that it omits."""
        pattern, reason = self._output_pattern, result.error_message
        paths = sorted(run_directory.glob(pattern)) if pattern else [result.stdout_path]
        records: list[ParsedRecord] = []
        try:
            for path in paths:
                records += self._parse_output(path, is_complete=not result.error_message)
        except InputError:
            records, reason = [], reason or "wrote output that is not text, or is too large"
        has_results = any(record.opinion.state != "failed" for record in records)
        reason = reason or ("gave no result for this protein" if has_results else "gave no result")
        tail = self._find_failure_hint(result.stderr_path) or result.stderr_tail
        tail = tail or ("" if has_results else read_output_tail(result.stdout_path))
        return records, f"{reason} ({tail})" if tail else reason

    def _find_failure_hint(self, stderr_path: Path) -> str:
        with stderr_path.open(errors="replace") as file:
            stderr = file.read(_MAX_SEARCHED_CHARACTERS)
        return next((hint for text, hint in self.tool.failure_hints.items() if text in stderr), "")

    def _parse_output(self, path: Path, is_complete: bool) -> list[ParsedRecord]:
        with path.open("rb") as file:
            content = file.read(MAX_OUTPUT_BYTES + 1)
        if not is_complete:
            # Drop an unterminated last line: a truncated number would still parse.
            content = content[: content.rfind(b"\n") + 1]
        return list(self.tool.parse_file(io.BytesIO(content), MAX_OUTPUT_BYTES))
