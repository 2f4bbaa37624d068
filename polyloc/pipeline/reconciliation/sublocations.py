"""Selects the sub-locations that agree with the call and with the membrane type."""

from collections.abc import Mapping

from polyloc.annotation import Annotation
from polyloc.elements.builtin.sublocations import SUBLOCATIONS_KEY
from polyloc.elements.opinion import Opinion
from polyloc.prediction import SublocationCall
from polyloc.proteins.sublocations import SUBLOCATIONS

_LOCATION_ELEMENT = "language-model"


def select_sublocations(
    opinions: Mapping[str, Opinion], locations: tuple[str, ...], annotation: Annotation
) -> tuple[SublocationCall, ...]:
    """Return the candidates of `language-model` that are part of a compartment in `locations`."""
    opinion = opinions.get(_LOCATION_ELEMENT, Opinion())
    candidates = opinion.evidence.get(SUBLOCATIONS_KEY, {})
    # The KDEL receptor retrieves lumenal proteins.
    is_lumenal = not annotation.topology and any(
        motif.kind == "er_retention" for _, motif in annotation.motifs
    )
    calls = [
        SublocationCall(
            name, entry.label, entry.compartment, entry.go, values["score"], values["precision"]
        )
        for name, entry in SUBLOCATIONS.items()
        if (values := candidates.get(name))
        and entry.compartment in locations
        and not (entry.is_aqueous and annotation.topology)
        and not (is_lumenal and name == "er_membrane")
    ]
    return tuple(sorted(calls, key=lambda call: (locations.index(call.compartment), -call.score)))
