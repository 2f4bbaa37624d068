import pytest

from polyloc.proteins.taxonomy import parse_header_organism


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("sp|P05231|IL6_HUMAN Interleukin-6 OS=Homo sapiens OX=9606 GN=IL6", "animal"),
        ("a OX=3702", "plant"),
        ("a OS=Saccharomyces cerevisiae (strain S288c) GN=CIT1", "fungus"),
        ("a OS=Escherichia coli OX=999999999", "gram-negative"),
        ("a OS=Bacillus sp. OX=7028", "animal"),
        ("UniRef90_P1 Enolase n=4 Tax=Plasmodium TaxID=5820 RepID=X", "eukaryote"),
        ("WP_1.1 hypothetical protein [Haloferax volcanii]", "archaea"),
        ("WP_1.1 MULTISPECIES: porin [Enterobacteriaceae]", "gram-negative"),
        ("WP_1.1 superoxide dismutase [Mn] [Bacillus]", "gram-positive"),
        ("a cytochrome [Bacillus rossius]", "animal"),
        ("a kinase [Morus alba]", "plant"),
        ("a kinase [[Clostridium] scindens]", "gram-positive"),
        ("a porin [Veillonella parvula]", "gram-negative"),
        ("a porin [Candidatus Pelagibacter ubique]", "gram-negative"),
        ("a holin [Escherichia phage T4]", "gram-negative"),
        ("a [organism=Zea mays] [gene=adh1]", "plant"),
        ("a kinase [Mus musculus] [record=1] [locations=nucleus]", "animal"),
        ("a spike OS=Severe acute respiratory syndrome coronavirus 2 OX=2697049", None),
        ("a coat protein [Tobacco mosaic virus]", None),
        ("a MULTISPECIES: porin [Bacteria]", None),
        ("a porin OS=uncultured bacterium OX=77133", None),
        ("a GFP [synthetic construct]", None),
        ("a hemoglobin [Beta subunit]", None),
        ("a fusion [Venus]", None),
        ("a similar to [Homo sapiens] kinase", None),
        ("a BOX=9606", None),
        ("", None),
    ],
)
def test_parse_header_organism_returns_group(header, expected):
    assert parse_header_organism(header) == expected
