"""Once the encoder is present, a prediction stores no device id and opens no connection."""

import os
import shutil
import subprocess
import sys

import pytest

from polyloc.encoder.weights import ESM2_8M, prepare_graph
from polyloc.settings import Settings
from tests.support.proteins import LYSOZYME


@pytest.fixture
def home_directory(tmp_path):
    (directory := tmp_path / "home").mkdir()
    return directory


def run_traced_python(arguments, home_directory):
    """Return Python's output and its `socket` system calls, which strace makes fail.

    strace also observes native threads, which Python's audit hooks do not.
    """
    strace = shutil.which("strace") or pytest.skip("needs the program strace")
    trace_path = home_directory.parent / "trace.txt"
    command = [
        *(strace, "--follow-forks", "--seccomp-bpf", f"--output={trace_path}"),
        *("--trace=socket", "--inject=socket:error=ENETDOWN", sys.executable, *arguments),
    ]
    # The environment is not inherited: ONNX Runtime disables its telemetry where CI is set.
    environment = {"HOME": home_directory, "POLYLOC_HOME": os.environ["POLYLOC_HOME"]}
    process = subprocess.run(
        command, env=environment, input=LYSOZYME, capture_output=True, text=True, timeout=120
    )
    return process.stdout + process.stderr, trace_path.read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "polyloc", "predict", "-"],
        ["-c", "import polyloc; print(polyloc.predict({'p': input()})[0].locations)"],
    ],
    ids=["command", "library"],
)
def test_prediction_stores_no_device_id_and_opens_no_socket(arguments, home_directory):
    prepare_graph(ESM2_8M, Settings())
    output, socket_calls = run_traced_python(arguments, home_directory)
    assert "\textracellular\t" in output or "('extracellular',)" in output
    assert "AF_INET" not in socket_calls
    directories = {path.parent for path in home_directory.rglob("*") if path.is_file()}
    assert directories == {home_directory / ".cache/polyloc/arrays"}


def test_trace_detects_socket_creation(home_directory):
    _, socket_calls = run_traced_python(["-c", "import socket; socket.socket()"], home_directory)
    assert "AF_INET" in socket_calls
