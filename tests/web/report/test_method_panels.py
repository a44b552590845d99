"""The panels and drawings of real methods' steps."""

import numpy as np
import pytest
from lxml import etree
from playwright.sync_api import expect

from sketchrec.columns import decode_boxes
from sketchrec.registry import get_method
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.web.drawing import draw_sketch
from sketchrec.web.report.step_geometry import load_drawable_table
from tests.web.report.runs import write_fitted_run


@pytest.fixture(scope="module")
def fitted_run(tmp_path_factory):
    *training, test = generate_sketches(4, 1)
    parameters = {
        "bullseye": {"codebook": {"codeword_count": 12}},
        "structural": {},
        "grouping": {},
        "window": {},
    }
    return write_fitted_run(tmp_path_factory.mktemp("fitted"), training, [test], parameters)


def test_report_shows_steps_codebook_and_correspondences(open_report, fitted_run):
    page = open_report(fitted_run)
    steps = page.locator("#viewer .steps .pane")
    expect(steps.locator("figcaption strong")).to_have_text(
        ["window_svm", "window_clusters", "window_refinement"]
    )
    sketch_id = page.locator("#sketch-select").input_value()
    clusters = fitted_run.load_step_table("window", "window_clusters", [sketch_id])
    expect(steps.nth(1).locator(".box")).to_have_count(len(clusters))

    codewords = page.locator("#codebook .tile")
    expect(codewords).to_have_count(12)
    expect(codewords.first.locator(".sector")).to_have_count(24)

    primitives = fitted_run.load_step_table("structural", "primitives", [sketch_id])
    expect(page.locator("#correspondences svg:first-child g")).to_have_count(len(primitives))


def test_every_step_is_drawn_and_those_with_geometry_add_it(fitted_run, tmp_path):
    sketch = list(fitted_run.sketches.values())[-1]
    for method in fitted_run.recognizers:
        for step in get_method(method).step_classes:
            table = load_drawable_table(fitted_run, method, step.name, sketch.sketch_id)
            draw_sketch(sketch, table, tmp_path / "step.svg")
            paths = list(etree.parse(tmp_path / "step.svg").iter("{*}path"))
            assert len(paths) >= sketch.stroke_count + (step.name not in ("ink", "review")), step.name


def test_drawable_candidates_have_the_boxes_of_their_scored_rows(fitted_run):
    sketch_id = list(fitted_run.sketches)[-1]
    candidates = load_drawable_table(fitted_run, "grouping", "candidates", sketch_id)
    scores = fitted_run.load_step_table("grouping", "scores", [sketch_id])
    np.testing.assert_array_equal(decode_boxes(candidates), decode_boxes(scores))
