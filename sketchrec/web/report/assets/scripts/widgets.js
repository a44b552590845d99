// Layout elements and controls that several panels use.

import { createHtml, setChildren } from "dom";
import { formatCount } from "format";

const TABLE_PAGE_SIZE = 15;

export const createNote = (...content) => createHtml("p", { class: "note" }, content);
export const createGrid = (...cards) => createHtml("div", { class: "grid" }, cards);
export const createSwatch = (color) => createHtml("span", { class: "swatch", style: `background:${color}` });

export function createCard(title, ...content) {
  return createHtml("div", { class: "card" }, title && createHtml("h3", {}, title), content);
}

export function createButton(text, onclick) {
  return createHtml("button", { type: "button", class: "button", onclick }, text);
}

export function createDrawHint() {
  return [createHtml("code", {}, "sketchrec draw"), " draws any sketch at any stage."];
}

/** Return a note if a list of `sketchrec.web.report.scores.limit_rows` is incomplete. */
export function createLimitNote({ rows, row_count: rowCount }, order) {
  const text = `The ${formatCount(rows.length)} ${order} of ${formatCount(rowCount)} are embedded.`;
  return rows.length < rowCount && createNote(text);
}

export function createLegend(entries) {
  const items = entries.map(({ name, color }) => createHtml("span", {}, createSwatch(color), name));
  return createHtml("div", { class: "legend" }, items);
}

/** Return a bar that fills `fraction` of its track, followed by `text`. */
export function createBar(fraction, text, color = "var(--accent)") {
  const fill = createHtml("span", { style: `width:${100 * fraction}%;background:${color}` });
  return createHtml(
    "span",
    { class: "bar" },
    createHtml("span", { class: "track" }, fill),
    createHtml("span", {}, text),
  );
}

/** Return one button per name, above the content that `render(name)` returns for the selected one. */
export function createTabs(names, render, selectedName = names[0]) {
  const content = createHtml("div");
  const buttons = names.map((name) =>
    createHtml("button", { type: "button", role: "tab", onclick: () => selectTab(name) }, name),
  );
  function selectTab(name) {
    buttons.forEach((button, index) => button.setAttribute("aria-selected", names[index] === name));
    setChildren(content, render(name));
  }
  selectTab(selectedName);
  return createHtml("div", {}, createHtml("div", { class: "tabs", role: "tablist" }, buttons), content);
}

/** Render `items` into `container`, one page at a time. Return the button that appends the next page. */
export function createPager(container, items, render, pageSize) {
  let shownCount = 0;
  const button = createButton("", () => appendItems(Math.max(pageSize, shownCount)));
  function appendItems(count) {
    container.append(...items.slice(shownCount, shownCount + count).map(render));
    shownCount += count;
    button.textContent = `Show more (${formatCount(items.length - shownCount)} left)`;
    button.hidden = shownCount >= items.length;
  }
  button.classList.add("pager");
  appendItems(pageSize);
  return button;
}

/**
 * Return a table that sorts by a clicked column.
 * A column has a `title`, `getValue(row)`, and optionally `render(value, row)` and `isText`.
 */
export function createTable(columns, rows, pageSize = TABLE_PAGE_SIZE) {
  const container = createHtml("div");
  const getClass = (column) => (column.isText ? "text" : "number");
  const renderCell = (column, row) => {
    const value = column.getValue(row);
    return createHtml("td", { class: getClass(column) }, column.render ? column.render(value, row) : value);
  };
  const renderRow = (row) =>
    createHtml(
      "tr",
      {},
      columns.map((column) => renderCell(column, row)),
    );

  function renderTable(sortColumn, direction) {
    const compareRows = (first, second) => {
      const [left, right] = [sortColumn.getValue(first), sortColumn.getValue(second)];
      return direction * ((left > right) - (left < right));
    };
    const headers = columns.map((column) => {
      const isSorted = column === sortColumn;
      const onclick = () => renderTable(column, isSorted ? -direction : 1);
      const order = isSorted && (direction > 0 ? "ascending" : "descending");
      const button = createHtml("button", { type: "button", onclick }, column.title);
      return createHtml("th", { class: getClass(column), "aria-sort": order }, button);
    });
    const body = createHtml("tbody");
    const table = createHtml("table", {}, createHtml("thead", {}, createHtml("tr", {}, headers)), body);
    const pager = createPager(body, sortColumn ? rows.toSorted(compareRows) : rows, renderRow, pageSize);
    setChildren(container, createHtml("div", { class: "scroll" }, table), pager);
  }
  renderTable();
  return container;
}
