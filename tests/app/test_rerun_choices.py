from contextlib import closing
from dataclasses import replace

import pytest
from fastapi import Request

from polyloc.app.common.error_handlers import describe_error
from polyloc.app.pages.form import show_form
from polyloc.app.pages.mode_advice import build_mode_advice
from polyloc.app.pages.rerun_choices import build_rerun_choices, select_supported_options
from polyloc.elements.protocol import ElementInfo
from polyloc.errors import ModelError
from polyloc.prediction import Options
from polyloc.proteins.organisms import EUKARYOTES
from tests.support.job_service import create_job_service
from tests.support.predictions import make_provenance


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with closing(create_job_service(tmp_path_factory.mktemp("service"))) as service:
        yield service


def make_external_provenance(name, route):
    return make_provenance("fungus", [ElementInfo(name, "1", "", EUKARYOTES, (), 0, route)])


@pytest.mark.parametrize(
    ("tool", "expected"),
    [("deeploc", {"eukaryote", "animal", "plant"}), ("wolfpsort", set()), ("renamed", set())],
)
def test_choices_omit_organisms_that_upload_may_reject(service, tool, expected):
    choices = build_rerun_choices(service, make_external_provenance(tool, "upload"), 1)
    assert set(choices.values_by_option["organism"]) == expected


def test_choices_omit_random_null_only_with_input_of_integrator(service, monkeypatch):
    provenance = replace(make_external_provenance("deeploc", "upload"), fitted_outside=("deeploc",))
    assert build_rerun_choices(service, provenance, 1).values_by_option["null"] == ["random"]
    mode = service.model.domains["eukaryote"].entry.modes["standard"]
    monkeypatch.setattr(mode, "outside", ("deeploc",))
    assert build_rerun_choices(service, provenance, 1).values_by_option["null"] == []


def test_job_with_removed_element_has_no_choices(service):
    choices = build_rerun_choices(service, make_external_provenance("removed", "local"), 1)
    assert choices.values_by_option == {}
    assert "no longer offered" in choices.refusal


def test_method_that_mode_lacks_is_reset(service):
    options = select_supported_options(service.model, "fungus", Options("auto", "fast", "psi"))
    assert options == Options("auto", "fast", None)


def test_accurate_mode_is_advised_and_offered_only_within_limits(service, monkeypatch):
    assert build_mode_advice(service.model, 100) is None
    domain = service.model.get_domain("fungus")
    monkeypatch.setitem(domain.entry.modes, "accurate", domain.entry.modes["fast"])
    assert build_mode_advice(service.model, 100).max_recommended_count == 60
    assert build_mode_advice(service.model, 5).max_recommended_count == 5
    limit = service.settings.max_accurate_records
    for record_count, is_offered in (limit, True), (limit + 1, False):
        choices = build_rerun_choices(service, make_provenance(), record_count)
        assert ("accurate" in choices.values_by_option["mode"]) is is_offered

    request = Request({"type": "http", "path": "/", "headers": []})
    assert "we recommend <b>accurate</b>" in show_form(request, service).body.decode()


def test_model_error_is_logged_and_not_shown(caplog):
    assert "POLYLOC" not in describe_error(ModelError("Set POLYLOC_ENCODER_DIR."))
    assert caplog.records[-1].error == "Set POLYLOC_ENCODER_DIR."
