// The outcomes of a method's predictions on one sketch, and their table.

import { getLabelColor } from "data";
import { createHtml } from "dom";
import { formatScore } from "format";
import { createSwatch, createTable } from "widgets";

const PAGE_SIZE = 8;
const OUTCOME_CLASSES = new Map([
  ["correct", "good"],
  ["accepted", "muted"],
  ["below threshold", "muted"],
]);

/** A detection, which has a `row`, has a `symbol_id` only if it matches that symbol. */
export function isCorrect(sketch, prediction) {
  if ("row" in prediction) return "symbol_id" in prediction;
  return sketch.symbols[prediction.symbol_id].label === prediction.label;
}

export function formatAlternatives({ alternatives = [] }) {
  return alternatives.map(([label, score]) => `${label} ${formatScore(score)}`).join(" · ");
}

function describeOutcome(sketch, prediction) {
  if (!sketch.is_labelled) return "accepted";
  if (isCorrect(sketch, prediction)) return "correct";
  if ("row" in prediction) return prediction.error_kind?.replace("_", " ") ?? "unmatched";
  return `labelled ${sketch.symbols[prediction.symbol_id].label}`;
}

/** Return a table of `predictions`, the wrong ones first. A click on a label calls `selectPrediction(prediction)`. */
export function createPredictionTable(sketch, predictions, isAccepted, selectPrediction) {
  const getOutcome = (prediction) =>
    isAccepted(prediction) ? describeOutcome(sketch, prediction) : "below threshold";
  const renderOutcome = (outcome) =>
    createHtml("span", { class: OUTCOME_CLASSES.get(outcome) ?? "bad" }, outcome);
  const renderLabel = (label, prediction) => {
    const attributes = { type: "button", class: "link", onclick: () => selectPrediction(prediction) };
    return createHtml("button", attributes, createSwatch(getLabelColor(label)), label);
  };
  const columns = [
    { title: "Predicted label", isText: true, getValue: ({ label }) => label, render: renderLabel },
    { title: "Score", getValue: ({ score }) => score, render: formatScore },
    { title: "Outcome", isText: true, getValue: getOutcome, render: renderOutcome },
    { title: "Alternatives", isText: true, getValue: formatAlternatives },
  ];
  const isWrong = (prediction) => !OUTCOME_CLASSES.has(getOutcome(prediction));
  const rows = predictions.toSorted((first, second) => isWrong(second) - isWrong(first));
  return rows.length > 0 && createTable(columns, rows, PAGE_SIZE);
}
