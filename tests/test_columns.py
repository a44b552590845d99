import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.columns import decode_ragged

LISTS = pa.list_(pa.int64())


def restore_lists(column):
    values, offsets = decode_ragged(column)
    return [values[offsets[row] : offsets[row + 1]].to_pylist() for row in range(len(offsets) - 1)]


@given(st.lists(st.lists(st.integers(0, 9))), st.integers(0, 4), st.integers(0, 4))
def test_sliced_and_chunked_lists_are_decoded(rows, start, length):
    sliced, expected = pa.array(rows, LISTS)[start : start + length], rows[start : start + length]
    assert restore_lists(sliced) == expected
    assert restore_lists(pa.chunked_array([sliced, sliced])) == expected * 2


def test_columns_without_rows_have_one_offset(tmp_path):
    table = pa.table({"lists": pa.chunked_array([], LISTS)})
    pq.write_table(table, tmp_path / "empty.parquet")
    for empty in (table, pq.ParquetFile(tmp_path / "empty.parquet").read(), table.schema.empty_table()):
        assert decode_ragged(empty["lists"])[1].tolist() == [0]
