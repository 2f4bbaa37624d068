"""How a result's integration method works, which elements it reads, and how each one voted."""

import re
from collections.abc import Iterator

from polyloc.core.text import join_words
from polyloc.elements.protocol import ElementInfo
from polyloc.elements.roles import get_element_role
from polyloc.integration.methods.ensemble import YES, Ensemble
from polyloc.integration.methods.registry import METHODS
from polyloc.integration.methods.trees import MTP_TREE_NAME
from polyloc.integration.opinion_table import (
    OpinionTable,
    encode_external_opinions,
    infer_element_schema,
)
from polyloc.prediction import Prediction, Provenance
from polyloc.report.formatting import decapitalize_label, format_compartment, format_score

# A call is flagged if held-out proteins with its score are in the compartment less often.
_MIN_RELIABLE_PRECISION = 0.3

type Ballots = dict[str, tuple[str, ...]]
"""By voter: the compartments that it votes for, or answers yes to."""


def list_method_inputs(provenance: Provenance) -> list[ElementInfo]:
    """Return the elements whose opinions the fitted method reads."""
    infos = [info for info in provenance.elements if info.name not in provenance.unfitted_outside]
    method = METHODS.get(provenance.method)
    if method and method.input_roles:
        return [info for info in infos if get_element_role(info) in method.input_roles]
    # A method that selects its elements during fitting names them in `method_detail`.
    detail_words = set(re.split(r"[\s,;]+", provenance.method_detail))
    return [info for info in infos if info.name in detail_words] or infos


def collect_ballots(provenance: Provenance, prediction: Prediction) -> Ballots:
    """Return each voter's ballot, or an empty dict if the method reads scores."""
    method = METHODS.get(provenance.method)
    if not (method and method.ballot_type and prediction.locations):
        return {}
    opinions = prediction.opinions
    infos = [
        info if info.is_builtin else infer_element_schema(info, [opinions[info.name]])
        for info in list_method_inputs(provenance)
        if get_element_role(info) != "membrane"
    ]
    blocks = {info.name: encode_external_opinions(info, [opinions[info.name]]) for info in infos}
    ensemble = Ensemble.from_infos(provenance.compartments, infos)
    table = OpinionTable.from_blocks(blocks, provenance.organism)
    scores = ensemble.extract_scores(table)
    [votes] = scores.top_mask if method.ballot_type == "top" else scores.compute_decisions() == YES
    return {
        info.name: tuple(provenance.compartments[index] for index in member_votes.nonzero()[0])
        for info, member_votes in zip(infos, votes, strict=True)
    }


def explain_call(provenance: Provenance, prediction: Prediction, ballots: Ballots) -> Iterator[str]:
    """Yield sentences on how a published method reached the call, in that method's terms."""
    method = METHODS.get(provenance.method)
    if not (method and method.source):
        return
    scores = join_words(
        f"{_format_label(name)} {format_score(prediction.scores[name])}"
        for name in prediction.locations
    )
    yield f"The method {provenance.method} gives {scores}; a score is {method.score_meaning}."
    if method.ballot_type == "top":
        yield _describe_votes(ballots)
    elif prediction.paths:
        yield from _describe_paths(prediction)
    elif ballots:
        for name in prediction.locations:
            yield _describe_majority_group(provenance.method_detail, name, ballots)


def list_unreliable_calls(prediction: Prediction) -> list[str]:
    """Return the called compartments that reach their threshold but have a low precision."""
    return [
        name
        for name in prediction.locations
        if prediction.scores[name] >= prediction.thresholds[name]
        and prediction.precisions[name] < _MIN_RELIABLE_PRECISION
    ]


def _describe_paths(prediction: Prediction) -> Iterator[str]:
    paths = {name: "; ".join(prediction.paths[name]) for name in prediction.locations}
    for name, path in paths.items():
        yield f"The tree for {_format_label(name)} read {path or 'no element'}."
    if any(MTP_TREE_NAME in path for path in paths.values()):
        yield f"{MTP_TREE_NAME} is a first tree, which reads only the targeting elements."


def _describe_majority_group(method_detail: str, compartment: str, ballots: Ballots) -> str:
    """`method_detail` lists the groups as "nucleus by a, b; golgi by none"."""
    members_by_compartment = dict(re.findall(r"([^;\s][^;]*?) by ([^;]*)", method_detail))
    members = members_by_compartment.get(compartment, "").split(", ")
    answers = join_words(
        f"{name} ({'yes' if compartment in ballots[name] else 'no'})"
        for name in members
        if name in ballots
    )
    return f"The group for {_format_label(compartment)} is {answers or 'empty'}."


def _describe_votes(ballots: Ballots) -> str:
    """Return a sentence with the voters for each compartment, most numerous first."""
    voters_by_compartment: dict[str, list[str]] = {}
    for voter, compartments in ballots.items():
        for name in compartments:
            label = f"{voter} (1/{len(compartments)})" if len(compartments) > 1 else voter
            voters_by_compartment.setdefault(name, []).append(label)
    tallies = (
        f"for {_format_label(name)}, {join_words(voters)}"
        for name, voters in sorted(voters_by_compartment.items(), key=lambda item: -len(item[1]))
    )
    return f"Votes: {'; '.join(tallies) or 'none was cast'}."


def _format_label(compartment: str) -> str:
    return decapitalize_label(format_compartment(compartment))
