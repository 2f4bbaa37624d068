"""The annotation step on hand-made opinions, so that each rule is tested for any model."""

import random
from dataclasses import replace

import pytest

from polyloc.elements.opinion import Feature, Opinion, failed
from polyloc.pipeline.reconciliation import reconcile_features
from polyloc.pipeline.reconciliation.calls import apply_sorting_rules
from polyloc.pipeline.reconciliation.context import ProteinContext
from polyloc.prediction import PREDICTION_JSON
from polyloc.proteins.compartments import PROKARYOTIC_COMPARTMENTS
from polyloc.proteins.partial_orfs import MissingTermini
from tests.support.contradictions import find_contradictions
from tests.support.predictions import make_prediction, make_signal_peptide

SIGNAL = "MKKLLLLLLLLLLLSSSAQA"
LIPOPROTEIN_SIGNAL = "MKKLLLLLLLLLLLSSLLAG"
HELIX = "LLIAVLLGLIVLLAILVFL"
LOOP = "DEKQNPRETH" * 5
SIGNAL_PEPTIDE = Feature("signal_peptide", 1, 20, 0.99)
LIPOPROTEIN_PEPTIDE = replace(SIGNAL_PEPTIDE, kind="lipoprotein_signal_peptide")
TRANSIT_PEPTIDE = replace(SIGNAL_PEPTIDE, kind="mitochondrial_transit_peptide")


def make_helix(start, direction="in-out", probability=0.9):
    return Feature("helix", start, start + 18, probability, detail=direction)


def annotate_protein(
    sequence,
    peptide=None,
    segments=(),
    motifs=(),
    *,
    organism="animal",
    location="cell_membrane",
    measures=None,
    opinions=None,
):
    default_opinions = {
        "targeting": Opinion(features=(peptide,) if peptide else ()),
        "membrane": Opinion(features=tuple(segments), measures=measures or {}),
        "motifs": Opinion(features=tuple(motifs)),
    }
    all_opinions = default_opinions | (opinions or {})
    context = ProteinContext(sequence, organism, all_opinions, (location,), {location: 0.9})
    return reconcile_features(context)


def get_kinds(annotation):
    return [motif.kind for _, motif in annotation.motifs]


def get_sides(annotation):
    return [item.detail for item in annotation.topology if item.kind in ("inside", "outside")]


@pytest.mark.parametrize(
    ("sequence", "peptide", "expected_end"),
    [
        (SIGNAL + LOOP, SIGNAL_PEPTIDE, 20),
        (SIGNAL + LOOP, replace(SIGNAL_PEPTIDE, end=10), None),
        (SIGNAL + "DE", SIGNAL_PEPTIDE, None),
        ("M" + LOOP, SIGNAL_PEPTIDE, None),
        ("M" + LOOP, TRANSIT_PEPTIDE, 20),
        ("M" + LOOP[:25], TRANSIT_PEPTIDE, None),
        (LIPOPROTEIN_SIGNAL + "CS" + LOOP, replace(LIPOPROTEIN_PEPTIDE, end=18), 20),
    ],
)
def test_peptide_has_length_and_regions_of_real_ones(sequence, peptide, expected_end):
    result = annotate_protein(sequence, peptide).peptide
    assert (result and result.end) == expected_end


def test_lipoprotein_peptide_without_cysteine_becomes_signal_peptide():
    annotation = annotate_protein(SIGNAL + LOOP, LIPOPROTEIN_PEPTIDE, organism="gram-negative")
    assert (annotation.peptide.kind, annotation.membrane_type) == ("signal_peptide", "soluble")


