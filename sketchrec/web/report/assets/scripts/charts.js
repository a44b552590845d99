// Line charts and histograms.

import { createSvg } from "dom";
import { createLegend } from "widgets";

const [WIDTH, HEIGHT] = [440, 290];
const PLOT = { left: 54, right: WIDTH - 14, top: 12, bottom: HEIGHT - 44 };
const UNIT_TICKS = [0, 0.2, 0.4, 0.6, 0.8, 1];

/** An axis runs from its first tick to its last one. */
export const createAxis = (title, ticks = UNIT_TICKS, format = String) => ({ title, ticks, format });

/** Return ticks from 0 at a round interval, the last of which is at least `maximum`. */
export function computeTicks(maximum) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(maximum / 5, 1)));
  const interval = [1, 2, 5, 10].find((factor) => 5 * factor * magnitude >= maximum) * magnitude;
  return Array.from(
    { length: Math.max(Math.ceil(maximum / interval), 1) + 1 },
    (_, index) => index * interval,
  );
}

function createScale({ ticks }, start, stop) {
  return (value) => start + ((stop - start) * (value - ticks[0])) / (ticks.at(-1) - ticks[0] || 1);
}

function createChart(xAxis, yAxis, renderContent) {
  const [toX, toY] = [createScale(xAxis, PLOT.left, PLOT.right), createScale(yAxis, PLOT.bottom, PLOT.top)];
  const yTitlePosition = `translate(12 ${(PLOT.top + PLOT.bottom) / 2}) rotate(-90)`;
  return createSvg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${yAxis.title} by ${xAxis.title}`,
    },
    xAxis.ticks.map((tick) => createSvg("text", { x: toX(tick), y: PLOT.bottom + 17 }, xAxis.format(tick))),
    yAxis.ticks.map((tick) => [
      createSvg("path", { class: "gridline", d: `M${PLOT.left},${toY(tick)}H${PLOT.right}` }),
      createSvg("text", { class: "y-tick", x: PLOT.left - 7, y: toY(tick) + 4 }, yAxis.format(tick)),
    ]),
    createSvg("text", { x: (PLOT.left + PLOT.right) / 2, y: HEIGHT - 6 }, xAxis.title),
    createSvg("text", { transform: yTitlePosition }, yAxis.title),
    renderContent(toX, toY),
  );
}

/**
 * Return a chart with its legend. A series has a `name`, a `color`, the `points` [x, y] of its line, and
 * `markers`, each with `x`, `y`, a `title` and optionally a `radius` and an `interval` of y.
 */
export function createLineChart(xAxis, yAxis, series, { hasDiagonal = false } = {}) {
  const chart = createChart(xAxis, yAxis, (toX, toY) => {
    const createLine = (points, attributes) =>
      createSvg("polyline", {
        points: points.map(([x, y]) => `${toX(x)},${toY(y)}`).join(" "),
        ...attributes,
      });
    const createMarker = ({ x, y, title, interval, radius = 4 }, color) => [
      interval &&
        createLine(
          interval.map((bound) => [x, bound]),
          { class: "whisker", stroke: color },
        ),
      createSvg("circle", { cx: toX(x), cy: toY(y), r: radius, fill: color }, createSvg("title", {}, title)),
    ];
    return [
      hasDiagonal &&
        createLine(
          [
            [0, 0],
            [1, 1],
          ],
          { class: "diagonal" },
        ),
      series.map(({ color, points, markers }) => [
        createLine(points, { stroke: color }),
        markers.map((marker) => createMarker(marker, color)),
      ]),
    ];
  });
  return [chart, createLegend(series)];
}

/** Return a histogram of equal bins over [0, 1]. Each series has `counts`; the series are stacked. */
export function createHistogram(xAxis, yTitle, series, formatTick) {
  const binCount = series[0].counts.length;
  const sumCounts = (bin, stop) => series.slice(0, stop).reduce((sum, { counts }) => sum + counts[bin], 0);
  const maximum = Math.max(...series[0].counts.map((_, bin) => sumCounts(bin, series.length)));
  const chart = createChart(xAxis, createAxis(yTitle, computeTicks(maximum), formatTick), (toX, toY) =>
    series.map(({ counts, color }, index) =>
      counts.map((count, bin) => {
        const [x, y] = [toX(bin / binCount), toY(sumCounts(bin, index + 1))];
        const size = { width: toX((bin + 1) / binCount) - x - 1, height: toY(0) - toY(count) };
        return createSvg("rect", { x, y, ...size, fill: color }, createSvg("title", {}, String(count)));
      }),
    ),
  );
  return [chart, createLegend(series)];
}
