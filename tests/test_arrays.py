import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from er_ml.arrays import beyond_ascii


@settings(derandomize=True, database=None)
@given(st.lists(st.text(), max_size=8), st.integers(0, 8), st.integers(0, 8))
def test_texts_beyond_ascii_are_found_in_any_slice(texts, start, stop):
    found = beyond_ascii(pa.array(texts, pa.string())[start:stop])
    assert found.tolist() == [not text.isascii() for text in texts[start:stop]]
