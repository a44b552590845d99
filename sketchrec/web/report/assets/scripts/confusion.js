// A method's confusion matrix, whose cells open their examples.

import { getScores, report, sketchesById } from "data";
import { createHtml, setChildren } from "dom";
import { formatCount, formatQuantity } from "format";
import { createGallery } from "gallery";
import { createCard, createGrid, createLimitNote, createNote, createTable } from "widgets";

const CLASS_LIMIT = 36;
const GALLERY_PAGE_SIZE = 8;

const getCellKey = (label, predictedLabel) => JSON.stringify([label, predictedLabel]);
const formatRowLabel = (label) => label ?? "(no symbol)";
const formatColumnLabel = (label) => label ?? "(not found)";
const formatCell = (cell) => `${formatRowLabel(cell.label)} → ${formatColumnLabel(cell.predicted_label)}`;
const isError = (cell) => cell.label !== cell.predicted_label;
const listLabels = (cells) => [...new Set(cells.flatMap((cell) => [cell.label, cell.predicted_label]))];

function createMatrix(cells, labels, showCell) {
  const cellsByKey = new Map(cells.map((cell) => [getCellKey(cell.label, cell.predicted_label), cell]));
  const rows = Map.groupBy(cells, (cell) => cell.label);
  const createHeader = (text, scope) =>
    createHtml("th", { scope, title: text }, createHtml("span", {}, text));
  const createCell = (cell, rowTotal) => {
    const opacity = 0.1 + 0.8 * Math.sqrt(cell.count / rowTotal);
    const color = `color-mix(in srgb, var(${isError(cell) ? "--bad" : "--accent"}) ${100 * opacity}%, white)`;
    const style = `background:${color};color:${opacity > 0.6 ? "white" : "inherit"}`;
    const title = `${formatCell(cell)}: ${formatCount(cell.count)}`;
    const text = cell.count < 1e4 ? cell.count : `${Math.round(cell.count / 1e3)}k`;
    return createHtml("button", { type: "button", style, title, onclick: () => showCell(cell) }, text);
  };
  const createRow = (label) => {
    const rowTotal = (rows.get(label) ?? []).reduce((sum, cell) => sum + cell.count, 0);
    const rowCells = labels.map((predictedLabel) => cellsByKey.get(getCellKey(label, predictedLabel)));
    const elements = rowCells.map((cell) => createHtml("td", {}, cell && createCell(cell, rowTotal)));
    return createHtml("tr", {}, createHeader(formatRowLabel(label), "row"), elements);
  };
  const headers = labels.map((label) => createHeader(formatColumnLabel(label), "col"));
  return createHtml(
    "table",
    {
      class: "matrix",
      style: `--cell-size:${Math.max(22, Math.min(44, Math.floor(440 / labels.length)))}px`,
    },
    createHtml("thead", {}, createHtml("tr", {}, createHtml("th"), headers)),
    createHtml("tbody", {}, labels.map(createRow)),
  );
}

function createConfusionList(errorCells, showCell) {
  const renderLink = (text, cell) =>
    createHtml("button", { type: "button", class: "link", onclick: () => showCell(cell) }, text);
  const columns = [
    { title: "Label → prediction", isText: true, getValue: formatCell, render: renderLink },
    { title: "Count", getValue: (cell) => cell.count, render: formatCount },
  ];
  return errorCells.length > 0 && createCard("Most frequent confusions", createTable(columns, errorCells, 5));
}

export function renderConfusion(method) {
  const { confusion } = getScores(method);
  const cells = confusion.rows;
  if (cells.length === 0) return createNote("This method has no result.");
  const errorCells = cells.filter(isError);
  const allLabels = listLabels([...errorCells, ...cells]);
  const labels = allLabels
    .slice(0, CLASS_LIMIT)
    .sort((first, second) => (first === null) - (second === null) || first.localeCompare(second));

  const examples = createHtml("div", { class: "card", id: "cell-examples" });
  const renderCell = (cell) => {
    const isInCell = (example) =>
      example.label === cell.label && example.predicted_label === cell.predicted_label;
    const heading = createHtml(
      "h3",
      {},
      formatCell(cell),
      " ",
      createHtml("span", { class: "muted" }, formatQuantity(cell.count, "case")),
    );
    const embedded = report.examples[method].filter(
      (row) => isInCell(row) && sketchesById.has(row.sketch_id),
    );
    const isPartial = embedded.length > 0 && embedded.length < cell.count;
    setChildren(
      examples,
      heading,
      createGallery(method, embedded, GALLERY_PAGE_SIZE),
      isPartial && createNote(`Embedded: ${formatQuantity(embedded.length, "case")}, the worst first.`),
    );
  };
  const showCell = (cell) => {
    renderCell(cell);
    examples.scrollIntoView({ block: "nearest" });
  };
  renderCell(errorCells[0] ?? cells[0]);

  const matrix = createCard(
    null,
    createHtml("div", { class: "scroll" }, createMatrix(cells, labels, showCell)),
    createNote(
      "Rows are labels and columns are predictions. A cell opens its examples. ",
      labels.length < allLabels.length &&
        `Shown: the ${labels.length} classes of the most frequent confusions.`,
    ),
    createLimitNote(confusion, "largest cells"),
  );
  const list = createConfusionList(errorCells, showCell);
  return labels.length > CLASS_LIMIT / 2
    ? [matrix, createGrid(examples, list)]
    : createGrid(matrix, createHtml("div", {}, examples, list));
}
