// The first screen: corpus, protocol, rejections and every method's scores.

import { getMethodColor, report } from "data";
import { createHtml } from "dom";
import { formatCount, formatName, formatPercent, formatQuantity } from "format";
import { createReviewCounts, createReviewWarning } from "review";
import { createCard, createNote, createSwatch, createTable } from "widgets";

const { description, metrics } = report;
const COUNT_KEYS = [
  "sketches",
  "strokes",
  "symbols",
  "writers",
  "files",
  "skipped_files",
  "duplicate_sketches",
  "rejections",
];

function createCounts() {
  const items = COUNT_KEYS.map((key) => {
    const count = description.counts[key];
    const value = createHtml(
      "strong",
      { class: key === "rejections" && count > 0 && "bad" },
      formatCount(count),
    );
    return createHtml(
      "div",
      { id: `count-${key}` },
      value,
      createHtml("span", { class: "muted" }, key === "symbols" ? "Labelled symbols" : formatName(key)),
    );
  });
  return createCard(null, createHtml("div", { class: "counts" }, items));
}

function createScoreTable(kind) {
  const rows = Object.entries(metrics[kind]).map(([method, scores]) => ({ method, ...scores }));
  if (rows.length === 0) return false;
  const createColumn = ([key, title]) => {
    const maximum = Math.max(...rows.map((row) => row[key]));
    const render = (value, row) => [
      createHtml(rows.length > 1 && value === maximum ? "strong" : "span", {}, formatPercent(value)),
      createHtml(
        "span",
        { class: "interval" },
        row.intervals[key]?.map((bound) => (100 * bound).toFixed(1)).join("–") ?? "\u00a0",
      ),
    ];
    return { title, getValue: (row) => row[key], render };
  };
  const renderMethod = (method) => [createSwatch(getMethodColor(method)), method];
  const columns = [
    { title: "Method", isText: true, getValue: (row) => row.method, render: renderMethod },
    ...Object.entries(report.headline_metrics[kind]).map(createColumn),
  ];
  return createCard(
    formatName(kind) + (description.is_synthetic ? " (synthetic)" : ""),
    createTable(columns, rows),
  );
}

function describeEvaluation() {
  const { counts, bootstrap } = metrics;
  const writerCount = bootstrap.unit === "writer" ? counts.writers : 0;
  const sketchCount = bootstrap.unit_count - writerCount;
  const units = [
    writerCount > 0 && formatQuantity(writerCount, "writer"),
    sketchCount > 0 && formatQuantity(sketchCount, "sketch", "sketches"),
  ]
    .filter(Boolean)
    .join(" and ");
  return createNote(
    `Evaluated on ${formatQuantity(counts.symbols, "symbol")} in ${formatQuantity(counts.sketches, "sketch", "sketches")}. `,
    bootstrap.unit_count > 1 &&
      `Below each score is its ${100 * bootstrap.level}% interval, by bootstrap over ${units}. `,
    Object.keys(metrics.detection).length > 0 &&
      "A detection is correct with the right label and a box IoU above 0.5; an exact one also has the symbol's points. " +
        "AP is average precision, Strokes the stroke labelling accuracy, and Diagrams the fraction without an error.",
  );
}

function createRejections() {
  const count = description.counts.rejections;
  const columns = [
    ["File", "source_path"],
    ["Position", "position"],
    ["Cause", "reason"],
  ].map(([title, key]) => ({
    title,
    isText: true,
    getValue: (row) => row[key] ?? "",
  }));
  const note =
    report.rejections.length < count && createNote("The first are embedded; rejections.parquet lists all.");
  return (
    count > 0 &&
    createCard(formatQuantity(count, "rejection"), createTable(columns, report.rejections, 3), note)
  );
}

export function renderOverview() {
  const badges = [
    description.is_synthetic && "Synthetic corpus: not a measure of accuracy on real ink",
    metrics && !metrics.is_writer_independent && "Not writer-independent",
  ].filter(Boolean);
  return [
    createHtml(
      "div",
      { class: "heading" },
      createHtml("h1", {}, description.corpus),
      badges.map((text) => createHtml("span", { class: "badge" }, text)),
    ),
    createNote(`${description.task} · ${(metrics ?? description).protocol}`),
    createReviewWarning(),
    createCounts(),
    metrics && [
      createHtml("div", { class: "row" }, ["classification", "detection"].map(createScoreTable)),
      describeEvaluation(),
    ],
    createReviewCounts(),
    report.notes.map((text) => createNote(text)),
    createRejections(),
  ];
}
