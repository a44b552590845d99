// One method's results on one sketch: truth against prediction, the method's steps, and the alternatives.

import { getColor, getLabelColor, getPredictions, isDetector } from "data";
import { createHtml, createSvg, setChildren } from "dom";
import { formatCount, formatQuantity } from "format";
import { createBox, createMarkInk } from "ink";
import { PaneGroup } from "panes";
import { createPredictionTable, formatAlternatives, isCorrect } from "predictions";
import { createButton, createDrawHint, createNote } from "widgets";

// With more marks than this, captions would cover the ink; each mark still has a tooltip.
const CAPTION_LIMIT = 60;
const ZOOM_MARK_COUNT = 240;
const DEFAULT_THRESHOLD_TEXT = "as trained";

const formatMark = ({ label, score }) => (score == null ? label : `${label} ${score.toFixed(2)}`);

export class Comparison {
  #threshold = null;
  #isColoredBySymbol = false;
  #truthOverlay = createSvg("g");
  #predictionOverlay = createSvg("g");
  #focusOverlays = [createSvg("g"), createSvg("g")];
  #summary = createHtml("span", { class: "muted", id: "prediction-summary" });
  #selection = createNote();
  #table = createHtml("div");

  constructor(sketch, method) {
    this.sketch = sketch;
    this.method = method;
    this.predictions = getPredictions(sketch, method);
    this.panes = new PaneGroup(sketch);
    const symbolCount = createHtml(
      "span",
      { class: "muted" },
      formatQuantity(sketch.symbols.length, "symbol"),
    );
    this.element = createHtml(
      "div",
      {},
      this.#createControls(),
      createHtml(
        "div",
        { class: "panes" },
        sketch.is_labelled &&
          this.panes.createPane("Truth", symbolCount, [this.#focusOverlays[0], this.#truthOverlay]),
        this.panes.createPane("Prediction", this.#summary, [this.#focusOverlays[1], this.#predictionOverlay]),
      ),
      this.#selection,
      this.#createSteps(),
      this.#table,
    );
    this.#update();
  }

  /** Highlight `marks`, and in a sketch of more than `ZOOM_MARK_COUNT` marks zoom to the first. */
  focusMarks(marks) {
    for (const overlay of this.#focusOverlays) {
      setChildren(
        overlay,
        marks.map(({ box }) => createBox(box, { class: "focus" })),
      );
    }
    const ranked = marks.find((mark) => mark.alternatives);
    setChildren(
      this.#selection,
      ranked && ["Alternatives of the highlighted symbol: ", formatAlternatives(ranked)],
    );
    if (marks.length > 0 && this.sketch.symbols.length + this.predictions.length > ZOOM_MARK_COUNT) {
      this.panes.showBox(marks[0].box, 3);
    }
  }

  #createControls() {
    const acceptedScores = this.predictions.filter((mark) => !mark.is_rejected).map(({ score }) => score);
    const initialValue = isDetector(this.method) ? Math.floor(100 * Math.min(1, ...acceptedScores)) / 100 : 0;
    const output = createHtml("output", {}, DEFAULT_THRESHOLD_TEXT);
    const slider = createHtml("input", { type: "range", min: 0, max: 1, step: 0.01, value: initialValue });
    const setThreshold = (threshold) => {
      this.#threshold = threshold;
      output.textContent = threshold?.toFixed(2) ?? DEFAULT_THRESHOLD_TEXT;
      this.#update();
    };
    slider.addEventListener("input", () => setThreshold(slider.valueAsNumber));
    const reset = () => {
      slider.value = initialValue;
      setThreshold(null);
      this.panes.resetView();
    };
    const onchange = ({ target }) => {
      this.#isColoredBySymbol = target.checked;
      this.#update();
    };
    return createHtml(
      "div",
      { class: "controls" },
      createHtml("label", {}, "Threshold", slider, output),
      createHtml("label", {}, createHtml("input", { type: "checkbox", onchange }), "One color per symbol"),
      createButton("Zoom in", () => this.panes.zoomView(1.6)),
      createButton("Zoom out", () => this.panes.zoomView(1 / 1.6)),
      createButton("Reset", reset),
    );
  }

  #createSteps() {
    const layers = this.sketch.layers[this.method] ?? [];
    const panes = layers.map(({ step, row_count: rowCount, marks }) => {
      const maxOpacity = marks.length > CAPTION_LIMIT ? 0.3 : 0.75;
      const boxes = marks.toReversed().map((mark) => {
        const opacity = 0.15 + (maxOpacity * mark.score) / (marks[0].score || 1);
        const box = createBox(mark.box, { stroke: getLabelColor(mark.label), opacity });
        return setChildren(box, createSvg("title", {}, formatMark(mark)));
      });
      const extent = marks.length < rowCount ? `${formatCount(marks.length)} of ` : "";
      const detail = createHtml("span", { class: "muted" }, extent, formatQuantity(rowCount, "row"));
      return this.panes.createPane(step, detail, boxes);
    });
    if (panes.length > 0) return createHtml("div", { class: "panes steps" }, panes);
    return (
      isDetector(this.method) && createNote("The steps of this sketch are not embedded. ", createDrawHint())
    );
  }

  #createMarks(marks, isWrong) {
    const getMarkColor = (mark, index) =>
      this.#isColoredBySymbol ? getColor(index) : getLabelColor(mark.label);
    return marks.map((mark, index) => {
      const color = getMarkColor(mark, index);
      const caption = `${isWrong(mark) ? "✗ " : ""}${formatMark(mark)}`;
      const position = { x: (mark.box[0] + mark.box[2]) / 2, y: mark.box[1], dy: "-0.4em" };
      return createSvg(
        "g",
        { class: "mark", onclick: () => this.focusMarks([mark]) },
        createSvg("title", {}, caption),
        createMarkInk(this.sketch, mark, color),
        createBox(mark.box, isWrong(mark) ? { class: "box wrong" } : { stroke: color, opacity: 0.5 }),
        marks.length <= CAPTION_LIMIT && createSvg("text", { ...position, fill: color }, caption),
      );
    });
  }

  #update() {
    const { sketch } = this;
    const isAccepted = (mark) =>
      this.#threshold === null ? !mark.is_rejected : mark.score >= this.#threshold;
    const accepted = this.predictions.filter(isAccepted);
    const foundIds = new Set(
      accepted.filter((mark) => isCorrect(sketch, mark)).map((mark) => mark.symbol_id),
    );
    const isMissed = (symbol) => !foundIds.has(symbol.symbol_id);
    const isWrong = (prediction) => sketch.is_labelled && !isCorrect(sketch, prediction);
    setChildren(this.#truthOverlay, this.#createMarks(sketch.symbols, isMissed));
    setChildren(this.#predictionOverlay, this.#createMarks(accepted, isWrong));
    const missedCount = sketch.symbols.filter(isMissed).length;
    this.#summary.textContent = sketch.is_labelled
      ? `${foundIds.size} correct, ${accepted.length - foundIds.size} wrong, ${missedCount} missed`
      : formatQuantity(accepted.length, "symbol");
    const selectPrediction = (prediction) => this.focusMarks([prediction]);
    setChildren(this.#table, createPredictionTable(sketch, this.predictions, isAccepted, selectPrediction));
  }
}
