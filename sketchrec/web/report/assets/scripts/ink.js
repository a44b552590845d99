// SVG elements of a sketch's ink and marks, in the sketch's grid coordinates.

import { createSvg } from "dom";

const decodedInk = new WeakMap();

export function computeBounds(coordinates) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  coordinates.forEach((value, index) => {
    const axis = index % 2;
    box[axis] = Math.min(box[axis], value);
    box[axis + 2] = Math.max(box[axis + 2], value);
  });
  return box;
}

function decodeInk(sketch) {
  if (!decodedInk.has(sketch)) {
    const { deltas, stroke_offsets: offsets } = sketch.ink;
    const coordinates = [...deltas];
    for (let index = 2; index < coordinates.length; index++) coordinates[index] += coordinates[index - 2];
    const strokes = offsets.slice(1).map((stop, index) => coordinates.slice(2 * offsets[index], 2 * stop));
    decodedInk.set(sketch, { coordinates, strokes, boxes: strokes.map(computeBounds) });
  }
  return decodedInk.get(sketch);
}

/** Return `box` as an SVG view box [x, y, width, height], enlarged by a fraction of its longer side. */
export function computeViewBox([xMin, yMin, xMax, yMax], marginFraction, minAspectRatio = 1) {
  const extent = Math.max(xMax - xMin, yMax - yMin) || 100;
  const [width, height] = [xMax - xMin, yMax - yMin].map(
    (side) => Math.max(side, minAspectRatio * extent) + 2 * marginFraction * extent,
  );
  return [(xMin + xMax - width) / 2, (yMin + yMax - height) / 2, width, height];
}

/** Return one path for polylines, each a flat list x, y, x, y, ... A single point is drawn as a dot. */
export function createPolylines(polylines, attributes) {
  return createSvg("path", { d: polylines.map((line) => `M${line.join(" ")}h0`).join(""), ...attributes });
}

/** Return the strokes of `sketch`, or only those that touch `viewBox`. */
export function createInk(sketch, viewBox) {
  const { strokes, boxes } = decodeInk(sketch);
  const isVisible = ([xMin, yMin, xMax, yMax]) => {
    const [x, y, width, height] = viewBox;
    return xMax >= x && xMin <= x + width && yMax >= y && yMin <= y + height;
  };
  return createPolylines(
    strokes.filter((_, index) => !viewBox || isVisible(boxes[index])),
    { class: "ink" },
  );
}

export function createMarkInk(sketch, mark, color) {
  const { coordinates } = decodeInk(sketch);
  const polylines = mark.ranges.map(([start, stop]) => coordinates.slice(2 * start, 2 * stop));
  return createPolylines(polylines, { class: "mark-ink", stroke: color });
}

export function createBox([xMin, yMin, xMax, yMax], attributes) {
  return createSvg("path", { d: `M${xMin} ${yMin}H${xMax}V${yMax}H${xMin}Z`, class: "box", ...attributes });
}
