// Drawings of one sketch that zoom and pan together.

import { createHtml, createSvg } from "dom";
import { computeViewBox, createInk } from "ink";

const FONT_PIXELS = 12;
const MIN_ASPECT_RATIO = 0.2;

export class PaneGroup {
  #drawings = [];
  #viewBox;
  #observer = new ResizeObserver(() => this.#setViewBox(this.#viewBox));

  constructor(sketch) {
    this.sketch = sketch;
    this.resetView();
  }

  resetView() {
    this.#setViewBox(computeViewBox(this.sketch.ink.box, 0.07, MIN_ASPECT_RATIO));
  }

  showBox(box, marginFraction) {
    this.#setViewBox(computeViewBox(box, marginFraction));
  }

  /** Multiply the scale by `factor`, keeping `center` (by default the middle) in its position. */
  zoomView(factor, center) {
    const [x, y, width, height] = this.#viewBox;
    const { x: centerX, y: centerY } = center ?? { x: x + width / 2, y: y + height / 2 };
    const origin = [centerX + (x - centerX) / factor, centerY + (y - centerY) / factor];
    this.#setViewBox([...origin, width / factor, height / factor]);
  }

  /** Return a figure with the sketch's ink below `overlay`. */
  createPane(title, detail, overlay) {
    const drawing = createSvg(
      "svg",
      { class: "sketch", viewBox: this.#viewBox },
      createInk(this.sketch),
      overlay,
    );
    drawing.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const cursor = new DOMPoint(event.clientX, event.clientY).matrixTransform(
        drawing.getScreenCTM().inverse(),
      );
      this.zoomView(Math.exp(-event.deltaY / 300), cursor);
    });
    drawing.addEventListener("pointermove", (event) => {
      if (event.buttons !== 1) return;
      const [x, y, ...size] = this.#viewBox;
      const scale = drawing.getScreenCTM().a;
      this.#setViewBox([x - event.movementX / scale, y - event.movementY / scale, ...size]);
    });
    this.#drawings.push(drawing);
    this.#observer.observe(drawing);
    const caption = createHtml("figcaption", {}, createHtml("strong", {}, title), " ", detail);
    return createHtml("figure", { class: "pane" }, caption, drawing);
  }

  #setViewBox(viewBox) {
    this.#viewBox = viewBox;
    const sizes = this.#drawings.map((drawing) => drawing.getBoundingClientRect());
    this.#drawings.forEach((drawing, index) => {
      const unitsPerPixel = Math.max(viewBox[2] / sizes[index].width, viewBox[3] / sizes[index].height);
      drawing.setAttribute("viewBox", viewBox);
      drawing.style.setProperty("--font-size", `${FONT_PIXELS * unitsPerPixel}px`);
    });
  }
}
