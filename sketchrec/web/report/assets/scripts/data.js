// The embedded report data, as written by sketchrec.web.report.content.

export const report = JSON.parse(document.getElementById("report-data").textContent);
export const methods = Object.keys(report.description.methods);
export const sketchesById = new Map(report.sketches.map((sketch) => [sketch.sketch_id, sketch]));

const marks = report.sketches.flatMap((sketch) => [sketch.symbols, ...Object.values(sketch.results)].flat());
const labels = [...new Set(marks.map(({ label }) => label))].sort();
const labelIndices = new Map(labels.map((label, index) => [label, index]));

export const getColor = (index) => report.palette[index % report.palette.length];
export const getMethodColor = (method) => getColor(methods.indexOf(method));
export const isDetector = (method) => report.description.methods[method] === "detection";
export const defaultMethod = methods.findLast(isDetector) ?? methods.at(-1);
export const getScores = (method) => report.metrics[report.description.methods[method]][method];

export function getLabelColor(label) {
  if (!labelIndices.has(label)) labelIndices.set(label, labelIndices.size);
  return getColor(labelIndices.get(label));
}

/** Return a method's results on a sketch. A classification has the geometry of its symbol. */
export function getPredictions(sketch, method) {
  const results = sketch.results[method] ?? [];
  if (isDetector(method)) return results;
  return results.map((result) => ({ ...sketch.symbols[result.symbol_id], ...result }));
}
