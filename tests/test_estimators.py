import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sketchrec import InputError, Recognizer, Sketch, SymbolClassifier, load_corpus, load_model, save_model
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.corpus import write_corpus


@pytest.fixture(scope="module")
def diagrams():
    return generate_sketches(3, 3, 0)


@pytest.fixture(scope="module")
def symbols(diagrams):
    """The strokes, the label and the writer of each symbol."""
    rows = [
        (sketch.get_span_points(symbol.spans), symbol.label, sketch.writer_id)
        for sketch in diagrams
        for symbol in sketch.symbols
    ]
    return [list(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("estimator_class", [Recognizer, SymbolClassifier])
def test_nested_parameters_survive_cloning_and_leave_the_original_unchanged(estimator_class):
    parameters = {"zernike": {"order": 3}}
    copy = clone(estimator_class("zernike", parameters)).set_params(zernike__order=5, seed=2)
    assert (clone(copy).get_params()["zernike__order"], copy.seed) == (5, 2)
    assert parameters == {"zernike": {"order": 3}}
    with pytest.raises(ValueError, match="no parameter 'zernike__size'"):
        copy.set_params(zernike__size=1)
    with pytest.raises(NotFittedError):
        copy.predict([])


def test_recognizer_scores_are_cross_validated_by_writer(diagrams):
    groups = [sketch.writer_id for sketch in diagrams]
    scores = cross_val_score(Recognizer("structural"), diagrams, groups=groups, cv=GroupKFold(3))
    assert len(scores) == 3 and 0.5 < scores.mean() <= 1


def test_score_counts_wrong_labels(diagrams):
    recognizer = Recognizer("structural").fit(diagrams)
    first, *others = diagrams[0].symbols
    relabelled = replace(diagrams[0], symbols=(replace(first, label="other"), *others))
    assert recognizer.score([diagrams[0]]) == 1
    assert recognizer.score([relabelled]) == pytest.approx(len(others) / (len(others) + 1))


def test_recognizer_refuses_labels_that_the_sketches_do_not_hold(diagrams):
    with pytest.raises(InputError, match="SymbolClassifier"):
        Recognizer("zernike").fit(diagrams, ["a"] * len(diagrams))


def test_fit_follows_the_manifest(tmp_path):
    manifest = write_corpus(tmp_path, 3, 2)
    manifest.write_text(manifest.read_text().replace("fold_count = 3", '[split]\ntest = "writer-02/*"'))
    corpus = load_corpus(manifest)
    training = [replace(sketch, manifest=None) for sketch in corpus if sketch.writer_id != "writer-02"]
    assert len(training) == 4
    expected = Recognizer("structural", symmetry="dihedral").fit(training).predict_proba(corpus)
    for sketches in (corpus, corpus.sketches):
        np.testing.assert_array_equal(Recognizer("structural").fit(sketches).predict_proba(corpus), expected)
    with pytest.raises(InputError, match="keeps all of these sketches from training"):
        Recognizer("structural").fit(corpus.sketches[-2:])


def test_grid_search_selects_the_better_value(symbols):
    strokes, labels, writers = symbols
    search = GridSearchCV(SymbolClassifier("zernike"), {"zernike__order": [2, 8]}, cv=GroupKFold(3))
    search.fit([Sketch.from_strokes(sample) for sample in strokes], labels, groups=writers)
    assert is_classifier(search)
    assert search.best_params_ == {"zernike__order": 8}


def test_integer_labels_keep_their_type_and_order_in_a_pipeline(symbols):
    strokes, labels, _ = symbols
    targets = 3 * np.unique(labels, return_inverse=True)[1]
    pipeline = make_pipeline(FunctionTransformer(), SymbolClassifier("structural")).fit(strokes, targets)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert restored.classes_.tolist() == sorted(set(targets.tolist()))
    assert restored.score(strokes, targets) > 0.9
    np.testing.assert_allclose(restored.predict_proba(strokes).sum(axis=1), 1)


def test_saved_classifier_predicts_the_same(symbols, tmp_path):
    strokes, labels, _ = symbols
    classifier = SymbolClassifier("zernike").fit(strokes, labels)
    save_model(classifier, tmp_path / "model")
    actual = load_model(tmp_path / "model").predict(map(Sketch.from_strokes, strokes))
    assert actual["predicted_label"].to_pylist() == classifier.predict(strokes).tolist()


def test_symbol_classifier_refuses_a_detector_and_an_empty_sample(symbols):
    with pytest.raises(InputError, match="is a detector"):
        SymbolClassifier("grouping").fit(*symbols[:2])
    with pytest.raises(InputError, match="sample 1 has no strokes"):
        SymbolClassifier("zernike").fit([symbols[0][0], []], ["a", "b"])
