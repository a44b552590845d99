// The results of a recognition run, which need no labels.

import { createAxis, createHistogram } from "charts";
import { getLabelColor, isDetector, report } from "data";
import { formatCount, formatQuantity } from "format";
import { createGallery } from "gallery";
import { createBar, createCard, createGrid, createLimitNote, createTable } from "widgets";

const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact" });

export function renderResults(method) {
  const {
    accepted_counts: accepted,
    rejected_counts: rejected,
    per_class: perClass,
  } = report.distributions[method];
  const symbolCount = accepted.reduce((sum, count) => sum + count);
  const series = [
    { name: "accepted", color: "var(--accent)", counts: accepted },
    isDetector(method) && { name: "below the threshold", color: "#b6bfcd", counts: rejected },
  ].filter(Boolean);
  const renderCount = (count, { name }) =>
    createBar(count / perClass.rows[0].count, formatCount(count), getLabelColor(name));
  const columns = [
    { title: "Label", isText: true, getValue: (row) => row.name },
    { title: "Symbols", getValue: (row) => row.count, render: renderCount },
  ];
  return [
    createGrid(
      createCard(
        formatQuantity(symbolCount, "recognized symbol"),
        createTable(columns, perClass.rows, 10),
        createLimitNote(perClass, "most frequent"),
      ),
      createCard(
        "Score distribution",
        createHistogram(createAxis("Score"), "Results", series, compactFormat.format),
      ),
    ),
    symbolCount > 0 &&
      createCard("Least confident results", createGallery(method, report.least_confident[method], 16)),
  ];
}