@pytest.mark.parametrize(
    ("sequence", "peptide", "segments", "expected_subtype"),
    [
        (SIGNAL + LOOP + HELIX + LOOP, SIGNAL_PEPTIDE, [make_helix(71)], "type I"),
        (SIGNAL + LOOP + HELIX, SIGNAL_PEPTIDE, [make_helix(2), make_helix(71)], "type I"),
        ("M" + HELIX + LOOP, None, [make_helix(2)], "type II"),
        ("M" + HELIX + LOOP, None, [make_helix(2, "out-in")], "type III"),
        ("M" + LOOP + HELIX + "KK", None, [make_helix(52)], "tail-anchored"),
        ("M" + LOOP + HELIX + "KK", None, [], "tail-anchored"),
        ("M" + LOOP + HELIX + LOOP, TRANSIT_PEPTIDE, [make_helix(52)], "single-pass"),
        ("M" + (HELIX + LOOP) * 2, None, [make_helix(2), make_helix(71)], "multi-pass"),
    ],
)
def test_membrane_subtype_follows_peptide_and_helices(
    sequence, peptide, segments, expected_subtype
):
    annotation = annotate_protein(sequence, peptide, segments)
    assert annotation.membrane_type == "transmembrane"
    assert annotation.membrane_subtype == expected_subtype


def test_signal_sequence_before_distant_helix_becomes_signal_peptide():
    sequence = SIGNAL + LOOP + HELIX + LOOP
    annotation = annotate_protein(sequence, None, [make_helix(71)], measures={"signal": 1.0})
    assert (annotation.peptide.detail, annotation.membrane_subtype) == ("inferred", "type I")


def test_uncleaved_signal_sequence_becomes_signal_anchor():
    annotation = annotate_protein("MKR" + HELIX + LOOP, measures={"signal": 1.0})
    assert annotation.membrane_subtype == "type II"
    assert (annotation.topology[1].start, annotation.topology[1].end) == (4, 22)


@pytest.mark.parametrize(
    ("location", "probability", "expected_subtype"),
    [("golgi", 0.9, "type II"), ("golgi", 0.995, None), ("extracellular", 0.9, None)],
)
def test_uncertain_signal_peptide_of_golgi_protein_is_signal_anchor(
    location, probability, expected_subtype
):
    peptide = replace(SIGNAL_PEPTIDE, end=25, probability=probability)
    annotation = annotate_protein(
        "MKR" + HELIX + LOOP, peptide, location=location, measures={"signal": 1.0}
    )
    assert annotation.membrane_subtype == expected_subtype
    assert annotation.peptide == (None if expected_subtype else peptide)


@pytest.mark.parametrize(
    ("peptide", "location", "expected_subtype"),
    [
        (None, "golgi", "type II"),
        (None, "endoplasmic_reticulum", "type III"),
        (replace(TRANSIT_PEPTIDE, end=30), "golgi", "type II"),
        (replace(TRANSIT_PEPTIDE, end=30), "mitochondrion", None),
    ],
)
def test_n_terminal_helix_is_interpreted_by_call(peptide, location, expected_subtype):
    segments = [make_helix(2, "out-in")]
    annotation = annotate_protein("M" + HELIX + LOOP, peptide, segments, location=location)
    assert annotation.membrane_subtype == expected_subtype


@pytest.mark.parametrize(
    ("location", "peak", "expected_type"),
    [("golgi", 0.8, "transmembrane"), ("golgi", 0.6, "peripheral"), ("nucleus", 0.8, "soluble")],
)
def test_undecoded_helix_needs_high_peak_and_call_to_membrane(location, peak, expected_type):
    sequence = "M" + LOOP + HELIX + LOOP * 2
    annotation = annotate_protein(sequence, location=location, measures={"helix_peak": peak})
    assert annotation.membrane_type == expected_type


@pytest.mark.parametrize(
    ("sequence", "location", "expected_subtype"),
    [
        ("MNNLCC" + LOOP, "cell_membrane", "palmitoylated"),
        ("MNNLCC" + LOOP, "nucleus", None),
        ("M" + LOOP + "CC" + LOOP, "cell_membrane", None),
    ],
)
def test_n_terminal_cysteine_cluster_anchors_protein_called_to_membrane(
    sequence, location, expected_subtype
):
    annotation = annotate_protein(sequence, location=location)
    assert annotation.membrane_subtype == expected_subtype
    assert get_kinds(annotation) == (["lipid_anchor"] if expected_subtype else [])


@pytest.mark.parametrize(
    ("probability", "expected_subtype"), [(0.6, "type I"), (0.9, "multi-pass")]
)
def test_uncertain_helix_outside_encoder_window_is_dropped(probability, expected_subtype):
    annotation = annotate_protein(
        SIGNAL + (HELIX + LOOP) * 2,
        SIGNAL_PEPTIDE,
        [make_helix(21, "out-in"), make_helix(90, probability=probability)],
        opinions={"language-model": Opinion(evidence={"unread": [80, 120]})},
    )
    assert annotation.membrane_subtype == expected_subtype


