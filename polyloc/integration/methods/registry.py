"""The integration methods, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from polyloc.elements.roles import ElementRole
from polyloc.integration.methods.psi import PerceptronIntegrator, RankVoteIntegrator
from polyloc.integration.methods.stack import StackIntegrator
from polyloc.integration.methods.trees import TreeIntegrator
from polyloc.integration.methods.voting import MajorityIntegrator, VoteIntegrator
from polyloc.integration.protocol import Integrator

# Vote fractions sum to 1 and ties are broken, so only the winner can reach 0.5.
_VOTE_THRESHOLD = 0.5
_STRICT_MAJORITY_THRESHOLD = 0.51
_VOTE_SOURCE = "Liu et al. 2007"
_YIMLOC_SOURCE = "Shen and Burger 2007"
_PSI_SOURCE = "Liu et al. 2013"


@dataclass(frozen=True)
class IntegrationMethod:
    load: Callable[[Path], Integrator]
    description: str
    threshold: float | None = None
    """The threshold that the method prescribes, or None to choose one on held-out proteins."""
    reads_on_demand: bool = True
    """Whether the method is also fitted to the mode's on-demand elements."""
    source: str = ""
    """The publication that the method follows."""
    score_meaning: str = "the network's output for that compartment"
    """Completes the sentence "A score is ..."."""
    ballot_type: Literal["top", "decision"] | None = None
    """What it reads of an element, if not scores: its top compartment, or a yes or no for each."""
    input_roles: tuple[ElementRole, ...] = ()
    """For a tree: the roles of the elements that it reads."""


def _define_vote(description: str) -> IntegrationMethod:
    return IntegrationMethod(
        VoteIntegrator.load,
        description,
        _VOTE_THRESHOLD,
        source=_VOTE_SOURCE,
        score_meaning="the compartment's share of the votes",
        ballot_type="top",
    )


def _define_tree(input_description: str, *input_roles: ElementRole) -> IntegrationMethod:
    return IntegrationMethod(
        TreeIntegrator.load,
        f"A decision tree over {input_description}.",
        source=_YIMLOC_SOURCE,
        score_meaning="the share of training proteins at the same leaf that are in the compartment",
        ballot_type="decision",
        input_roles=input_roles,
    )


METHODS = {
    "stack": IntegrationMethod(
        StackIntegrator,
        "A small neural network over the opinions and the organism.",
        reads_on_demand=False,
    ),
    "vote": _define_vote(
        "Each element casts one vote, and the compartment with most votes is called."
    ),
    "vote-accuracy": _define_vote("A vote in which each element is weighted by its accuracy."),
    "vote-relative-accuracy": _define_vote(
        "A vote weighted by accuracy where an element predicts."
    ),
    "vote-gcc": _define_vote("A vote weighted by Gorodkin's correlation coefficient."),
    "vote-majority": IntegrationMethod(
        MajorityIntegrator.load,
        "A strict majority of the best group for each compartment.",
        _STRICT_MAJORITY_THRESHOLD,
        source=_YIMLOC_SOURCE,
        score_meaning="the share of the compartment's group that votes for it",
        ballot_type="decision",
    ),
    "reduced-vote": _define_vote("A weighted vote among only the best elements."),
    "tree": _define_tree(
        "the targeting tree's call, the location elements and helix counts",
        "location",
        "targeting",
        "membrane",
    ),
    "tree-stack": _define_tree(
        "the targeting tree's call and the location elements", "location", "targeting"
    ),
    "tree-loc": _define_tree("the location and targeting elements", "location", "targeting"),
    "tree-loc-mem": _define_tree(
        "the location and targeting elements and helix counts", "location", "targeting", "membrane"
    ),
    "tree-mtp": _define_tree("the targeting elements", "targeting"),
    "tree-mtp-mem": _define_tree(
        "the targeting elements and helix counts", "targeting", "membrane"
    ),
    "rank-vote": IntegrationMethod(
        RankVoteIntegrator.load,
        "The mean of the elements' scores, each as a percentile.",
        source=_PSI_SOURCE,
        score_meaning="a mean percentile, not a probability",
    ),
    "network": IntegrationMethod(
        PerceptronIntegrator.load,
        "A network of logistic units over the elements' scores.",
        source=_PSI_SOURCE,
        score_meaning="the output of a network that reads the elements' scores",
    ),
    "psi": IntegrationMethod(
        PerceptronIntegrator.load,
        "A network of logistic units over the rank votes.",
        source=_PSI_SOURCE,
        score_meaning="the output of a network that reads the elements' mean percentiles",
    ),
}
