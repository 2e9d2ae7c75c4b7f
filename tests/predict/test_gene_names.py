import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemsdx_registry.runtime import lookalikes, match_names

DATES = "2-Sep 02-Sep Sep-02 2-sep-06 2006-09-02 9/2/2006 2/9/06 X2.Sep 02.09.2006 38962"


@pytest.mark.parametrize(
    ("gene", "spelling"),
    [
        *(("SEPT2", date) for date in [*DATES.split(), "2006-09-02 00:00:00"]),
        ("MARCH1", "1-Mar"),
        ("DEC1", "1-Dec"),
        ("2-Sep", "SEPT2"),
        ("2-Sep", "2006-09-02"),
        ("ENSG00000141510.7", "ENSG00000141510.16"),
        ("ENSG00000141510", "ENSG00000141510.16"),
        ("ENSMUSG00000059552.3", "ENSMUSG00000059552"),
        ("HLA-A", "HLA.A"),
        ("HLA.A", "hla-a"),
        ("1007_s_at", "X1007_s_at"),
        ("X7157", "7157"),
        ("AFFX-HUMGAPDH/M33197_5_at", "AFFX.HUMGAPDH.M33197_5_at"),
        ("NA", "NA."),
        *(("7157", number) for number in ("7157.0", "7,157", "7.157E+03")),
        ("TP53", " Tp53"),
    ],
)
def test_another_spelling_is_matched(gene, spelling):
    assert match_names([gene, "MYC"], ["MYC", spelling, "EGFR"]) == {gene: spelling, "MYC": "MYC"}


@pytest.mark.parametrize(
    ("wanted", "offered"),
    [
        (["MARCH1", "MARC1"], ["1-Mar"]),
        (["MARCH1"], ["MARC1"]),
        (["SEPT2", "FEB9"], ["9/2/2006"]),
        (["ENSG00000141510.7"], ["ENSG00000141510.8", "ENSG00000141510.9"]),
        (["ENSG00000182378.1"], ["ENSG00000182378.1_PAR_Y"]),
        (["AC012345.1"], ["AC012345.2"]),
        (["Abc", "ABC"], ["abc"]),
        (["38962"], ["39327"]),
        (["7157.1"], ["7157.10"]),
        (["IST"], ["XIST"]),
    ],
)
def test_another_gene_is_never_taken(wanted, offered):
    assert match_names(wanted, offered) == {}


def test_an_exact_match_settles_a_doubt():
    matches = match_names(["MARCH1", "MARC1"], ["MARC1", "1-Mar"])
    assert matches == {"MARC1": "MARC1", "MARCH1": "1-Mar"}


def test_lookalikes_are_the_genes_that_could_be_confused():
    assert lookalikes({"MARCH1", "HLA-A"}, ["MARC1", "hla.a", "MARCH2"]) == ["MARC1", "hla.a"]


NAMES = st.lists(st.text("aAxX1.-", min_size=1, max_size=3), unique=True, max_size=12)


@given(NAMES, NAMES)
def test_matching_is_one_to_one_and_ignores_order(wanted, offered):
    matches = match_names(wanted, offered)
    assert len(set(matches.values())) == len(matches)
    assert all(matches[name] == name for name in set(wanted) & set(offered))
    assert matches == match_names(wanted[::-1], offered[::-1])