@pytest.mark.parametrize(
    ("organism", "peptide", "location", "expected_sides"),
    [
        ("animal", None, "cell_membrane", ["cytoplasm", "cell exterior"]),
        ("animal", None, "golgi", ["cytoplasm", "lumen"]),
        ("animal", TRANSIT_PEPTIDE, "mitochondrion", ["matrix", "intermembrane space"]),
        ("gram-negative", None, "cell_membrane", ["cytoplasm", "periplasm"]),
        ("gram-positive", None, "cell_membrane", ["cytoplasm", "cell exterior"]),
    ],
)
def test_sides_are_named_for_their_membrane(organism, peptide, location, expected_sides):
    sequence = "M" + LOOP + HELIX + LOOP
    annotation = annotate_protein(
        sequence, peptide, [make_helix(52)], organism=organism, location=location
    )
    assert get_sides(annotation) == expected_sides
    assert (annotation.topology[0].kind == "inside") == (expected_sides[0] == "cytoplasm")


@pytest.mark.parametrize(
    ("tail", "kind", "length", "expected_directions"),
    [
        ("KDEL", "er_retention", 4, ["in-out"]),
        ("KKTN", "er_retention", 4, ["out-in"]),
        ("CVLS", "lipid_anchor", 4, ["out-in"]),
        ("KKRK", "nuclear_import", 4, ["out-in"]),
        ("ESKL", "pts1", 3, []),
    ],
)
def test_motif_is_kept_only_on_its_side(tail, kind, length, expected_directions):
    sequence = "M" + HELIX + LOOP * 2 + tail
    motif = Feature(kind, len(sequence) - length + 1, len(sequence), precision=0.5)
    directions = [
        direction
        for direction in ("in-out", "out-in")
        if get_kinds(annotate_protein(sequence, None, [make_helix(2, direction)], [motif]))
    ]
    assert directions == expected_directions


@pytest.mark.parametrize(
    ("tail", "direction", "expected_kinds"),
    [
        ("RKRSHAGYQTI", "out-in", ["tyrosine_motif"]),
        ("RKRSHADERAPLIRT", "out-in", ["dileucine_motif"]),
        ("RKRSHAGYQTI", "in-out", []),
        ("RYQTIRKRSHA", "out-in", []),
    ],
)
def test_adaptor_motif_needs_cytoplasmic_tail(tail, direction, expected_kinds):
    annotation = annotate_protein("M" + LOOP + HELIX + tail, None, [make_helix(52, direction)])
    assert get_kinds(annotation) == expected_kinds


@pytest.mark.parametrize(
    ("location", "has_motif", "expected_type"),
    [
        ("cell_membrane", True, "lipid-anchored"),
        ("nucleus", True, "soluble"),
        ("cell_membrane", False, "peripheral"),
    ],
)
def test_membrane_type_without_segment_depends_on_scores(location, has_motif, expected_type):
    motifs = [Feature("lipid_anchor", 52, 55, precision=0.4)] * has_motif
    annotation = annotate_protein("M" + LOOP + "CVLS", motifs=motifs, location=location)
    assert annotation.membrane_type == expected_type


@pytest.mark.parametrize(
    ("organism", "peptide", "expected_kinds", "expected_type"),
    [
        ("gram-positive", SIGNAL_PEPTIDE, ["sortase_anchor"], "soluble"),
        ("gram-positive", None, [], "transmembrane"),
        ("gram-negative", SIGNAL_PEPTIDE, [], "transmembrane"),
    ],
)
def test_sortase_signal_replaces_helix_of_exported_protein(
    organism, peptide, expected_kinds, expected_type
):
    sequence = SIGNAL + LOOP + "LPETGEEN" + HELIX + "RRRREL"
    annotation = annotate_protein(sequence, peptide, [make_helix(79, "out-in")], organism=organism)
    assert (get_kinds(annotation), annotation.membrane_type) == (expected_kinds, expected_type)


