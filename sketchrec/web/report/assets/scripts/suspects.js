// Suspected label errors, and their download as a corrections file.

import { defaultMethod, report, sketchesById } from "data";
import { createHtml } from "dom";
import { formatName, formatQuantity } from "format";
import { createThumbnail } from "gallery";
import { openViewer } from "viewer";
import { createButton, createCard, createNote, createPager } from "widgets";

const PAGE_SIZE = 16;
const selection = new Set();
const downloadButton = createButton("", downloadCorrections);

function listDownloadedSuspects() {
  return report.suspects.filter((suspect) => selection.size === 0 || selection.has(suspect));
}

function updateDownloadButton() {
  const rows = formatQuantity(listDownloadedSuspects().length, "row");
  downloadButton.textContent = `Download corrections.csv (${selection.size > 0 ? `${rows} selected` : `all ${rows}`})`;
}

function downloadCorrections() {
  const lines = [report.corrections_header, ...listDownloadedSuspects().map((suspect) => suspect.csv_line)];
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  createHtml("a", { href, download: "corrections.csv" }).click();
}

function createSuspect(suspect) {
  const sketch = sketchesById.get(suspect.sketch_id);
  const current = suspect.labels.join(" + ") || "no label";
  const captions = [
    createHtml("span", { class: "caption good" }, current),
    createHtml("span", { class: "caption predicted" }, `→ ${suspect.proposed_label}`),
    createHtml("span", { class: "caption muted path" }, createHtml("bdi", {}, suspect.sketch_id)),
  ];
  const title = [suspect.sketch_id, current, suspect.proposed_label].join("\n");
  const createTile = () => {
    const symbols = sketch.symbols.filter((symbol) => suspect.symbol_ids.includes(symbol.symbol_id));
    const proposals = sketch.proposals.filter(({ rank }) => rank === suspect.rank);
    const onclick = () => openViewer(sketch, defaultMethod, proposals);
    const thumbnail = createThumbnail(sketch, symbols, proposals, suspect.kind !== "wrong_class");
    return createHtml("button", { type: "button", class: "tile", title, onclick }, thumbnail, captions);
  };
  const onchange = ({ target }) => {
    if (target.checked) selection.add(suspect);
    else selection.delete(suspect);
    updateDownloadButton();
  };
  return createHtml(
    "div",
    { class: "suspect" },
    sketch
      ? createTile()
      : createHtml(
          "div",
          { class: "tile", title },
          createHtml("span", { class: "caption" }, "Ink not embedded"),
          captions,
        ),
    createHtml(
      "label",
      {},
      createHtml("input", { type: "checkbox", onchange }),
      `${formatName(suspect.kind)} ${suspect.suspicion.toFixed(2)}`,
    ),
  );
}

export function renderSuspects() {
  if (report.suspects.length === 0) return createNote("The predictions suggest no label error.");
  updateDownloadButton();
  const tiles = createHtml("div", { class: "gallery" });
  const pager = createPager(tiles, report.suspects, createSuspect, PAGE_SIZE);
  const note = createNote(
    `Ranked by how strongly the ${report.is_evaluation ? "out-of-fold " : ""}predictions contradict a label. `,
    "Green is the label, blue the proposal. Some are errors of the methods: select the proposals that are right, ",
    "download them, and add the file to the manifest's ",
    createHtml("code", {}, "corrections"),
    ".",
  );
  return [note, createCard(null, createHtml("div", { class: "controls" }, downloadButton), tiles, pager)];
}
