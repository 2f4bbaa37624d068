"""Measure the headline figures of docs/performance.md, in under six minutes on two cores.

    python -m benchmarks.headline podospora.fasta.gz ecoli.fasta.gz --write

The first proteome also runs through the server and on one core. Requires the dev extra, Linux and
an idle machine. Times include start-up, and no result is cached.
"""

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.report_sections import PERFORMANCE_PATH, write_section
from benchmarks.speed import (
    Measurement,
    describe_encoder_efficiency,
    format_fasta,
    measure_baseline_rate,
    measure_cli,
    measure_server,
    sample_by_length,
)
from polyloc.core.concurrency import count_available_cores
from polyloc.model.loader import load_model
from polyloc.proteins.protein import filter_unskipped
from polyloc.proteins.reader import read_proteins

MODES = ("standard", "fast")
COLD_START_COUNT = 3


@dataclass(frozen=True)
class Row:
    proteome: str
    mode: str
    interface: str
    protein_count: int
    measurement: Measurement
    baseline_rate: float

    @property
    def rate(self) -> float:
        return self.protein_count / self.measurement.seconds

    def format_row(self) -> str:
        return (
            f"| {self.proteome} | `{self.mode}` | {self.interface} | {self.protein_count:,} "
            f"| {self.measurement.seconds:.1f} | {self.rate:.1f} "
            f"| {self.rate / self.baseline_rate:,.0f} | {self.measurement.peak_megabytes:.0f} |"
        )


def measure_cold_start(sequences: Sequence[str], fasta_path: Path) -> str:
    """Also fills the caches of the encoder's graph and of the search index."""
    fasta_path.write_text(format_fasta(sample_by_length(sequences, 1)))
    medians = {
        mode: statistics.median(
            measure_cli(fasta_path, mode).seconds for _ in range(COLD_START_COUNT)
        )
        for mode in MODES
    }
    times = " and ".join(f"{seconds:.2f} s in `{mode}`" for mode, seconds in medians.items())
    return f"One protein, from the command's start to its exit (median of 3): {times}."


def describe_scaling(command: Row, server: Row, one_core: Row) -> str:
    """The serial fraction is Karp and Flatt's: Amdahl's law, solved for the measured speedup."""
    core_count = count_available_cores()
    speedup = command.rate / one_core.rate
    serial_fraction = (core_count / speedup - 1) / max(core_count - 1, 1)
    return (
        f"`{command.mode}`: {core_count} cores give {speedup:.2f} times one, a serial fraction of "
        f"{serial_fraction:.1%}. The server takes {command.rate / server.rate:.2f} times as long "
        "as the command."
    )


def format_plot(rows: Sequence[Row], mode: str) -> str:
    """Return a Mermaid bar chart of the rates in `mode`."""
    rows = [row for row in rows if row.mode == mode]
    labels = ", ".join(f'"{row.proteome}, {row.interface.lower()}"' for row in rows)
    return (
        f'```mermaid\nxychart-beta horizontal\n  title "{mode}"\n  x-axis [{labels}]\n'
        f'  y-axis "Proteins a second" 0 --> {1.1 * max(row.rate for row in rows):.0f}\n'
        f"  bar {[round(row.rate, 1) for row in rows]}\n```"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path, nargs="+")
    parser.add_argument("--baseline-sample", type=int, default=8)
    parser.add_argument("--standard-sample", type=int, default=400)
    parser.add_argument("--write", action="store_true", help=f"update {PERFORMANCE_PATH.name}")
    arguments = parser.parse_args()
    rows, notes = [], []
    with tempfile.TemporaryDirectory() as directory:
        fasta_path = Path(directory, "input.fasta")
        for path in arguments.proteomes:
            name, is_first = path.name.split(".")[0], not rows
            sequences = [protein.sequence for protein in filter_unskipped(read_proteins(path)[0])]
            baseline_rate = measure_baseline_rate(sequences, arguments.baseline_sample)
            notes.append(f"The baseline on {name}: {baseline_rate:.3f} proteins a second.")
            benchmarks = {"Command": measure_cli}
            if is_first:
                notes.append(measure_cold_start(sequences, fasta_path))
                notes.append(describe_encoder_efficiency(sample_by_length(sequences, 20)))
                benchmarks["Server"] = measure_server
                benchmarks["One core"] = lambda *run: measure_cli(*run, "--threads", "1")
            samples = sample_by_length(sequences, arguments.standard_sample), sequences
            for mode, sample in zip(MODES, samples, strict=True):
                fasta_path.write_text(format_fasta(sample))
                for interface, measure in benchmarks.items():
                    measurement = measure(fasta_path, mode)
                    rows.append(Row(name, mode, interface, len(sample), measurement, baseline_rate))
                    print(rows[-1].format_row(), flush=True)
                if is_first:
                    notes.append(describe_scaling(*rows[-3:]))
    table = [
        "| Proteome | Mode | Interface | Proteins | Seconds | Proteins a second "
        "| Times the baseline | Peak MB |",
        "|---" * 8 + "|",
        *(row.format_row() for row in rows),
    ]
    notes.append(f"Model: `{load_model().id}`.")
    sections = "\n".join(table), "\n".join(f"- {note}" for note in notes), format_plot(rows, "fast")
    print("", *sections, sep="\n\n")
    if arguments.write:
        write_section(PERFORMANCE_PATH, "headline", "\n\n".join(sections))


if __name__ == "__main__":
    main()
