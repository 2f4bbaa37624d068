"""Measure speed and peak memory through each interface, against a stand-in for DeepLoc 2 Fast.

    python -m benchmarks.speed PROTEOME.fasta.gz

Requires the dev extra, Linux and an idle machine. Start-up is included, and no result is cached.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.timing import poll_job, time_call
from polyloc.proteins.fasta import format_fasta_record
from polyloc.proteins.protein import Protein, filter_unskipped
from polyloc.proteins.reader import read_proteins
from tests.support.deployment import POLYLOC_COMMAND, Deployment

BASELINE_MODEL = "facebook/esm2_t33_650M_UR50D"
BASELINE_SAMPLE_SIZE = 16
BASELINE_MAX_LENGTH = 1022
LONG_PROTEIN_LENGTH = 35_000
ENCODER_WIDTH, ENCODER_LAYER_COUNT = 320, 6
MATRIX_SIZE = 2048


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float


def sample_by_length(sequences: Sequence[str], sample_size: int) -> list[str]:
    """Return the median sequence of each of `sample_size` length strata, in input order."""
    order = np.argsort(list(map(len, sequences)), kind="stable")
    ranks = ((np.arange(sample_size) + 0.5) * len(sequences) / sample_size).astype(int)
    return [sequences[index] for index in np.unique(order[ranks])]


def measure_baseline_rate(
    sequences: Sequence[str], sample_size: int = BASELINE_SAMPLE_SIZE
) -> float:
    """Return proteins per second: fp32, all cores, on a sample stratified by length."""
    import torch
    from transformers import AutoTokenizer, EsmModel

    sample = sample_by_length(sequences, sample_size)
    tokenizer = AutoTokenizer.from_pretrained(BASELINE_MODEL)
    model = EsmModel.from_pretrained(BASELINE_MODEL)
    terminus_length = BASELINE_MAX_LENGTH // 2
    with torch.inference_mode():
        model(**tokenizer(min(sample, key=len), return_tensors="pt"))
        started_at = time.perf_counter()
        for sequence in sample:
            if len(sequence) > BASELINE_MAX_LENGTH:
                sequence = sequence[:terminus_length] + sequence[-terminus_length:]
            model(**tokenizer(sequence, return_tensors="pt"))
    return len(sample) / (time.perf_counter() - started_at)


def measure_peak_operation_rate() -> float:
    """Return one core's operations per second on a large int8 matrix product."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    shape = [MATRIX_SIZE, MATRIX_SIZE]
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("y", TensorProto.INT32, shape)],
        [numpy_helper.from_array(np.ones(shape, np.int8), "w")],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = {"x": np.ones(shape, np.uint8)}
    return 2 * MATRIX_SIZE**3 / min(time_call(session.run, None, inputs)[0] for _ in range(10))


def describe_encoder_efficiency(sequences: Sequence[str]) -> str:
    """Describe the encoder's rate of matrix operations, as a fraction of one core's peak rate."""
    from polyloc.model.loader import load_model

    peak_rate = measure_peak_operation_rate()
    encoder = load_model().encoder
    token_counts = np.array([len(encoder.window.crop_sequence(text)) + 2 for text in sequences])
    encoder.embed_sequence(sequences[0])
    seconds, _ = time_call(lambda: [encoder.embed_sequence(text).shape for text in sequences])
    layer_operations = 24 * ENCODER_WIDTH**2 * token_counts + 4 * ENCODER_WIDTH * token_counts**2
    rate = ENCODER_LAYER_COUNT * layer_operations.sum() / seconds
    return (
        f"The encoder: {seconds / len(sequences) * 1e3:.1f} ms per protein on one core, "
        f"{rate / 1e9:.0f} GOP/s, {rate / peak_rate:.0%} of the core's "
        f"{peak_rate / 1e9:.0f} GOP/s in int8."
    )


def get_peak_megabytes(pid: int) -> float:
    """Return the sum of the peak resident sizes of a process and its descendants.

    A page that forked workers share counts once for each.
    """
    pids = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    statuses = (Path(f"/proc/{process_id}/status").read_text() for process_id in pids)
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def measure_process(command: list[str]) -> Measurement:
    # `getrusage` would include the memory of this process, from which the child is forked.
    started_at, peak_megabytes = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(IndexError, OSError, psutil.Error):
                peak_megabytes = max(peak_megabytes, get_peak_megabytes(process.pid))
            time.sleep(min(0.25, 0.01 + (time.perf_counter() - started_at) / 100))
    assert process.returncode == 0, command
    return Measurement(time.perf_counter() - started_at, peak_megabytes)


