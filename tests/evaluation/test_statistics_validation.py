"""The shipped model's p-values and precisions, cross-validated on its stored opinions."""

import pytest

from polyloc.evaluation.statistics_validation import (
    ERROR_RATE_TITLE,
    PRECISION_TITLE,
    validate_statistics,
)
from polyloc.model.loader import load_model

# A smaller group's rates are dominated by sampling error.
MIN_PROTEIN_COUNT = 400


@pytest.mark.parametrize("domain", ["eukaryote", "prokaryote"])
def test_shipped_statistics_hold_for_whole_and_truncated_proteins(domain):
    scorer = load_model().domains[domain].get_scorer("standard", "stack")
    tables = validate_statistics(scorer)
    for group, row in tables[ERROR_RATE_TITLE].items():
        if row["proteins"] >= MIN_PROTEIN_COUNT:
            assert max(row.get(name, 0) for name in scorer.compartments) <= 0.08, group
    assert min(tables[ERROR_RATE_TITLE]["whole"][name] for name in scorer.compartments) >= 0.03
    for group in "whole", "prefix", "N-terminus cut":
        row = tables[PRECISION_TITLE][group]
        if tables[ERROR_RATE_TITLE][group]["proteins"] >= MIN_PROTEIN_COUNT:
            assert row["stated"] == pytest.approx(row["observed"], abs=0.05), group
