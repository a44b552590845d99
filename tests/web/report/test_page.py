"""The report in a browser, on runs with known predictions."""

import csv
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from sketchrec.io.corpus import load_corpus
from sketchrec.io.export.inkml import format_inkml
from sketchrec.sketch import Sketch
from tests.metrics.runs import build_classification, build_detection, build_sketch
from tests.web.report.runs import write_reported_run

MARKUP = '</script><b id="markup">&amp;</b>'


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """On each of two sketches, the detector makes an error of every kind and each classifier at most one."""
    groups = [
        ("a", [0]),
        ("a", [1]),
        ("b", [2]),
        ("b", [4, 5, 6, 7]),
        ("a", [9]),
        ("a", [10]),
        ("b", [12, 13, 14]),
    ]
    sketches = [build_sketch(f"{writer}.inkml", groups, 18, writer) for writer in ("first", "second")]
    detections = [
        build_detection(sketch, *arguments)
        for sketch in sketches
        for arguments in (
            ("a", [0], 0.99),
            ("a", [0], 0.6),
            ("a", [2], 0.9),
            ("b", [4, 5], 0.8),
            ("b", [6, 7], 0.8),
            ("a", [9, 10], 0.8),
            ("b", [12], 0.7),
            ("b", [17], 0.7),
            ("a", [1], 0.2, False),
        )
    ]
    classifications = [
        build_classification(
            sketch, index, {"a": 0.7, "b": 0.3} if index == wrong_index else {symbol.label: 0.9}, method
        )
        for method, wrong_index in (("strong", None), ("weak", 2))
        for sketch in sketches
        for index, symbol in enumerate(sketch.symbols)
    ]
    return write_reported_run(
        tmp_path_factory.mktemp("evaluation"),
        sketches,
        classifications=classifications,
        detections=detections,
        rejections=[{"source_path": "broken.xml", "position": "line 3", "reason": "unclosed element"}],
    )


def test_overview_shows_scores_intervals_and_rejections(open_report, evaluation):
    page = open_report(evaluation)
    overview = page.locator("#overview")
    expect(overview.get_by_role("row", name="weak")).to_contain_text("85.7%85.7–85.7")  # noqa: RUF001
    expect(overview.get_by_role("row", name="detector")).to_contain_text("13.3%")
    expect(overview.get_by_role("row", name="broken.xml")).to_contain_text("unclosed element")
    expect(overview).to_contain_text("Synthetic corpus")
    expect(page.locator("#curves").get_by_role("row", name="strong")).to_contain_text("+14.3")
    expect(page.get_by_role("img", name="Precision by Recall")).to_be_visible()
    expect(page.locator("#stages").get_by_role("row", name="ingest")).to_contain_text("cached1.50 s")


def test_every_error_kind_has_one_tile_per_error(open_report, evaluation):
    errors = open_report(evaluation).locator("#errors")
    expected_captions = {
        "Wrong class": "ba 0.90",
        "Poor box": "bb 0.70",
        "Split": "bb 0.80 + b 0.80",
        "Merge": "a + aa 0.80",
        "Duplicate": "aa 0.60",
        "False detection": "no symbolb 0.70",
        "Miss": "aa 0.20",
    }
    for kind, caption in expected_captions.items():
        card = errors.locator(".card", has=errors.page.locator("h3", has_text=kind))
        expect(card.locator(".tile")).to_have_text([f"{caption}first.inkml", f"{caption}second.inkml"])


def test_every_confusion_cell_opens_its_examples(open_report, evaluation):
    page = open_report(evaluation)
    page.locator("#classes").get_by_role("tab", name="weak").click()
    for title, tile_count in ("a → a: 8", 8), ("b → b: 4", 4), ("b → a: 2", 2):
        page.get_by_title(title).click()
        expect(page.locator("#cell-examples .tile")).to_have_count(tile_count)
    page.locator("#cell-examples .tile").last.click()
    expect(page.locator("#viewer h2")).to_be_in_viewport()
    expect(page.locator("#sketch-select")).to_have_value("second.inkml")
    expect(page.locator("#method-select")).to_have_value("weak")
    expect(page.locator("#viewer")).to_contain_text("highlighted symbol: a 0.700 · b 0.300")
    page.go_back()
    expect(page.locator("#cell-examples")).to_be_in_viewport()


def test_threshold_slider_changes_the_accepted_detections(open_report, evaluation):
    page = open_report(evaluation)
    summary = page.locator("#prediction-summary")
    expect(summary).to_have_text("1 correct, 7 wrong, 6 missed")
    page.get_by_label("Threshold").first.fill("0.1")
    expect(summary).to_have_text("2 correct, 7 wrong, 5 missed")
    page.get_by_label("Threshold").first.fill("0.95")
    expect(summary).to_have_text("1 correct, 0 wrong, 6 missed")
    expect(page.locator("#viewer .pane", has=summary).locator(".mark")).to_have_count(1)
    page.get_by_role("button", name="Reset").click()
    expect(summary).to_have_text("1 correct, 7 wrong, 6 missed")


