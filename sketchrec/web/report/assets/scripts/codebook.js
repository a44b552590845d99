// The codebook panel: each codeword as its bullseye over the ink that it came from.

import { report } from "data";
import { createHtml, createSvg } from "dom";
import { formatCount, formatQuantity } from "format";
import { createPolylines } from "ink";
import { createCard, createNote, createPager, createTabs } from "widgets";

const PAGE_SIZE = 24;

function createSector(innerRadius, outerRadius, startAngle, stopAngle, fraction) {
  const formatPoint = (radius, angle) => `${radius * Math.cos(angle)} ${radius * Math.sin(angle)}`;
  const d =
    `M${formatPoint(outerRadius, startAngle)}A${outerRadius} ${outerRadius} 0 0 1 ${formatPoint(outerRadius, stopAngle)}` +
    `L${formatPoint(innerRadius, stopAngle)}A${innerRadius} ${innerRadius} 0 0 0 ${formatPoint(innerRadius, startAngle)}Z`;
  return createSvg("path", { d, class: "sector", "fill-opacity": 0.7 * fraction });
}

function createCodeword({ label, cluster_size: clusterSize, angle, bins, strokes }, index, ringRadii) {
  const maximum = Math.max(...bins.flat()) || 1;
  const sectors = bins.map((weights, ring) =>
    weights.map((weight, sector) => {
      const [start, stop] = [-0.5, 0.5].map(
        (edge) => angle + (2 * Math.PI * (sector + edge)) / weights.length,
      );
      return createSector(ringRadii[ring - 1] ?? 0, ringRadii[ring], start, stop, weight / maximum);
    }),
  );
  const radius = 1.4 * ringRadii.at(-1);
  return createHtml(
    "figure",
    { class: "tile" },
    createSvg(
      "svg",
      { class: "sketch", viewBox: `${-radius} ${-radius} ${2 * radius} ${2 * radius}` },
      sectors,
      createPolylines(strokes, { class: "mark-ink", stroke: "var(--text)" }),
    ),
    createHtml("span", { class: "caption" }, `${index} · ${label}`),
    createHtml("span", { class: "caption muted" }, `cluster of ${formatCount(clusterSize)}`),
  );
}

function renderCodebook({ step, codewords, codeword_count: count, ring_radii: radii }) {
  const tiles = createHtml("div", { class: "gallery" });
  const pager = createPager(
    tiles,
    [...codewords.entries()],
    ([index, word]) => createCodeword(word, index, radii),
    PAGE_SIZE,
  );
  const extent = codewords.length < count ? `The first ${codewords.length} of ` : "";
  const source = `${extent}${formatQuantity(count, "codeword")} of step ${step}, in the model that predicted ${report.codebook_sketch_id}.`;
  return createCard(
    null,
    createNote(source, " Darker bins hold more of the histogram's weight."),
    tiles,
    pager,
  );
}

export function renderCodebooks() {
  const codebooks = Map.groupBy(report.codebooks, ({ method }) => method);
  return (
    codebooks.size > 0 &&
    createTabs([...codebooks.keys()], (method) => codebooks.get(method).map(renderCodebook))
  );
}
