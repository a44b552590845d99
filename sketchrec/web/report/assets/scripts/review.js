// The sketches that need review: their counts by reason, and the least confident ones.

import { getMethodColor, getPredictions, isDetector, report, sketchesById } from "data";
import { createHtml } from "dom";
import { formatCount, formatName, formatPercent, formatQuantity, formatScore } from "format";
import { createThumbnail } from "gallery";
import { openViewer } from "viewer";
import { createCard, createDrawHint, createNote, createPager, createSwatch, createTable } from "widgets";

const PAGE_SIZE = 16;
const { counts, least_confident: leastConfident, threshold, warning } = report.review;

export const createReviewWarning = () =>
  warning !== "" && createHtml("p", { class: "warning", role: "alert" }, warning);

export function createReviewCounts() {
  const rows = Object.entries(counts).map(([method, row]) => ({ method, ...row }));
  if (rows.length === 0) return false;
  const columns = [
    {
      title: "Method",
      isText: true,
      getValue: (row) => row.method,
      render: (method) => [createSwatch(getMethodColor(method)), method],
    },
    {
      title: "Sketches",
      getValue: (row) => row.review_count,
      render: (count, row) => `${formatCount(count)} of ${formatCount(row.sketch_count)}`,
    },
    ...Object.keys(rows[0].reason_counts).map((reason) => ({
      title: formatName(reason),
      getValue: (row) => row.reason_counts[reason],
      render: formatCount,
    })),
  ];
  return createCard("Sketches that need review", createTable(columns, rows));
}

function createTile(method, { sketch_id: sketchId, confidence, reason }) {
  const sketch = sketchesById.get(sketchId);
  const captions = [
    createHtml("span", { class: "caption predicted" }, formatScore(confidence)),
    createHtml("span", { class: "caption" }, reason),
    createHtml("span", { class: "caption muted path" }, createHtml("bdi", {}, sketchId)),
  ];
  if (!sketch) {
    const placeholder = createHtml("span", { class: "caption muted" }, "Ink not embedded");
    return createHtml("div", { class: "tile", title: sketchId }, placeholder, captions);
  }
  const predictions = getPredictions(sketch, method);
  const accepted = predictions.filter((mark) => !mark.is_rejected);
  const weakest = accepted.toSorted((first, second) => first.score - second.score).slice(0, 1);
  const onclick = () => openViewer(sketch, method, weakest);
  const thumbnail = createThumbnail(sketch, [], accepted, isDetector(method), sketch.ink.box);
  return createHtml("button", { type: "button", class: "tile", title: sketchId, onclick }, thumbnail, captions);
}

function describeScores(method) {
  const scores = report.metrics?.[report.description.methods[method]][method].review;
  return (
    scores?.confident_count > 0 &&
    `Of the ${formatQuantity(scores.confident_count, "labelled sketch", "labelled sketches")} that need none, ` +
      `${formatPercent(scores.precision)} are entirely right. `
  );
}

export function renderReview(method) {
  const rows = leastConfident[method] ?? [];
  const note = createNote(
    `A sketch needs review if the confidence that its whole result is right is below ${threshold}. `,
    describeScores(method),
  );
  if (rows.length === 0) return [note, createNote("No sketch needs review.")];
  const tiles = createHtml("div", { class: "gallery" });
  const pager = createPager(tiles, rows, (row) => createTile(method, row), PAGE_SIZE);
  const reviewCount = counts[method].review_count;
  const extent =
    rows.length < reviewCount &&
    createNote(`These are ${rows.length} of ${formatCount(reviewCount)}; review.parquet lists all. `, createDrawHint());
  return [note, createCard("Least confident sketches", tiles, pager, extent)];
}
