import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchrec.sketch import Rejection, Sketch
from sketchrec.synthetic.circuits import generate_sketches
from tasks.jobs.isolation import write_rows
from tasks.storage.artifact import Artifact, write_table
from tasks.storage.shards import Location, ShardSet, read_locations
from tasks.storage.sketch_rows import encode_results, load_stored_sketches
from tasks.storage.step_rows import read_step_table


def test_interrupted_write_leaves_no_artifact(tmp_path):
    artifact = Artifact(tmp_path, "stage/key")
    with pytest.raises(KeyboardInterrupt), artifact.create({"invocation": "a"}) as directory:
        (directory / "data").write_text("partial")
        raise KeyboardInterrupt
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert artifact.find_error() == "record.json is missing"


def test_edit_of_equal_size_is_an_error(tmp_path):
    artifact = Artifact(tmp_path, "stage/key")
    with artifact.create({"invocation": "a"}) as directory:
        (directory / "data").write_text("right")
    os.utime(artifact.path / "data", (1, 1))
    assert artifact.find_error() is None
    (artifact.path / "data").write_text("wrong")
    assert artifact.find_error() == "data does not match its checksum"


@pytest.fixture(scope="module")
def numbered_batches(tmp_path_factory):
    """Two shards with row groups of 7 rows, whose values are 100 * shard + row."""
    root = tmp_path_factory.mktemp("batches")
    for shard in range(2):
        with Artifact(root, f"stage/{shard}").create({"invocation": "a"}) as directory:
            table = pa.table({"value": np.arange(30) + 100 * shard})
            pq.write_table(table, directory / "rows.parquet", row_group_size=7)
    return root


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 20), st.integers(0, 10)), min_size=1))
def test_locations_are_read_in_their_order(numbered_batches, ranges):
    locations = [Location(f"stage/{shard}", start, start + length) for shard, start, length in ranges]
    expected = [100 * shard + row for shard, start, length in ranges for row in range(start, start + length)]
    assert read_locations(numbered_batches, locations)["value"].to_pylist() == expected


def test_failures_are_isolated_and_memory_errors_are_not_cached(tmp_path):
    def transform_values(indices):
        for index, error in ((1, ValueError("invalid")), (3, MemoryError())):
            if index in indices:
                raise error
        return pa.table({"sketch_index": range(len(indices)), "value": indices})

    shard_set = ShardSet(tmp_path, "stage/key", "first")
    with shard_set.create_shard() as shard:
        write_rows(shard, "stage", "abcdef", [None] * 5 + ["upstream"], transform_values)
    locations = shard_set.load_locations()
    assert [locations[key].failure for key in "abf"] == [
        None,
        "stage stage raised ValueError: invalid",
        "upstream",
    ]
    table = read_step_table(tmp_path, [locations[key] for key in "edcba"])
    assert table.to_pydict() == {"sketch_index": [0, 2, 4], "value": [4, 2, 0]}
    assert set(ShardSet(tmp_path, "stage/key", "second").load_locations()) == set("abcef")


def test_sketches_round_trip(tmp_path):
    sketches = [
        *generate_sketches(1, 2, 0),
        Sketch.from_strokes([], "empty"),
        Sketch.from_strokes([[[1, 2]]], "dot"),
    ]
    with Artifact(tmp_path, "ingest/batch").create({"invocation": "a"}) as directory:
        rows, ink = encode_results([Rejection("broken", "reason"), *sketches])
        write_table(rows, directory / "rows.parquet")
        write_table(ink, directory / "ink.parquet")
    loaded = load_stored_sketches(
        tmp_path, [Location("ingest/batch", row, row + 1) for row in range(4, 0, -1)]
    )
    for actual, expected in zip(loaded, reversed(sketches), strict=True):
        assert (actual.sketch_id, actual.writer_id) == (expected.sketch_id, expected.writer_id)
        assert actual.compute_digest() == expected.compute_digest()
        np.testing.assert_array_equal(actual.times, expected.times)
