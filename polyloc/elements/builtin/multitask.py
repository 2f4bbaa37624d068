"""`language-model`, `targeting` and `membrane` as readers of one multi-task network."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from polyloc.core.arrays import sigmoid
from polyloc.elements.builtin.base import BuiltInElement, round_named_values
from polyloc.elements.builtin.language_model import LanguageModel, build_attention_evidence
from polyloc.elements.builtin.membrane import ANCHOR_FILE, Membrane, TopologyInterpreter
from polyloc.elements.builtin.sublocations import (
    SUBLOCATIONS_KEY,
    call_sublocations,
    read_precisions,
)
from polyloc.elements.builtin.targeting import Targeting, build_targeting_opinion
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import Chunk
from polyloc.encoder.multitask_network import Network, NetworkOutput
from polyloc.encoder.topology_states import INSIDE, OUTSIDE, STATE_COUNT


class NetworkElement(BuiltInElement):
    """Converts the output of the network that `ElementSpec.network` names into an opinion."""

    @cached_property
    def network(self) -> Network:
        assert self.spec.network is not None
        return self._components.get_network(self.spec.network)

    def predict(self, chunk: Chunk) -> list[Opinion]:
        outputs = chunk.compute_shared(self.network.predict_sequence)
        return [
            self._build_opinion(sequence, output, chunk.organism)
            for sequence, output in zip(chunk.sequences, outputs, strict=True)
        ]

    @abstractmethod
    def _build_opinion(self, sequence: str, output: NetworkOutput, organism: str) -> Opinion: ...


class NetworkLocation(NetworkElement):
    description = LanguageModel.description
    cost = 0.0

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        # The first element of the shared pass accounts for the network's time.
        self.info = replace(self.info, cost=self.network.spec.cost)
        self._task: str = settings["task"]
        self._sublocation_precisions = read_precisions(settings)

    def _build_opinion(self, sequence: str, output: NetworkOutput, organism: str) -> Opinion:
        evidence = build_attention_evidence(output.attention, output.residue_indices)
        if self._sublocation_precisions:
            logits = output.logits["sublocation"]
            evidence[SUBLOCATIONS_KEY] = call_sublocations(logits, self._sublocation_precisions)
        scores = sigmoid([output.logits[self._task][name] for name in self.info.compartments])
        return Opinion(scores=self._name_scores(scores), evidence=evidence)


class NetworkTargeting(NetworkElement):
    description = Targeting.description
    cost = 0.0001

    def _build_opinion(self, sequence: str, output: NetworkOutput, organism: str) -> Opinion:
        logits = output.logits["peptide"]
        length_by_peptide = dict(zip(list(logits)[1:], output.peptide_lengths, strict=True))
        class_logits = np.array([logits[name] for name in ("none", *self.info.measures)])
        lengths = [length_by_peptide[name] for name in self.info.measures]
        return build_targeting_opinion(self.info, class_logits, lengths, organism)


class NetworkMembrane(NetworkElement):
    """Adds the probabilities of the membrane types to the measures of `Membrane`."""

    description = Membrane.description
    cost = 0.0005

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        anchor_path = self._directory / ANCHOR_FILE if settings["gpi_anchors"] else None
        self._interpreter = TopologyInterpreter(self.info.compartments, anchor_path)
        self._membrane_types: list[str] = settings["membrane_types"]

    def _build_opinion(self, sequence: str, output: NetworkOutput, organism: str) -> Opinion:
        # A residue outside the window is in no membrane, and on either side.
        probabilities = np.zeros((len(sequence), STATE_COUNT))
        probabilities[:, [INSIDE, OUTSIDE]] = 0.5
        probabilities[output.residue_indices] = output.state_probabilities
        opinion = self._interpreter.build_opinion(sequence, probabilities)
        type_logits = [output.logits["membrane_type"][name] for name in self._membrane_types]
        type_probabilities = round_named_values(self._membrane_types, sigmoid(type_logits))
        return replace(opinion, measures=opinion.measures | type_probabilities)
