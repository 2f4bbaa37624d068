import gzip
import subprocess
import sys

import pytest

from tests.support.cli import run_cli
from tests.support.proteins import INSULIN

FASTA = f">ins\n{INSULIN}\n"


def test_predict_reads_pipe_and_keeps_previous_output_on_error(tmp_path):
    output_path = tmp_path / "out.csv"
    command = [sys.executable, "-m", "polyloc", "predict", "-", "-o", str(output_path)]
    subprocess.run(command, input=FASTA, text=True, check=True)
    process = subprocess.run(command, input="", text=True, capture_output=True)
    assert process.returncode == 2
    assert process.stderr.startswith("Error: The input is empty")
    assert run_cli("predict", "-", "-o", output_path, "--mode", "slow", stdin=FASTA).exit_code == 2
    lines = output_path.read_text(encoding="utf-8-sig").splitlines()
    assert lines[1].startswith('"ins","extracellular",')


def test_predict_does_not_overwrite_input(tmp_path):
    path = tmp_path / "in.fasta"
    path.write_text(FASTA)
    result = run_cli("predict", path, "-o", path)
    assert result.exit_code == 2
    assert "would replace the input" in result.stderr
    assert path.read_text() == FASTA


def test_invalid_setting_error_names_environment_variable(monkeypatch):
    monkeypatch.setenv("POLYLOC_THREADS", "0")
    result = run_cli("predict", "-", stdin=FASTA)
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: POLYLOC_THREADS:")


def test_predict_writes_each_file_to_directory_and_resumes_after_error(tmp_path):
    first, second, directory = tmp_path / "a.v2.faa.gz", tmp_path / "b.fa", tmp_path / "results"
    first.write_bytes(gzip.compress(FASTA.encode()))
    second.write_text("")
    directory.mkdir()
    arguments = "predict", first, second, "--mode", "fast", "-o", directory
    result = run_cli(*arguments)
    assert result.exit_code == 2
    assert "b.tsv.\nError: The input is empty" in result.stderr
    assert (directory / "a.v2.tsv.checkpoint").is_dir()

    second.write_text(f">other\n{INSULIN[:70]}\n")
    assert run_cli(*arguments).exit_code == 0
    assert {path.name: path.read_text() for path in directory.iterdir()} == {
        "a.v2.tsv": run_cli("predict", first, "--mode", "fast").stdout,
        "b.tsv": run_cli("predict", second, "--mode", "fast").stdout,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.fasta b.fasta", "-o must name an existing directory"),
        ("a.fasta b.fasta -o out.tsv", "-o must name an existing directory"),
        ("a.fasta A.faa -o .", "both be written to A.tsv"),
        ("a.fasta c.fasta -o .", "c.fasta is not a file"),
        ("a.fasta b.fasta -o . --format fasta", "would replace the input"),
        ("a.fasta b.fasta -o . --with deeploc=x.csv", "one input file, not of 2"),
    ],
)
def test_predict_rejects_invalid_use_of_several_files(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name in "a.fasta", "A.faa", "b.fasta":
        (tmp_path / name).write_text(FASTA)
    result = run_cli("predict", *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert len(list(tmp_path.iterdir())) == 3
