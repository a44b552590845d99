import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.learning.folds import Splitter


def build_splitter(writers, inks=None, strata=None, seed=0, unreviewed=(), **manifest):
    count = len(writers)
    table = pa.table(
        {
            "writer_id": pa.array(writers, pa.string()),
            "ink_digest": [str(ink) for ink in inks or range(count)],
            "source_path": [f"{writer}/{index}" for index, writer in enumerate(writers)],
            "is_labelled": [True] * count,
            "is_unreviewed": [index in unreviewed for index in range(count)],
            "symbol_count": [1] * count,
        }
    )
    return Splitter(table, strata or [""] * count, Manifest(path=".", **manifest), seed)


@given(
    st.lists(st.tuples(st.sampled_from("abcdefghijkl"), st.integers(0, 60)), min_size=12), st.integers(0, 9)
)
def test_no_writer_and_no_ink_is_on_both_sides(rows, seed):
    writers, inks = map(list, zip(*rows, strict=True))
    assume(len(set(writers)) >= 4 and len(set(inks)) >= 8)
    splitter = build_splitter(writers, inks, seed=seed)
    folds, _ = splitter.build_evaluation_folds()
    assert sorted(row for fold in folds for row in fold.test) == list(range(len(rows)))
    assert 2 <= len(folds) <= 10
    for fold in folds:
        assert splitter.is_writer_independent(fold)
        assert {inks[row] for row in fold.training}.isdisjoint(inks[row] for row in fold.test)
        assert not fold.is_calibration.all()


def test_writers_with_an_identical_sketch_share_a_fold():
    folds, _ = build_splitter(list("aabbccdd"), [0, 1, 1, 2, 3, 4, 5, 6]).build_evaluation_folds()
    assert sorted(fold.test.tolist() for fold in folds) == [[0, 1, 2, 3], [4, 5], [6, 7]]


def test_folds_without_writers_are_stratified_and_not_writer_independent():
    strata = list("xxxxxxyyy")
    splitter = build_splitter([None] * 9, strata=strata, fold_count=3)
    folds, protocol = splitter.build_evaluation_folds()
    assert protocol == "3 folds grouped by sketch"
    assert [sorted(strata[row] for row in fold.test) for fold in folds] == [list("xxy")] * 3
    assert not splitter.is_writer_independent(folds[0])


def test_fixed_split_never_trains_on_test_ink():
    split = {"train": "a/*", "validation": "b/*", "test": "c/*"}
    fold = build_splitter(list("aabcd"), [0, 1, 2, 1, 3], split=split).build_training_fold()
    assert (fold.training.tolist(), fold.is_calibration.tolist(), fold.test.tolist()) == (
        [0, 2],
        [False, True],
        [3],
    )


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"fold_count": 3}, "fold_count = 3 needs as many distinct writers"),
        ({"split": {"train": "a/*", "test": "z/*"}}, r"test = \['z/\*'\] matches no sketch"),
        ({"split": {"train": "*/*"}}, "no labelled test sketch"),
    ],
)
def test_impossible_protocol(manifest, message):
    with pytest.raises(InputError, match=message):
        build_splitter(list("aabb"), **manifest).build_evaluation_folds()


def list_test_rows(splitter):
    return sorted(fold.test.tolist() for fold in splitter.build_evaluation_folds()[0])


def test_writers_that_differ_in_case_are_one_writer():
    assert list_test_rows(build_splitter(["Ann", "ann", "Bo"])) == [[0, 1], [2]]
    splitter = build_splitter(["Ann", "ann"], split={"test": "ann/*"})
    assert not splitter.is_writer_independent(splitter.build_training_fold())


def test_sketches_without_a_writer_add_no_folds():
    assert len(list_test_rows(build_splitter(["a", "b", None, None, None]))) == 2


def test_unreviewed_sketches_train_other_writers_and_are_never_tested():
    folds, _ = build_splitter(list("aabc"), unreviewed=(1, 3)).build_evaluation_folds()
    assert sorted((fold.test.tolist(), fold.training.tolist()) for fold in folds) == [
        ([0], [2, 3]),
        ([2], [0, 1, 3]),
    ]
    with pytest.raises(InputError, match="unreviewed predictions"):
        build_splitter(list("ab"), unreviewed=(0, 1)).build_evaluation_folds()
