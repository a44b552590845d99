import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tasks.storage.nested_rows import nest_step_tables, select_step_rows


@pytest.mark.parametrize("row_count", [0, 3])
def test_step_tables_survive_nesting_and_parquet(tmp_path, row_count):
    tables = {
        "boxes": pa.table(
            {"sketch_index": pa.array([0, 2, 2], pa.int32()), "spans": [[{"start": 1}], [], None]}
        ).slice(0, row_count),
        "review": pa.table(
            {"sketch_index": pa.array(range(4), pa.int32()), "reason": ["a", None, "b", None]}
        ),
    }
    pq.write_table(nest_step_tables(tables, 4), tmp_path / "rows.parquet", row_group_size=2)
    stored = pq.read_table(tmp_path / "rows.parquet")
    for name, expected in tables.items():
        assert select_step_rows(stored, name).equals(expected)
        assert select_step_rows(expected, name).equals(expected)
