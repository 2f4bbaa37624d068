from hypothesis import given, settings
from hypothesis import strategies as st

from polyloc.filtering.conditions import IdLookup
from polyloc.proteins.aliases import parse_aliases

PARTS = ["sp|", "|", "P1", "NP_12", ".3", " ", "\xa0", "[", "]", "GN=", "gene:", "=", "ß", "a-b"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_lookup_matches_header_by_each_alias(header):
    for alias in parse_aliases(header):
        assert IdLookup(frozenset([alias])).match_header(header)


def test_lookup_ignores_word_of_description():
    assert not IdLookup(frozenset(["kinase"])).match_header("sp|P1|A_YEAST kinase GN=ABC1")
