// A method's scores per class and per writer.

import { getScores } from "data";
import { formatCount, formatPercent } from "format";
import { createBar, createCard, createGrid, createLimitNote, createTable } from "widgets";

const PAGE_SIZE = 12;
const renderBar = (fraction) => createBar(fraction, formatPercent(fraction));
const COLUMNS = [
  ["symbol_count", "Symbols", formatCount],
  ["precision", "Precision", formatPercent],
  ["recall", "Recall", formatPercent],
  ["average_precision", "AP", formatPercent],
  ["f1", "F1", renderBar],
  ["accuracy", "Accuracy", renderBar],
];

function createBreakdown(noun, breakdown) {
  const { rows } = breakdown;
  if (rows.length === 0) return false;
  const columns = [
    { title: "Name", isText: true, getValue: (row) => row.name },
    ...COLUMNS.filter(([key]) => key in rows[0]).map(([key, title, render]) => ({
      title,
      getValue: (row) => row[key],
      render,
    })),
  ];
  return createCard(
    `Per ${noun}, worst first`,
    createTable(columns, rows, PAGE_SIZE),
    createLimitNote(breakdown, "worst"),
  );
}

export function renderBreakdowns(method) {
  const scores = getScores(method);
  return createGrid(createBreakdown("class", scores.per_class), createBreakdown("writer", scores.per_writer));
}
