from itertools import pairwise
from xml.etree import ElementTree

import pytest

from polyloc.elements.opinion import Feature
from polyloc.proteins.organisms import ORGANISMS
from polyloc.proteins.sublocations import SUBLOCATIONS
from polyloc.report.cell_diagram import build_cell_diagram
from polyloc.report.formatting import format_compartment, get_organism_compartments
from polyloc.report.jinja import render_svg_file
from polyloc.report.sequence_track import build_sequence_track
from tests.support.long_proteins import make_cropped_prediction
from tests.support.predictions import (
    export_predictions,
    make_prediction,
    make_provenance,
    make_sublocation,
)


@pytest.mark.parametrize("organism", ORGANISMS)
def test_cell_diagram_labels_exactly_the_organism_compartments(organism):
    provenance = make_provenance(organism)
    prediction = make_prediction(
        "<b>\x01", locations=("cytoplasm",), compartments=provenance.compartments
    )
    diagram = build_cell_diagram(organism, prediction)
    label_texts = {" ".join(label.lines[:-1]) for label in diagram.labels}
    assert label_texts == set(map(format_compartment, get_organism_compartments(provenance)))
    svg_file = render_svg_file("render_cell", provenance=provenance, prediction=prediction)
    assert "<b>" in ElementTree.fromstring(svg_file).find("{*}title").text


@pytest.mark.parametrize("name", SUBLOCATIONS)
def test_cell_diagram_highlights_and_labels_sublocation(name):
    call = make_sublocation(name)
    prediction = make_prediction(locations=(call.compartment,), sublocations=[call])
    svg_file = render_svg_file(
        "render_cell", provenance=make_provenance("plant"), prediction=prediction
    )
    svg = ElementTree.fromstring(svg_file)
    assert len(svg.findall(".//*[@class='highlight']")) == 1
    assert " ".join(item.text for item in svg.findall(".//*[@class='sublocation']")) == call.label


@pytest.mark.parametrize("organism", ["animal", "plant", "fungus"])
def test_cell_labels_with_sublocations_do_not_overlap(organism):
    calls = map(make_sublocation, ["nucleolus", "chromosome", "cytoskeleton", "er_membrane"])
    labels = build_cell_diagram(organism, make_prediction(sublocations=list(calls))).labels
    assert all(label.y > 0 and label.y + label.height <= 400 for label in labels)
    for upper, lower in pairwise(labels):
        assert upper.is_left != lower.is_left or upper.y + upper.height <= lower.y


def test_report_shows_sublocation_and_membrane_type():
    prediction = make_prediction(
        locations=("mitochondrion",),
        sublocations=[make_sublocation("mitochondrial_inner_membrane")],
        membrane_features=[Feature("helix", 30, 50)],
    )
    html = export_predictions("html", [prediction, make_prediction(record=2)]).decode()
    assert "<small>Inner membrane</small>" in html
    assert "inner membrane (score 0.80), which was right for 75%" in html
    assert "transmembrane<small>1 helix</small>" in html
    assert '>transmembrane</td><td class="number">1<' in html


def test_track_splits_importance_profile_at_omitted_range():
    prediction = make_cropped_prediction()
    [row] = build_sequence_track(prediction).rows
    [mark] = row.marks
    assert (mark.style, mark.left, mark.width) == ("omitted", 382 / 700, 190 / 700)
    assert row.profile_path == "M0 81H0V0H382V81H572V0H700V81z"
    svg = ElementTree.fromstring(render_svg_file("render_track", prediction=prediction))
    assert "not read" in [text.text for text in svg.iterfind(".//{*}text")]


@pytest.mark.parametrize(("kind", "expected_class"), [("strand", "strand"), ("helix", "membrane")])
def test_track_distinguishes_strands_from_helices(kind, expected_class):
    prediction = make_prediction(membrane_features=[Feature(kind, 30, 40)])
    svg = render_svg_file("render_track", prediction=prediction).decode()
    assert f'class="{expected_class}"' in svg
    assert ("Barrel strands" in svg) is (kind == "strand")
