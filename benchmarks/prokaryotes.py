"""Compare speed with PSORTb on DeepLocPro's benchmark, and run the kernel paper's protocol.

    python -m benchmarks.prokaryotes DATA [--psortb /usr/bin/psort]

Times are core-seconds, start-up included, so other load has little effect. The shipped model has
learned from the benchmark, so its accuracy comes from cross-validation: see `polyloc evaluate`.
"""

import argparse
import random
import resource
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.kernel_protocol import run_kernel_protocol
from polyloc.evaluation.tables import format_markdown_table
from polyloc.proteins.compartments import PROKARYOTIC_COMPARTMENTS
from polyloc.proteins.fasta import format_fasta_record
from polyloc.proteins.organisms import PROKARYOTES
from polyloc.training.data.prokaryotic import load_deeplocpro_benchmark, load_prokaryotic_proteins
from polyloc.training.data.records import LabeledProtein
from tests.support.deployment import POLYLOC_COMMAND

PSORTB_FLAG_BY_ORGANISM = {"gram-negative": "-n", "gram-positive": "-p", "archaea": "-a"}
MAX_PROTEINS_PER_CLASS = 400


def time_command(command: list[str], output_path: Path) -> float:
    """Run `command` with its standard output in `output_path`, and return its core-seconds."""
    start_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    with output_path.open("wb") as file:
        subprocess.run(command, stdout=file, check=True, cwd=output_path.parent)
    end_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return end_usage.ru_utime + end_usage.ru_stime - start_usage.ru_utime - start_usage.ru_stime


def measure_speeds(
    organism: str, proteins: Sequence[LabeledProtein], psortb_path: str | None, directory: Path
) -> dict[str, float]:
    """Return each tool's proteins per core-second."""
    fasta_path = directory / "input.fasta"
    records = (
        format_fasta_record(protein.accession, protein.sequence, None) for protein in proteins
    )
    fasta_path.write_text("".join(records))
    commands = {"polyloc": [*POLYLOC_COMMAND, "predict", "--organism", organism]}
    if psortb_path:
        commands["PSORTb"] = [psortb_path, PSORTB_FLAG_BY_ORGANISM[organism], "-o", "long"]
    return {
        name: len(proteins) / time_command([*command, str(fasta_path)], directory / "output")
        for name, command in commands.items()
    }


def print_kernel_protocol(data_directory: Path) -> None:
    """Run the kernel paper's protocol on a sample of each compartment's single-label proteins."""
    all_proteins = load_prokaryotic_proteins(data_directory)
    shuffled_proteins = random.Random(0).sample(all_proteins, len(all_proteins))
    sequences, classes = [], []
    for name in PROKARYOTIC_COMPARTMENTS:
        members = [protein for protein in shuffled_proteins if protein.locations == {name}]
        for protein in members[:MAX_PROTEINS_PER_CLASS]:
            sequences.append(protein.sequence)
            classes.append(name)
    metrics, _ = run_kernel_protocol(sequences, classes)
    print(format_markdown_table(f"Kernel protocol, {len(sequences):,} proteins", metrics))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--psortb", help="the path of PSORTb's `psort`, to run it too")
    arguments = parser.parse_args()
    benchmark = load_deeplocpro_benchmark(arguments.data)
    speeds = {}
    with tempfile.TemporaryDirectory() as directory:
        for organism in PROKARYOTES:
            proteins = [protein for protein in benchmark if protein.organism == organism]
            speeds[organism] = measure_speeds(organism, proteins, arguments.psortb, Path(directory))
    print(format_markdown_table("Proteins per core-second", speeds))
    print_kernel_protocol(arguments.data)


if __name__ == "__main__":
    main()
