"""Measure how the time and memory of `polyloc predict --mode fast` grow with the input.

    python -m benchmarks.scale --records 100000 1000000

The records are distinct random sequences. A million of 300 residues need 5 GB in TMPDIR.
"""

import argparse
import resource
import tempfile
from pathlib import Path

from benchmarks.speed import measure_cli
from tests.support.random_fasta import make_random_fasta

BATCH_SIZE = 1000


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--length", type=int, default=300)
    arguments = parser.parse_args()
    print("| Records | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    for record_count in arguments.records:
        with tempfile.TemporaryDirectory() as directory:
            fasta_path = Path(directory, "input.fasta")
            with fasta_path.open("w") as file:
                for start in range(0, record_count, BATCH_SIZE):
                    count, length = min(BATCH_SIZE, record_count - start), arguments.length
                    file.write(make_random_fasta(count, start, length, length, f"p{start}_"))
            previous_cpu_seconds = get_child_cpu_seconds()
            options = "--organism", "eukaryote", "-o", f"{directory}/output.tsv"
            seconds, megabytes = measure_cli(fasta_path, "fast", *options)
            cpu_seconds = get_child_cpu_seconds() - previous_cpu_seconds
            print(f"| {record_count:,} | {seconds:.1f} | {cpu_seconds:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
