import pytest
from playwright.sync_api import expect

from tests.metrics.runs import build_detection, build_review, build_sketch
from tests.web.report.runs import write_reported_run


@pytest.mark.parametrize(("reason", "warning_count"), [("unfamiliar ink", 1), ("unexplained ink", 0)])
def test_least_confident_sketches_lead_to_the_viewer(tmp_path, open_report, reason, warning_count):
    close, right, undetected = (build_sketch(name, [("a", [0])]) for name in ("close", "right", "undetected"))
    run = write_reported_run(
        tmp_path,
        [close, right, undetected],
        detections=[build_detection(close, "b", [0], 0.6), build_detection(right, "a", [0], 0.99)],
        review=[
            build_review(close, 0.6, "close alternative"),
            build_review(right, 0.99),
            build_review(undetected, 0.02, reason),
        ],
    )
    page = open_report(run)
    expect(page.locator("#overview .card", has_text="need review")).to_contain_text("2 of 3")
    expect(page.get_by_role("alert")).to_have_count(warning_count)
    text = page.locator("#overview").inner_text()
    assert ("unlike the training data" in text[: text.index("Precision")]) == bool(warning_count)
    expect(page.locator("#review")).to_contain_text("100.0% are entirely right")
    tiles = page.locator("#review .tile")
    expect(tiles).to_have_text([f"0.020{reason}undetected", "0.600close alternativeclose"])
    for index, sketch_id, note in (0, "undetected", f"0.020 ({reason})"), (1, "close", "0.600 (close"):
        tiles.nth(index).click()
        expect(page.locator("#sketch-select")).to_have_value(sketch_id)
        expect(page.locator("#viewer")).to_contain_text(note)
