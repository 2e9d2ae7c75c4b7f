import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemsdx import GemsError
from gemsdx_app.service.patients import parse

CELLS = st.one_of(st.none(), st.integers(), st.floats(allow_infinity=False))


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=4))
def test_both_shapes_give_exactly_the_numbers_that_were_sent(rows):
    genes = ["a", "<b>", "é"]
    matrix = {"model": "m", "genes": genes, "values": rows}
    records = {"model": "m", "records": [dict(zip(genes, row, strict=True)) for row in rows]}
    for body in (matrix, records):
        found = parse(json.dumps(body).encode())
        assert found.genes == genes
        np.testing.assert_array_equal(found.values.astype(float), np.array(rows, float))


def test_records_may_differ_in_their_genes_and_their_order():
    found = parse(b'{"model": "m", "records": [{"a": 1, "b": 2}, {"c": 5, "sample": 7, "a": 3}]}')
    assert (found.genes, found.samples) == (["a", "b", "c"], ["sample1", 7])
    assert found.values.tolist() == [[1, 2, None], [3, None, 5]]


@pytest.mark.parametrize("values", ["[[1, 2], [3]]", "[[1, 2], [[3, 4]]]", "[[1, 2], 3]"])
def test_a_row_of_the_wrong_length_is_named(values):
    with pytest.raises(GemsError, match="Sample 2 needs a list of 2 values"):
        parse(f'{{"model": "m", "genes": ["a", "b"], "values": {values}}}'.encode())


def test_records_that_would_make_a_huge_empty_table_are_refused():
    body = {"model": "m", "records": [{f"g{i}": 1} for i in range(8000)]}
    with pytest.raises(GemsError, match="8,000 different names"):
        parse(json.dumps(body).encode())
    with pytest.raises(GemsError, match="at most 100,000 samples"):
        parse(json.dumps(body | {"records": [{}] * 100_001}).encode())