def measure_cli(fasta_path: Path, mode: str, *options: str) -> Measurement:
    return measure_process([*POLYLOC_COMMAND, "predict", str(fasta_path), "--mode", mode, *options])


def measure_library(fasta_path: Path, mode: str) -> Measurement:
    program = "import polyloc, sys; polyloc.predict(sys.argv[1], mode=sys.argv[2])"
    return measure_process([sys.executable, "-c", program, str(fasta_path), mode])


def measure_server(fasta_path: Path, mode: str) -> Measurement:
    started_at = time.perf_counter()
    with start_server() as deployment:
        run_job(deployment, fasta_path.read_text(), mode)
        seconds = time.perf_counter() - started_at
        return Measurement(seconds, get_peak_megabytes(deployment.server.pid))


@contextmanager
def start_server() -> Iterator[Deployment]:
    """Start a server with an empty database."""
    with (
        tempfile.TemporaryDirectory() as directory,
        Deployment(Path(directory)) as deployment,
    ):
        yield deployment


def run_job(deployment: Deployment, fasta: str, mode: str) -> None:
    response = deployment.client.post("/jobs", files={"file": fasta.encode()}, data={"mode": mode})
    job_id = response.raise_for_status().json()["id"]
    poll_job(deployment, job_id)
    deployment.download_table(job_id)


def format_fasta(sequences: Sequence[str]) -> str:
    return "".join(
        format_fasta_record(f"p{index}", sequence, None) for index, sequence in enumerate(sequences)
    )


def build_inputs(proteins: Sequence[Protein]) -> dict[str, list[str]]:
    sequences = [protein.sequence for protein in filter_unskipped(proteins)]
    residues = "".join(sequences)
    long_starts = range(0, 10 * LONG_PROTEIN_LENGTH, LONG_PROTEIN_LENGTH)
    return {
        "1": [sequences[len(sequences) // 2]],
        "100": sequences[:: max(len(sequences) // 100, 1)][:100],
        "long": [residues[start : start + LONG_PROTEIN_LENGTH] for start in long_starts],
        "all": sequences,
    }


BENCHMARK_BY_INTERFACE = {
    "command": measure_cli,
    "python": measure_library,
    "server": measure_server,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteome", type=Path)
    parser.add_argument("--modes", nargs="+", default=["standard", "fast"])
    parser.add_argument("--interfaces", nargs="+", default=list(BENCHMARK_BY_INTERFACE))
    parser.add_argument("--inputs", nargs="+", default=["1", "100", "long", "all"])
    arguments = parser.parse_args()
    inputs = build_inputs(read_proteins(arguments.proteome)[0])
    baseline_rate = measure_baseline_rate(inputs["all"])
    print(f"Baseline: {baseline_rate:.3f} proteins per second.\n")
    print("| Mode | Input | Interface | Seconds | Proteins/s | Over baseline | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        fasta_path = Path(directory, "input.fasta")
        for mode in arguments.modes:
            for input_name in arguments.inputs:
                fasta_path.write_text(format_fasta(inputs[input_name]))
                for interface in arguments.interfaces:
                    seconds, megabytes = BENCHMARK_BY_INTERFACE[interface](fasta_path, mode)
                    rate = len(inputs[input_name]) / seconds
                    print(
                        f"| {mode} | {input_name} | {interface} | {seconds:.1f} | {rate:.1f} "
                        f"| {rate / baseline_rate:.0f} | {megabytes:.0f} |",
                        flush=True,
                    )
    with start_server() as deployment:
        latencies = [
            time_call(run_job, deployment, format_fasta([sequence]), "standard")[0]
            for sequence in inputs["100"][:20]
        ]
    print(
        f"\nOne protein, running server: median {np.median(latencies):.2f} s, "
        f"maximum {max(latencies):.2f} s."
    )
    print(describe_encoder_efficiency(inputs["100"]))


if __name__ == "__main__":
    main()
