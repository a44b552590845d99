import numpy as np

from sketchrec.classifiers.structural.correspondences import Correspondences
from sketchrec.classifiers.structural.descriptors import MatchingConstants, compute_descriptors
from sketchrec.classifiers.structural.references import average_outlines, build_references, select_medoids
from sketchrec.classifiers.structural.shortlist import (
    SignatureConstants,
    compute_signatures,
    select_candidates,
)
from sketchrec.geometry.primitives import ELLIPSE
from tests.classifiers.structural.shapes import (
    SHAPES,
    build_arc,
    build_lines,
    distort_strokes,
    extract_primitives,
)

OPTIONS = Correspondences().get_cost_options()
LINES = np.array([(90 - 40j, 90 + 40j), (-50, 50j), (-20 - 60j, 30 - 30j)])


def test_reference_is_the_mean_of_aligned_examples():
    examples = build_lines(0.97 * 1j * LINES[::-1], LINES, 1.06 * -LINES[:, ::-1])
    reference, counts = build_references(examples, 1, OPTIONS, allows_reflection=False)
    assert counts.tolist() == [3]
    np.testing.assert_allclose(reference.outlines[:, [0, -1]], 1.01 * LINES, atol=1e-9)


def test_reflected_example_is_aligned_if_reflection_is_allowed():
    examples = build_lines(LINES, 0.97 * LINES, 1.06 * LINES.conj())
    reference, _ = build_references(examples, 1, OPTIONS, allows_reflection=True)
    np.testing.assert_allclose(reference.outlines[:, [0, -1]], 1.01 * LINES, atol=1e-9)


def test_each_way_of_drawing_gets_a_reference():
    labels = ["key", "triangle", "key", "triangle", "key"]
    examples = extract_primitives(
        *(distort_strokes(SHAPES[label], seed) for seed, label in enumerate(labels))
    )
    references, counts = build_references(examples, 2, OPTIONS, allows_reflection=False)
    has_ellipse = references.kinds[references.offsets[:-1]] == ELLIPSE
    assert dict(zip(has_ellipse.tolist(), counts.tolist(), strict=True)) == {True: 3, False: 2}


def test_ellipses_are_averaged_whatever_their_start_and_direction():
    circle = build_arc(0, 20, count=17)
    medoid = build_lines([(0, 1)])._replace(kinds=np.array([ELLIPSE], np.int8), outlines=circle[None])
    averaged = average_outlines(medoid, build_arc(0, 30, 90, -270, count=17)[None], np.array([0]))
    np.testing.assert_allclose(averaged.outlines[0], 1.25 * circle, atol=1e-9)


def test_medoids_are_the_centers_of_clusters():
    positions = np.array([0.0, 1, 2, 20, 21, 22, 50])
    medoids, clusters = select_medoids(np.abs(positions[:, None] - positions), 3)
    assert positions[medoids[clusters]].tolist() == [1, 1, 1, 21, 21, 21, 50]


def test_identical_examples_share_one_medoid():
    medoids, clusters = select_medoids(np.zeros((4, 4)), 3)
    assert (medoids.tolist(), clusters.tolist()) == ([0], [0, 0, 0, 0])


def test_shortlist_ranks_the_rotated_shape_first():
    rotated = [[stroke * np.exp(2j) for stroke in distort_strokes(shape, 1)] for shape in SHAPES.values()]
    signatures, references = (
        compute_signatures(
            compute_descriptors(extract_primitives(*shapes), MatchingConstants()), SignatureConstants()
        )
        for shapes in (rotated, SHAPES.values())
    )
    classes = np.arange(len(SHAPES))
    assert select_candidates(signatures, references, classes, 2)[:, 0].tolist() == classes.tolist()


def test_shortlist_limits_the_references_of_one_class():
    references = np.array([[4.0], [1], [3], [2], [9], [8], [7], [20], [30]])
    classes = np.array([0, 0, 0, 0, 1, 1, 1, 2, 3])
    assert select_candidates(np.zeros((1, 1)), references, classes, 6).tolist() == [[1, 3, 6, 5, 7, 8]]
