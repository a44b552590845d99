// A method's errors by kind, each with its cost and a gallery.

import { getScores, isDetector, report } from "data";
import { createHtml } from "dom";
import { formatCount, formatName, formatPoints, formatQuantity } from "format";
import { createGallery } from "gallery";
import { createBar, createCard, createNote, createTable } from "widgets";

const PAGE_SIZE = 8;
const DEFINITIONS = {
  wrong_class: "The box matches a symbol of another class.",
  poor_box: "The class is right, but the box IoU is at most 0.5.",
  split: "One symbol is detected in several parts.",
  merge: "One detection covers several symbols.",
  duplicate: "A better detection has matched the symbol.",
  false_detection: "No symbol explains the detection.",
  miss: "No accepted detection explains the symbol.",
};

function createKindGallery(method, kind, detail, pageSize) {
  const examples = report.examples[method].filter((example) => example.kind === kind);
  const title = [formatName(kind), " ", createHtml("span", { class: "muted" }, detail)];
  return createCard(title, createGallery(method, examples, pageSize));
}

function renderClassifierErrors(method) {
  const { accuracy, symbol_count: symbolCount } = getScores(method);
  const errorCount = Math.round((1 - accuracy) * symbolCount);
  const detail = `${formatQuantity(errorCount, "symbol")}, ${formatPoints(1 - accuracy)} points of accuracy if corrected`;
  return errorCount > 0
    ? createKindGallery(method, "wrong_class", detail, 3 * PAGE_SIZE)
    : createCard(null, "No errors.");
}

function renderDetectorErrors(method) {
  const rows = Object.entries(getScores(method).errors)
    .map(([kind, counts]) => ({ kind, ...counts }))
    .sort((first, second) => second.f1_gain - first.f1_gain);
  const renderGain = (gain) => createBar(gain / (rows[0].f1_gain || 1), formatPoints(gain), "var(--bad)");
  const columns = [
    { title: "Kind", isText: true, getValue: (row) => formatName(row.kind) },
    { title: "Definition", isText: true, getValue: (row) => DEFINITIONS[row.kind] },
    { title: "Wrong detections", getValue: (row) => row.false_positive_count, render: formatCount },
    { title: "Missed symbols", getValue: (row) => row.false_negative_count, render: formatCount },
    { title: "Cost: F1 points gained by correcting it", getValue: (row) => row.f1_gain, render: renderGain },
  ];
  return [
    createCard(
      null,
      createTable(columns, rows),
      createNote("Each kind is corrected alone, so the costs do not add up."),
    ),
    rows
      .filter((row) => row.false_positive_count + row.false_negative_count > 0)
      .map((row) =>
        createKindGallery(method, row.kind, `${formatPoints(row.f1_gain)} F1 points if corrected`, PAGE_SIZE),
      ),
  ];
}

export function renderErrors(method) {
  return [
    createNote(
      "Galleries hold the worst cases. Green is the label, blue the prediction. A tile opens the viewer.",
    ),
    isDetector(method) ? renderDetectorErrors(method) : renderClassifierErrors(method),
  ];
}
