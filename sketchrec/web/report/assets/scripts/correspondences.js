// The structural panel: a symbol's primitives beside those of the reference that it matched.

import { getColor, getPredictions, methods, report } from "data";
import { createHtml, createSvg } from "dom";
import { computeBounds, computeViewBox, createMarkInk, createPolylines } from "ink";
import { openViewer } from "viewer";
import { createCard, createNote, createPager, createTabs } from "widgets";

const PAGE_SIZE = 10;

/** Return primitives with dots at their ends. A primitive whose color index is -1 has no correspondence. */
function createPrimitives(primitives, colorIndices) {
  return primitives.map(({ kind, points }, index) => {
    const isMatched = colorIndices[index] >= 0;
    const stroke = isMatched ? getColor(colorIndices[index]) : "var(--muted)";
    return createSvg(
      "g",
      { stroke },
      createSvg("title", {}, kind),
      createPolylines([points], { class: isMatched ? "mark-ink" : "mark-ink unmatched" }),
      createPolylines([points.slice(0, 2), points.slice(-2)], { "stroke-width": 5 }),
    );
  });
}

function createMatch({ sketch, match }, method) {
  const symbol = sketch.symbols[match.symbol_id];
  const coordinates = [...match.primitives, ...match.reference].flatMap(({ points }) => points);
  const viewBox = computeViewBox(computeBounds([...coordinates, ...symbol.box]), 0.08);
  const referenceIndices = match.reference.map((_, index) =>
    match.correspondences.includes(index) ? index : -1,
  );
  const prediction = getPredictions(sketch, method).filter((mark) => mark.symbol_id === match.symbol_id);
  const symbolInk = createMarkInk(sketch, symbol, "#d5dae3");
  return createHtml(
    "button",
    {
      type: "button",
      class: "tile",
      title: sketch.sketch_id,
      onclick: () => openViewer(sketch, method, prediction),
    },
    createHtml(
      "span",
      { class: "pair" },
      createSvg(
        "svg",
        { class: "sketch", viewBox },
        symbolInk,
        createPrimitives(match.primitives, match.correspondences),
      ),
      createSvg("svg", { class: "sketch", viewBox }, createPrimitives(match.reference, referenceIndices)),
      createHtml("span", { class: "caption" }, symbol.label),
      createHtml("span", { class: `caption ${symbol.label === match.label ? "good" : "bad"}` }, match.label),
    ),
    createHtml(
      "span",
      { class: "caption muted" },
      `cost ${match.cost.toFixed(1)}, rotation ${Math.round(match.rotation)}°`,
    ),
  );
}

function listMatches(method) {
  return report.sketches.flatMap((sketch) =>
    (sketch.matches[method] ?? [])
      .filter((match) => match.symbol_id < sketch.symbols.length)
      .map((match) => ({ sketch, match })),
  );
}

function renderMatches(method) {
  const groups = Map.groupBy(listMatches(method), ({ sketch, match }) =>
    sketch.symbols[match.symbol_id].label === match.label ? "Correct" : "Wrong",
  );
  return [...groups.keys()].sort().map((title) => {
    const tiles = createHtml("div", { class: "gallery wide" });
    const pager = createPager(tiles, groups.get(title), (item) => createMatch(item, method), PAGE_SIZE);
    return createCard(`${title} matches`, tiles, pager);
  });
}

export function renderCorrespondences() {
  const names = methods.filter((method) => listMatches(method).length > 0);
  const note = createNote(
    "Left: the lines, arcs and ellipses of a symbol. Right: the best reference, aligned to it. ",
    "Corresponding primitives have the same color, and dotted ones have no match. A sample of the symbols is shown.",
  );
  return names.length > 0 && [note, createTabs(names, renderMatches)];
}
