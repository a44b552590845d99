// Galleries of examples, as selected by sketchrec.web.report.examples.

import { getColor, getPredictions, isDetector, sketchesById } from "data";
import { createHtml, createSvg } from "dom";
import { computeBounds, computeViewBox, createBox, createInk, createMarkInk } from "ink";
import { openViewer } from "viewer";
import { createDrawHint, createNote, createPager } from "widgets";

/** Return the ink around `marks`, each in its own color, with the boxes of `symbols` dashed. `area` sets the view. */
export function createThumbnail(sketch, symbols, marks, hasBoxes = true, area = null) {
  const bounds = area ?? computeBounds([...symbols, ...marks].flatMap(({ box }) => box));
  const viewBox = computeViewBox(bounds, area || sketch.symbols.length === 1 ? 0.1 : 0.25);
  return createSvg(
    "svg",
    { class: "sketch", viewBox },
    createInk(sketch, viewBox),
    symbols.map((symbol) => [
      createMarkInk(sketch, symbol, "var(--text)"),
      hasBoxes && createBox(symbol.box, { class: "box truth" }),
    ]),
    marks.map((mark, index) => [
      createMarkInk(sketch, mark, getColor(index)),
      hasBoxes && createBox(mark.box, { stroke: getColor(index) }),
    ]),
  );
}

/** Rows of one error have the same key: the parts of a split share a symbol, those of a merge a detection. */
function getErrorKey({ sketch_id: sketchId, kind, symbol_id: symbolId, detection_row: row }) {
  return JSON.stringify([sketchId, kind, kind === "merge" ? null : symbolId, kind === "split" ? null : row]);
}

function resolveExamples(method, rows) {
  const sketch = sketchesById.get(rows[0].sketch_id);
  const symbolIds = new Set(rows.map((row) => row.symbol_id));
  const detectionRows = new Set(rows.map((row) => row.detection_row));
  const isPart = (mark) => (isDetector(method) ? detectionRows.has(mark.row) : symbolIds.has(mark.symbol_id));
  const predictions = getPredictions(sketch, method).filter(isPart);
  for (const { symbol_id: symbolId } of predictions) symbolIds.add(symbolId);
  return {
    sketch,
    symbols: sketch.is_labelled ? sketch.symbols.filter((symbol) => symbolIds.has(symbol.symbol_id)) : [],
    predictions,
  };
}

function createTile(method, rows) {
  const { sketch, symbols, predictions } = resolveExamples(method, rows);
  if (symbols.length + predictions.length === 0)
    return createHtml("div", { class: "tile muted" }, "Omitted for size");
  const truth = symbols.map(({ label }) => label).join(" + ");
  const predicted = predictions.map(({ label, score }) => `${label} ${score.toFixed(2)}`).join(" + ");
  const accepted = predictions.filter((mark) => !mark.is_rejected);
  const onclick = () => openViewer(sketch, method, [...predictions, ...symbols]);
  return createHtml(
    "button",
    {
      type: "button",
      class: "tile",
      title: [sketch.sketch_id, truth, predicted].filter(Boolean).join("\n"),
      onclick,
    },
    createThumbnail(sketch, symbols, accepted, isDetector(method)),
    sketch.is_labelled && createHtml("span", { class: "caption good" }, truth || "no symbol"),
    createHtml(
      "span",
      { class: `caption ${accepted.length > 0 ? "predicted" : "muted"}` },
      predicted || "not detected",
    ),
    createHtml("span", { class: "caption muted path" }, createHtml("bdi", {}, sketch.sketch_id)),
  );
}

/** Return the tiles of those `examples` whose sketches are embedded, the most severe first. */
export function createGallery(method, examples, pageSize) {
  const embedded = examples.filter((example) => sketchesById.has(example.sketch_id));
  if (embedded.length === 0) return createNote("No example is embedded. ", createDrawHint());
  const ranked = embedded.toSorted(
    (first, second) => second.severity - first.severity || first.score - second.score,
  );
  const tiles = createHtml("div", { class: "gallery" });
  const groups = [...Map.groupBy(ranked, getErrorKey).values()];
  return [tiles, createPager(tiles, groups, (rows) => createTile(method, rows), pageSize)];
}
