from sketchrec.io.corpus import load_corpus
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.corpus import write_corpus


def describe_sketches(sketches):
    return [(sketch.sketch_id, sketch.writer_id, sketch.compute_digest()) for sketch in sketches]


def test_written_corpus_ingests_as_the_generated_sketches(tmp_path):
    corpus = load_corpus(write_corpus(tmp_path, 2, 2, seed=5))
    assert corpus.manifest.synthetic
    assert not corpus.rejections
    assert describe_sketches(corpus.sketches) == describe_sketches(generate_sketches(2, 2, seed=5))


def test_unlabelled_corpus_has_the_same_ink(tmp_path):
    (sketch,) = load_corpus(write_corpus(tmp_path, 1, 1, is_labelled=False)).sketches
    assert not sketch.is_labelled
    assert sketch.compute_ink_digest() == generate_sketches(1, 1)[0].compute_ink_digest()