@pytest.mark.parametrize(
    ("organism", "residue", "expected_location"),
    [
        ("gram-negative", "D", "cell_membrane"),
        ("gram-negative", "S", "outer_membrane"),
        ("gram-positive", "D", "outer_membrane"),
    ],
)
def test_plus_two_rule_retains_lipoprotein(organism, residue, expected_location):
    sequence = f"{LIPOPROTEIN_SIGNAL}C{residue}{LOOP}"
    annotation = annotate_protein(sequence, LIPOPROTEIN_PEPTIDE, organism=organism)
    locations, notes = apply_sorting_rules(
        ("outer_membrane",), annotation, PROKARYOTIC_COMPARTMENTS
    )
    assert locations == (expected_location,)
    assert bool(notes) == (expected_location == "cell_membrane")


def test_failed_elements_give_no_type_or_peptide():
    opinions = {"membrane": failed("crashed"), "targeting": failed("crashed")}
    annotation = annotate_protein(
        SIGNAL + LOOP + "KDEL", location="endoplasmic_reticulum", opinions=opinions
    )
    assert (annotation.membrane_type, annotation.peptide) == (None, None)


def test_stored_prediction_without_annotation_keeps_its_features():
    prediction = make_prediction(peptide=make_signal_peptide(6))
    stored_json = PREDICTION_JSON.dump_json(prediction, exclude={"reconciled"})
    assert PREDICTION_JSON.validate_json(stored_json).cleavage_site == 6


def test_random_opinions_give_no_contradiction():
    generator = random.Random(17)
    starts = SIGNAL, LIPOPROTEIN_SIGNAL + "CD", "MNKQRGFTLIELMIVIAIIGILAA", "MGSNKS", "A"
    ends = "", "KDEL", "KKTN", "CASQ", "NGG" + HELIX, "LPETGEEN" + HELIX + "RRK", "GYQTI"
    motif_kinds = "nuclear_import", "lipid_anchor", "pts1", "pts2", "gpi_anchor"
    raw_contradiction_count = 0
    for _ in range(1500):
        body = generator.choices([LOOP, HELIX, "DK"], k=generator.randint(1, 4))
        sequence = "".join([generator.choice(starts), "D" * 8, *body, generator.choice(ends)])
        length = len(sequence)
        peptide = generator.choice([None, SIGNAL_PEPTIDE, LIPOPROTEIN_PEPTIDE, TRANSIT_PEPTIDE])
        segments = [
            make_helix(start, generator.choice(["in-out", "out-in"]), generator.random())
            for start in range(generator.randint(1, 25), length - 18, 22)
            if generator.random() < 0.3
        ]
        motifs = [
            Feature(kind, start := generator.randint(1, length - 3), start + 3)
            for kind in generator.sample(motif_kinds, 3)
        ]
        annotation = annotate_protein(
            sequence,
            peptide and replace(peptide, end=min(generator.randint(5, 25), length)),
            segments,
            motifs,
            organism=generator.choice(["animal", "gram-negative", "gram-positive", "archaea"]),
            location=generator.choice(["endoplasmic_reticulum", "outer_membrane", "cytoplasm"]),
            measures={"signal": generator.randint(0, 1), "gpi": generator.random()},
        )
        assert not find_contradictions(sequence, annotation), (sequence, annotation)
        unfiltered = replace(annotation, motifs=tuple(("motifs", motif) for motif in motifs))
        raw_contradiction_count += bool(find_contradictions(sequence, unfiltered))
    assert raw_contradiction_count > 500


@pytest.mark.parametrize(
    ("missing_termini", "expected_peptide", "expected_kinds"),
    [
        (MissingTermini(False, False), True, ["er_retention"]),
        (MissingTermini(True, False), False, ["er_retention"]),
        (MissingTermini(False, True), False, []),
    ],
)
def test_no_signal_is_added_at_missing_terminus(missing_termini, expected_peptide, expected_kinds):
    opinions = dict.fromkeys(("targeting", "membrane", "motifs"), Opinion())
    locations = ("endoplasmic_reticulum",)
    annotation = reconcile_features(
        ProteinContext(SIGNAL + LOOP + "HDEL", "fungus", opinions, locations, {}, missing_termini)
    )
    assert (bool(annotation.peptide), get_kinds(annotation)) == (expected_peptide, expected_kinds)