def test_viewer_filters_sketches_and_zooms_its_panes_together(open_report, evaluation):
    page = open_report(evaluation)
    page.get_by_role("searchbox").fill("absent")
    expect(page.locator("#viewer")).to_contain_text("No embedded sketch matches")
    page.get_by_role("searchbox").fill("SECOND")
    expect(page.locator("#sketch-select option")).to_have_text(["second.inkml"])

    panes, script = (
        page.locator("#viewer .pane svg"),
        "(panes) => panes.map((pane) => pane.viewBox.baseVal.width)",
    )
    width, _ = panes.evaluate_all(script)
    page.get_by_role("button", name="Zoom in").click()
    assert panes.evaluate_all(script) == pytest.approx([width / 1.6] * 2)


def test_labels_stay_text_and_downloaded_corrections_relabel_the_corpus(open_report, tmp_path):
    formula = '=SUM(1,"2")'
    sketches = [
        build_sketch(name, [(MARKUP, [0]), (formula, [1, 2])], 3) for name in ("-<b>, 1.inkml", "other.inkml")
    ]
    rows = [
        build_classification(sketch, index, {formula: score, MARKUP: 1 - score})
        for sketch, score in zip(sketches, (0.99, 0.9), strict=True)
        for index in range(2)
    ]
    rejections = [{"source_path": MARKUP, "reason": MARKUP}]
    run = write_reported_run(tmp_path, sketches, classifications=rows, rejections=rejections, corpus=MARKUP)
    page = open_report(run)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#suspects .tile").first).to_contain_text(MARKUP)
    expect(page.locator("b")).to_have_count(0)

    expect(page.get_by_role("button", name="Download")).to_contain_text("all 2 rows")
    page.locator("#suspects").get_by_role("checkbox").first.check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "corrections.csv")
    (row,) = csv.DictReader((tmp_path / "corrections.csv").read_text().splitlines())
    assert (row["sketch_id"], row["label"]) == ("'-<b>, 1.inkml", f"'{formula}")
    assert row["ink_digest"] in {sketch.compute_ink_digest() for sketch in sketches}

    (tmp_path / "ink").mkdir()
    for sketch in sketches:
        (tmp_path / "ink" / sketch.sketch_id).write_bytes(format_inkml(sketch))
    (tmp_path / "corpus.toml").write_text('path = "ink"\ncorrections = "corrections.csv"')
    corrected = load_corpus(tmp_path / "corpus.toml").sketches
    labels = [sorted(symbol.label for symbol in sketch.symbols) for sketch in corrected]
    assert labels == [[formula, formula], [MARKUP, formula]]


@pytest.mark.parametrize("is_detector", [False, True])
def test_unlabelled_run_shows_counts_and_least_confident_results(open_report, tmp_path, is_detector):
    strokes = [[[0, 0]]], [[[0, 5], [9, 5]]], [[[0, 0], [3, 4], [5, 1], [1e12, 0], [7, 7]]]
    sketches = [Sketch.from_strokes(ink, f"sketch-{index}") for index, ink in enumerate(strokes)]
    rows = [
        build_detection(sketch, "a", [0], score)
        if is_detector
        else build_classification(sketch, 0, {"a": score})
        for sketch, score in zip(sketches, (0.9, 0.4, 0.6), strict=True)
    ]
    arguments = {"detections" if is_detector else "classifications": rows}
    page = open_report(
        write_reported_run(tmp_path, [*sketches, Sketch.from_strokes([], "empty")], **arguments)
    )
    expect(page.locator("#results")).to_contain_text("3 recognized symbols")
    expect(page.locator("#results .tile")).to_have_text(
        ["a 0.40sketch-1", "a 0.60sketch-2", "a 0.90sketch-0"]
    )
    expect(page.locator("#curves, #errors, #suspects")).to_have_count(0)
    page.locator("#sketch-select").select_option("empty")
    expect(page.locator("#prediction-summary")).to_have_text("0 symbols")


def test_detector_without_detections_shows_misses(open_report, tmp_path):
    run = write_reported_run(
        tmp_path, [build_sketch("page", [("a", [0])])], methods={"detector": "detection"}
    )
    expect(open_report(run).locator("#errors .tile")).to_have_text(["anot detectedpage"])


def test_many_classes_show_the_most_confused_ones_and_the_learning_curve(open_report, tmp_path):
    template = build_sketch("", [("a", [0])], 1)
    sketches = [
        replace(template, sketch_id=f"s{index}", symbols=(replace(template.symbols[0], label=f"c{index}"),))
        for index in range(345)
    ]
    rows = [build_classification(sketch, 0, {sketch.symbols[0].label: 0.9}) for sketch in sketches[:-1]]
    rows.append(build_classification(sketches[-1], 0, {"c300": 0.9}))
    run = write_reported_run(
        tmp_path,
        sketches,
        classifications=rows,
        learning_curve=[row | {"example_count": count} for count in (1, 3) for row in rows],
        test_ids={sketch.sketch_id for sketch in sketches},
    )
    page = open_report(run)
    expect(page.locator(".matrix tbody tr")).to_have_count(36)
    expect(page.get_by_title("c344 → c300: 1")).to_be_visible()
    expect(page.get_by_role("img", name="Accuracy by Training examples").locator("circle")).to_have_count(2)
