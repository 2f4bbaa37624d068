"""Tests external elements through the CLI and the Python API, with the shipped model."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import polyloc
from polyloc.elements.protocol import Chunk
from tests.support.cli import run_cli
from tests.support.commands import (
    FAKE_PREDICTOR_SCORES,
    format_fake_predictor_toml,
    format_toml_table,
)
from tests.support.deployment import POLYLOC_COMMAND
from tests.support.fake_servers import FakeEbiServer
from tests.support.tool_outputs import FASTA, SAMPLES, SEQUENCES
from tests.support.waiting import assert_command_cleaned_up, wait_until


@pytest.fixture(autouse=True)
def _input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.fasta").write_text(FASTA)
    Path("deeploc.csv").write_text(SAMPLES["deeploc-2.0"].text)


def invoke_predict(*arguments):
    return run_cli("predict", "in.fasta", "--organism", "animal", "--format", "json", *arguments)


def run_predict(*arguments):
    """Run `polyloc predict`, and return its predictions and its standard error."""
    result = invoke_predict(*arguments)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["predictions"], result.stderr


def assert_predict_fails(expected_message, *arguments):
    result = invoke_predict(*arguments)
    assert result.exit_code != 0
    assert expected_message in result.stderr


def test_unfitted_upload_changes_scores_but_not_p_values():
    builtin_only, _ = run_predict()
    merged, warnings = run_predict("--with", "other:deeploc=deeploc.csv")
    assert warnings == ""
    for before, after in zip(builtin_only, merged, strict=True):
        assert after["scores"] != before["scores"]
        assert after["scores"]["plastid"] == 0
        for key in ("p_values", "q_values", "precisions", "thresholds"):
            assert after[key] == before[key]
        assert "include other by a default rule; p and q do not" in after["note"]
        assert after["id"] in after["opinions"]["other"]["evidence"]["raw"]
    result = polyloc.predict(SEQUENCES, "animal", uploads={"other:deeploc": "deeploc.csv"})
    assert [prediction.scores for prediction in result] == [row["scores"] for row in merged]


def test_protein_missing_from_upload_keeps_builtin_scores():
    Path("part.tsv").write_text("alpha\tgolgi\n")
    result = polyloc.predict(SEQUENCES, "animal", uploads={"mine:table": "part.tsv"})
    assert result[1].scores == polyloc.predict(SEQUENCES, "animal")[1].scores
    assert result[1].lacking == ("mine",)
    assert "no result for 1 of 2" in result.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--with deeploc.csv", "takes TOOL=FILE"),
        ("--with deeploc=absent.csv", "Cannot read absent.csv"),
        ("--with composition:deeploc=deeploc.csv", "Duplicate element name"),
        ("--with deeploc=deeploc.csv -o deeploc.csv", "would replace the input"),
        ("--elements phobius", "Invalid outside element 'phobius'"),
    ],
)
def test_predict_rejects_invalid_element_options(arguments, message):
    assert_predict_fails(message, *arguments.split())
    assert Path("deeploc.csv").read_text() == SAMPLES["deeploc-2.0"].text


def test_command_and_library_join_files_of_one_tool():
    header, *rows = SAMPLES["deeploc-2.0"].text.splitlines()
    for name, row in zip(["a.csv", "b.csv"], rows, strict=True):
        Path(name).write_text(f"{header}\n{row}")
    predictions, _ = run_predict("--mode=fast", "--with=deeploc=a.csv", "--with=DeepLoc=b.csv")
    assert [entry["opinions"]["deeploc"]["scores"]["golgi"] for entry in predictions] == [0.1, 0.4]
    uploads = {"deeploc": ["a.csv", Path("b.csv")]}
    result = polyloc.predict("in.fasta", "animal", mode="fast", uploads=uploads)
    assert [entry.scores for entry in result] == [entry["scores"] for entry in predictions]


def test_upload_replaces_default_command(configure_elements):
    configure_elements(format_toml_table("deeploc", path="/nowhere"))
    [first, _], _ = run_predict("--with", "deeploc=deeploc.csv")
    assert first["opinions"]["deeploc"]["state"] == "given"


def test_failed_command_is_reported_and_other_results_remain(configure_elements):
    configure_elements(
        format_fake_predictor_toml("good", "ok") + format_fake_predictor_toml("bad", "crash")
    )
    [first, _], warnings = run_predict()
    assert first["opinions"]["good"]["scores"] == FAKE_PREDICTOR_SCORES
    assert "lacks bad, which failed" in first["note"]
    assert "bad failed for 2 of 2 protein(s)" in warnings
    [first, _], _ = run_predict("--elements", "none")
    assert not {"good", "bad"} & first["opinions"].keys()


def test_remote_element_is_contacted_only_if_enabled_and_selected(configure_elements):
    with FakeEbiServer() as ebi:
        configure_elements(ebi.format_toml(enabled=False))
        assert_predict_fails("is disabled", "--elements", "phobius")
        assert "not checked" in run_cli("elements", "--remote").stdout
        configure_elements(ebi.format_toml())
        run_predict()
        polyloc.predict(SEQUENCES)
        assert "not checked" in run_cli("elements").stdout
        assert_predict_fails("Invalid format", "--elements", "phobius", "--format", "doc")
        assert ebi.requests == []

        [first, _], stderr = run_predict("--elements", "phobius")
        assert first["opinions"]["phobius"]["measures"]["SP"] == 1
        assert f"Sending sequences to {ebi.host}" in stderr
        assert re.search(
            "phobius +remote +if chosen +works", run_cli("elements", "--remote").stdout
        )
        assert len(ebi.submissions) == 3


def test_default_settings_open_no_connection():
    polyloc.predict(SEQUENCES)  # Downloads the encoder on the first run.
    program = (
        "import sys, polyloc\n"
        "events = []\n"
        "socket_events = 'socket.connect', 'socket.getaddrinfo', 'socket.sendto'\n"
        "sys.addaudithook(lambda event, _: event in socket_events and events.append(event))\n"
        "result = polyloc.predict('in.fasta')\n"
        "print(len(result), events, 'polyloc.elements.external' in sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert result.stdout == "2 [] False\n"


def test_elements_command_lists_and_checks_elements(configure_elements, tmp_path, monkeypatch):
    (tmp_path / "tmhmm").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    configure_elements(format_fake_predictor_toml("good", "ok"))
    result = run_cli("elements")
    assert result.exit_code == 0
    assert re.search("composition +built-in +always +works", result.stdout)
    assert re.search("good +local +by default +works", result.stdout)
    assert re.search("deeploc +location", result.stdout)
    tmhmm_table = f'[tmhmm]\npath = "{tmp_path}/tmhmm"\n'
    assert tmhmm_table in result.stdout
    configure_elements(tmhmm_table + format_fake_predictor_toml("bad", "crash"))
    result = run_cli("elements")
    assert "[tmhmm]" not in result.stdout
    assert result.exit_code == 1
    assert re.search("bad .*FAILS.*weights are missing", result.stdout)


def test_sigint_kills_running_command(configure_elements, tmp_path):
    pid_file = tmp_path / "pid"
    configure_elements(format_fake_predictor_toml("mine", "hang", pid_file))
    with subprocess.Popen(
        [*POLYLOC_COMMAND, "predict", "in.fasta", "-o", "out.tsv"],
        # A background test run inherits SIG_IGN for SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(pid_file.exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
    assert_command_cleaned_up(pid_file)
    assert not Path("out.tsv").exists()


def test_polyloc_server_works_as_remote_element(configure_elements):
    builtin_only = polyloc.predict(SEQUENCES, "animal")
    # The server's default elements must not run, or two servers could call each other in a loop.
    configure_elements(format_toml_table("forwarder", command=["touch", "{here}/forwarded"]))
    environment = os.environ | {"POLYLOC_DATABASE_URL": f"sqlite:///{Path.cwd()}/peer.sqlite"}
    log_path = Path("peer.log")
    with log_path.open("w") as output:
        command = [*POLYLOC_COMMAND, "serve", "--port", "0"]
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        wait_until(lambda: "ready at" in log_path.read_text())
        url = re.search(r"ready at (http://127\S+)", log_path.read_text())[1].rstrip("/")
        peer_toml = format_toml_table(
            "peer", service="polyloc", url=url, enabled=True, poll_interval=0.1
        )
        element = configure_elements(peer_toml).remote_elements["peer"]
        result = polyloc.predict(SEQUENCES, "animal", elements=["peer"])
        chunk = Chunk([prediction.protein for prediction in builtin_only], "animal")
        submission = element.advance_job(chunk, None)
        job_url = f"{url}/api/v1/jobs/{submission.state['ticket']['id']}"
        resubmission = element.advance_job(chunk, None, submission.state["key"])
        assert resubmission.state["ticket"] == submission.state["ticket"]
        element.cancel_job(submission.state)
        assert httpx.get(job_url).status_code == 404
    finally:
        server.terminate()
        server.wait()
    for expected, merged in zip(builtin_only, result, strict=True):
        assert merged.opinions["peer"].scores == expected.scores
        assert merged.locations[0] == expected.locations[0]
        assert "include peer by a default rule" in merged.note
    assert not Path("forwarded").exists()
