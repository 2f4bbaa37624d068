"""Time each download format on a small and on a large result.

    python -m benchmarks.export_speed proteome.fasta.gz --organism fungus

The first proteins of the file are predicted, and their predictions are repeated.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path

import polyloc
from benchmarks.timing import time_call
from polyloc.export import FORMATS, Format
from polyloc.proteins.reader import read_proteins

SAMPLE_SIZE = 100


def count_bytes(output_format: Format, result: polyloc.Result, record_count: int) -> int:
    predictions = islice(cycle(result), record_count)
    return sum(map(len, output_format.write(result.provenance, predictions)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteome", type=Path)
    parser.add_argument("--organism", default="auto")
    parser.add_argument("--mode", default="fast")
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--formats", nargs="+", default=list(FORMATS))
    arguments = parser.parse_args()
    proteins = read_proteins(arguments.proteome)[0][:SAMPLE_SIZE]
    named_sequences = [(protein.header, protein.sequence) for protein in proteins]
    result = polyloc.predict(named_sequences, arguments.organism, mode=arguments.mode)
    print(f"| Format | 1 record, CPU ms | {arguments.records:,} records, CPU s | MB |")
    print("|---|---|---|---|")
    for name in arguments.formats:
        if FORMATS[name].find_unsupported_reason(result.provenance):
            continue
        # The first call imports the writer.
        _, (small_seconds, _), (large_seconds, size) = (
            time_call(count_bytes, FORMATS[name], result, count, clock=time.process_time)
            for count in (1, 1, arguments.records)
        )
        print(f"| `{name}` | {small_seconds * 1e3:.1f} | {large_seconds:.2f} | {size / 1e6:.1f} |")


if __name__ == "__main__":
    main()
