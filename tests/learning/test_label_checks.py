import pytest

from schemas.manifest import Manifest
from sketchrec import InputError, Recognizer
from sketchrec.learning.label_checks import find_unmatched_names
from tests.io.support import load_with_manifest


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"background_labels": ["wire"]}, [("background_labels", "wire", "Wire")]),
        ({"background_labels": ["Wier"]}, [("background_labels", "Wier", "Wire")]),
        ({"background_labels": ["Wire", "wire"]}, [("background_labels", "wire", None)]),
        ({"label_map": {"Batery": "source"}}, [("label_map", "Batery", "Battery")]),
        ({"label_map": {"Diode": "other"}}, [("label_map", "Diode", None)]),
        ({"label_map": {"wire": "Wire"}}, [("label_map", "wire", None)]),
        ({"label_map": {"Wire": "line"}, "background_labels": ["line"]}, []),
    ],
)
def test_unmatched_names(keys, expected):
    assert find_unmatched_names(Manifest(path=".", **keys), {"Wire", "Battery"}) == expected


def test_misspelled_name_forbids_training_but_not_reading(tmp_path):
    corpus = load_with_manifest(tmp_path, {"a.txt": "Wire\n1,2;3,4;"}, "background_labels = ['wire']")
    with pytest.raises(InputError, match="did you mean 'Wire'"):
        Recognizer("zernike").fit(corpus.sketches)
