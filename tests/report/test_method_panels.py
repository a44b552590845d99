"""The panels and drawings of real methods' steps."""

import pytest
from lxml import etree
from playwright.sync_api import expect

from sketchrec.report.drawing import draw_sketch
from sketchrec.synthetic.circuits import generate_sketches
from tests.report.runs import write_fitted_run


@pytest.fixture(scope="module")
def fitted_run(tmp_path_factory):
    *training, test = generate_sketches(5, 1)
    parameters = {"bullseye": {"codebook": {"codeword_count": 12}}, "structural": {}, "window": {}}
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


def test_every_step_adds_to_the_drawing(fitted_run, tmp_path):
    sketch = list(fitted_run.sketches.values())[-1]
    for recognizer in fitted_run.recognizers.values():
        for step_name, table in recognizer.transform([sketch]).items():
            draw_sketch(sketch, table, tmp_path / "step.svg")
            elements = etree.parse(tmp_path / "step.svg").iter("{*}path", "{*}text")
            assert len(list(elements)) > sketch.stroke_count, step_name
