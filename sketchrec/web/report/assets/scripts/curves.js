// Charts that compare the methods, and the paired comparison.

import { createAxis, createLineChart } from "charts";
import { getMethodColor, getScores, isDetector, methods, report } from "data";
import { createHtml } from "dom";
import { formatCount, formatPercent, formatPoints, formatScore } from "format";
import { createCard, createGrid, createNote, createTable } from "widgets";

const createSeries = (method, markers, points = markers.map(({ x, y }) => [x, y]), name = method) => ({
  name,
  color: getMethodColor(method),
  markers,
  points,
});

function createPrecisionRecall() {
  const series = methods.filter(isDetector).map((method) => {
    const { curve, precision, recall, average_precision: area } = getScores(method);
    const title = `precision ${formatPercent(precision)}, recall ${formatPercent(recall)}`;
    const points = curve.recall.map((x, index) => [x, curve.precision[index]]);
    return createSeries(
      method,
      [{ x: recall, y: precision, title }],
      points,
      `${method} (AP ${formatScore(area)})`,
    );
  });
  const note = createNote("The dot is the threshold that each model chose from its training data.");
  return (
    series.length > 0 &&
    createCard(
      "Precision and recall",
      createLineChart(createAxis("Recall"), createAxis("Precision"), series),
      note,
    )
  );
}

function createCalibration() {
  const series = methods
    .filter((method) => getScores(method).calibration)
    .map((method) => {
      const { bins, expected_calibration_error: error } = getScores(method).calibration;
      const markers = bins
        .filter(({ count }) => count > 0)
        .map((bin) => ({
          x: bin.mean_score,
          y: bin.accuracy,
          radius: 2.5 + Math.log10(bin.count),
          title: `${method}: ${formatCount(bin.count)} results`,
        }));
      return createSeries(method, markers, undefined, `${method} (${formatScore(error)})`);
    });
  const chart = createLineChart(createAxis("Score"), createAxis("Fraction correct"), series, {
    hasDiagonal: true,
  });
  const note = createNote(
    "Calibrated scores lie on the diagonal, and larger dots hold more results. In parentheses: the expected calibration error.",
  );
  return series.length > 0 && createCard("Calibration", chart, note);
}

function createLearningCurve() {
  const names = methods.filter((method) => getScores(method).learning_curve?.length > 0);
  const series = names.map((method) =>
    createSeries(
      method,
      getScores(method).learning_curve.map(({ example_count: x, accuracy, intervals }) => ({
        x,
        y: accuracy,
        interval: intervals.accuracy,
        title: `${method}: ${formatPercent(accuracy)}`,
      })),
    ),
  );
  const counts = [...new Set(series.flatMap(({ points }) => points.map(([x]) => x)))].sort(
    (first, second) => first - second,
  );
  const chart = createLineChart(
    createAxis("Training examples per class", counts),
    createAxis("Accuracy"),
    series,
  );
  return (
    series.length > 0 && createCard("Learning curve", chart, createNote("Vertical lines are the intervals."))
  );
}

function listCandidateScores() {
  return methods
    .map((method) => ({ method, ...getScores(method).candidates }))
    .filter((row) => row.score_overlap);
}

function createScoreOverlap() {
  const series = listCandidateScores().map(({ method, score_overlap: { bins, correlation } }) => {
    const markers = bins
      .filter(({ count }) => count > 0)
      .map((bin) => ({
        x: (bin.lower + bin.upper) / 2,
        y: bin.mean_overlap,
        title: `${formatCount(bin.count)} candidates`,
      }));
    return createSeries(method, markers, undefined, `${method} (r = ${formatScore(correlation)})`);
  });
  const chart = createLineChart(createAxis("Candidate score"), createAxis("Mean overlap"), series);
  const note = createNote(
    "Overlap is the fraction of a candidate's box that lies in a symbol of its predicted class.",
  );
  return series.length > 0 && createCard("Score against overlap", chart, note);
}

function createCandidateTable() {
  const rows = listCandidateScores();
  const columns = [
    { title: "Method", isText: true, getValue: (row) => row.method },
    { title: "Candidates", getValue: (row) => row.candidate_count, render: formatCount },
    { title: "Coverage", getValue: (row) => row.coverage, render: formatPercent },
    { title: "Exact coverage", getValue: (row) => row.exact_coverage, render: formatPercent },
    { title: "Window accuracy", getValue: (row) => row.accuracy, render: formatPercent },
  ];
  const note = createNote(
    "Coverage is the fraction of symbols that some candidate matches. Window accuracy is the fraction of correct ",
    "labels, background included, among the candidates that match a symbol's box or overlap none.",
  );
  return rows.length > 0 && createCard("Candidates", createTable(columns, rows), note);
}

function createPairedComparison() {
  const rows = Object.values(report.metrics.comparisons).flat();
  const renderDifference = (difference, { interval }) => [
    createHtml(interval && interval[0] * interval[1] > 0 ? "strong" : "span", {}, formatPoints(difference)),
    createHtml("span", { class: "interval" }, interval?.map(formatPoints).join(" to ")),
  ];
  const columns = [
    { title: "First − second", isText: true, getValue: (row) => `${row.first} − ${row.second}` },
    { title: "Metric", getValue: (row) => (row.metric === "f1" ? "F1" : row.metric) },
    { title: "Points", getValue: (row) => row.difference, render: renderDifference },
    { title: "Only first", getValue: (row) => row.first_only_count, render: formatCount },
    { title: "Only second", getValue: (row) => row.second_only_count, render: formatCount },
  ];
  const note = createNote(
    "Differences in percentage points on the same symbols; bold where the interval excludes 0. ",
    "The counts are the symbols that only one of the two methods gets right.",
  );
  return rows.length > 0 && createCard("Paired comparison", createTable(columns, rows), note);
}

export function renderCurves() {
  return [
    createGrid(createPrecisionRecall(), createLearningCurve(), createCalibration(), createScoreOverlap()),
    createGrid(createPairedComparison(), createCandidateTable()),
  ];
}
