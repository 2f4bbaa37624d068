"""The templates under report/, rendered as the standalone HTML report."""

from dataclasses import replace
from itertools import combinations

from polyloc.elements.opinion import Feature, Opinion, failed
from polyloc.elements.protocol import ElementInfo
from polyloc.export import html_report
from polyloc.pipeline.routing import _add_alternative
from polyloc.prediction import AlternativeCall
from tests.support.predictions import (
    export_predictions,
    make_prediction,
    make_provenance,
    make_skipped_prediction,
    make_special_id_predictions,
)


def test_report_omits_cell_diagram_for_custom_compartments():
    compartments = ("apicoplast", "rhoptry")
    prediction = make_prediction(locations=("rhoptry",), compartments=compartments)
    provenance = replace(make_provenance(), compartments=compartments)
    html = export_predictions("html", [prediction], provenance).decode()
    assert "predicted to be in rhoptry" in html
    assert "figure cell" not in html


def test_report_is_self_contained_and_escapes_external_evidence(monkeypatch):
    monkeypatch.setattr(html_report, "MAX_DETAILED_RECORDS", 3)
    external_info = ElementInfo("phobius", "1", "A tool.", ("fungus",), (), 0, route="upload")
    external_opinion = Opinion(
        features=(Feature("helix", 30, 50),), evidence={"raw": "<i>TM</i>", "n": [1]}
    )
    predictions = [make_skipped_prediction("<u>", 99)] + [
        replace(prediction, opinions=prediction.opinions | {"phobius": external_opinion})
        for prediction in make_special_id_predictions()
    ]
    provenance = make_provenance(external_elements=[external_info])
    html = export_predictions("html", predictions, provenance).decode()
    assert html.count('class="protein name"') == 11
    assert html.count("<article") == 3
    assert "The first 3 also have" in html
    assert "Transmembrane helix: 30" in html
    for markup in "<b>x", "<i>TM", "<u>":
        assert markup not in html
        assert markup.replace("<", "&lt;").replace(">", "&gt;") in html
    assert "src=" not in html
    assert "<link" not in html


def test_report_shows_decision_path_and_fixed_vote_threshold():
    prediction = replace(make_prediction(), paths={"extracellular": ("membrane: 0 helices",)})
    provenance = replace(make_provenance(), method="vote", method_detail="of 3")
    html = export_predictions("html", [prediction], provenance).decode()
    for expected in "<li>membrane: 0 helices</li>", "method vote (of 3)", "score reached 0.5;":
        assert expected in html


def test_report_groups_location_combinations_beyond_the_seventh():
    location_pairs = list(combinations(make_provenance().compartments[:5], 2))
    predictions = [
        make_prediction(record=record, locations=locations)
        for record, locations in enumerate(location_pairs, start=1)
    ]
    html = export_predictions("html", predictions).decode()
    assert "<td>Cytoplasm + Nucleus</td>" in html
    assert "<td>3 other combinations</td>" in html


def test_report_shows_warning_and_unknown_helix_count_if_membrane_failed():
    predictions = [make_prediction(opinions={"membrane": failed("crashed")}), make_prediction()]
    html = export_predictions("html", predictions, warnings=["An input warning."]).decode()
    assert '<p class="notice warning">An input warning.</p>' in html
    assert '<td class="membrane-type">?</td>' in html


def test_report_shows_alternative_call_once_in_row_and_once_in_details():
    alternative = AlternativeCall("gram-negative", 0.3, ("outer_membrane",))
    prediction = _add_alternative(make_prediction(), alternative)
    html = export_predictions("html", [prediction, make_prediction(record=2)]).decode()
    assert "or Outer membrane, as Gram-negative bacterium" in html
    assert "(probability 30%), the call is <b>Outer membrane</b>" in html
    assert "outer_membrane" not in html
