// The sketch viewer: selection of a sketch and a method.

import { Comparison } from "comparison";
import { defaultMethod, methods, report, sketchesById } from "data";
import { createHtml, setChildren } from "dom";
import { formatCount, formatQuantity, formatScore } from "format";
import { createButton, createCard, createDrawHint, createNote } from "widgets";

const sketchSelect = createHtml("select", { id: "sketch-select", onchange: () => showSelection() });
const methodSelect = createHtml("select", { id: "method-select", onchange: () => showSelection() });
const search = createHtml("input", {
  type: "search",
  placeholder: "Filter sketches",
  "aria-label": "Filter sketches",
});
const content = createHtml("div");

function listSketches() {
  const query = search.value.toLowerCase();
  const sketchIds = [...sketchesById.keys()]
    .sort()
    .filter((sketchId) => sketchId.toLowerCase().includes(query));
  setChildren(
    sketchSelect,
    sketchIds.map((sketchId) => new Option(sketchId, sketchId)),
  );
}

function showSelection() {
  const sketch = sketchesById.get(sketchSelect.value);
  if (!sketch) {
    setChildren(content, createNote("No embedded sketch matches. ", createDrawHint()));
    return null;
  }
  const comparison = new Comparison(sketch, methodSelect.value);
  const omissions = [
    [sketch.ink.omitted_stroke_count, "stroke"],
    [sketch.omitted_mark_count, "symbol"],
  ].filter(([count]) => count > 0);
  const notes = omissions.map(([count, noun]) =>
    createNote(`Omitted for size: ${formatQuantity(count, noun)}.`),
  );
  const [confidence, reason] = sketch.reviews[methodSelect.value] ?? [];
  const review =
    confidence !== undefined &&
    createNote(`Confidence in the whole sketch: ${formatScore(confidence)}`, reason && ` (${reason})`);
  setChildren(content, review, comparison.element, notes);
  return comparison;
}

function moveSelection(step) {
  sketchSelect.selectedIndex =
    (sketchSelect.selectedIndex + step + sketchSelect.length) % sketchSelect.length;
  showSelection();
}

/** Show a sketch with `marks` highlighted. The browser's back button returns to the previous position. */
export function openViewer(sketch, method, marks) {
  search.value = "";
  listSketches();
  sketchSelect.value = sketch.sketch_id;
  methodSelect.value = method;
  showSelection().focusMarks(marks);
  history.pushState(null, "");
  document.getElementById("viewer").scrollIntoView();
}

export function renderViewer() {
  if (report.sketches.length === 0) return false;
  setChildren(
    methodSelect,
    methods.map((method) => new Option(method, method)),
  );
  methodSelect.value = defaultMethod;
  search.addEventListener("input", () => {
    listSketches();
    showSelection();
  });
  listSketches();
  sketchSelect.value = report.sketches[0].sketch_id;
  showSelection();
  const controls = createHtml(
    "div",
    { class: "controls" },
    createHtml("label", {}, "Method", methodSelect),
    createHtml("label", {}, "Sketch", sketchSelect),
    createButton("Previous", () => moveSelection(-1)),
    createButton("Next", () => moveSelection(1)),
    search,
  );
  const [embeddedCount, totalCount] = [report.sketches.length, report.predicted_sketch_count];
  const extent =
    embeddedCount < totalCount
      ? [
          `This report embeds ${formatCount(embeddedCount)} of ${formatCount(totalCount)} sketches: the worst cases and a sample. `,
          createDrawHint(),
        ]
      : `This report embeds all ${formatQuantity(totalCount, "sketch", "sketches")} with results.`;
  return [createNote(extent, " Drag to pan; Ctrl and the wheel zoom."), createCard(null, controls, content)];
}
