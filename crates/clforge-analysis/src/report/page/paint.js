// Draws the part of the timeline that is in view.

import { seconds } from "./common.js";
import { slicesBetween, titleOf } from "./rows.js";

/** @import { Row, Slice } from "./rows.js" */

/**
 * Times are in nanoseconds, and the rest in CSS pixels.
 * @typedef {{from: number, span: number, width: number, height: number, scrolled: number,
 *   selected?: Slice}} View
 */

export const LABEL_WIDTH = 170, AXIS_HEIGHT = 24, ROW_HEIGHT = 24;
/** With more enqueues in view, only the selected one has its arrow. */
const MOST_ARROWS = 40;

/** @type {(view: View, time: number) => number} */
const xOf = (view, time) => {
  const x = LABEL_WIDTH + (time - view.from) / view.span * (view.width - LABEL_WIDTH);
  // A canvas loses precision far outside its edges.
  return Math.min(Math.max(x, -1e4), view.width + 1e4);
};

/** @type {(view: View, row: Row) => number} */
const yOf = (view, row) => AXIS_HEIGHT + row.index * ROW_HEIGHT - view.scrolled;

/** Red is kept for failures. @param {Slice} slice */
function colourOf({ name, merged, hasFailed }) {
  let hash = 7;
  for (let at = 0; at < name.length; at++) hash = (hash * 131 + name.charCodeAt(at)) % 9973;
  return hasFailed ? "#f25555" : `hsl(${35 + hash % 260} ${merged ? "25% 80%" : "62% 68%"})`;
}

/** @type {(pen: CanvasRenderingContext2D, view: View, rows: Row[]) => void} */
export function paint(pen, view, rows) {
  const ink = getComputedStyle(pen.canvas).color;
  const first = Math.floor(view.scrolled / ROW_HEIGHT);
  const inView = rows.slice(first, first + view.height / ROW_HEIGHT + 2);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  paintAxis(pen, view, ink);
  clip(pen, view, 0);
  for (const row of inView) {
    const y = yOf(view, row), isHeading = row.kind === "process";
    pen.fillStyle = "#8882";
    if (row.label) pen.fillRect(0, y, view.width, isHeading ? ROW_HEIGHT : 1);
    pen.fillStyle = ink;
    pen.fillText(
      row.label,
      isHeading ? 6 : 14,
      y + ROW_HEIGHT / 2,
      (isHeading ? view.width : LABEL_WIDTH) - 20,
    );
  }
  clip(pen, view, LABEL_WIDTH);
  const shown = inView.flatMap((row) => paintRow(pen, view, row));
  const enqueues = shown.filter((slice) => slice.partner && slice.row.kind === "thread");
  Object.assign(pen, { strokeStyle: ink, fillStyle: ink, globalAlpha: 0.3 });
  if (enqueues.length <= MOST_ARROWS) enqueues.forEach((slice) => paintArrow(pen, view, slice));
  Object.assign(pen, { globalAlpha: 1, lineWidth: 1.5 });
  if (view.selected) {
    const [left, right] = [view.selected.start, view.selected.end].map((it) => xOf(view, it));
    pen.strokeRect(
      left,
      yOf(view, view.selected.row) + 3,
      Math.max(right - left, 1),
      ROW_HEIGHT - 5,
    );
    paintArrow(pen, view, view.selected);
  }
}

/** @type {(pen: CanvasRenderingContext2D, view: View, left: number) => void} */
function clip(pen, view, left) {
  pen.beginPath();
  pen.rect(left, AXIS_HEIGHT, view.width, view.height);
  pen.clip();
}

/** @type {(pen: CanvasRenderingContext2D, view: View, ink: string) => void} */
function paintAxis(pen, view, ink) {
  const least = Math.max(1, 110 * view.span / (view.width - LABEL_WIDTH));
  const power = Math.floor(Math.log10(least));
  const step = 10 ** power * ([1, 2, 5].find((digit) => digit * 10 ** power >= least) ?? 10);
  const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
  const start = Math.ceil(view.from / step);
  for (let count = 0; count <= view.span / step; count++) {
    const tick = (start + count) * step, x = Math.round(xOf(view, tick));
    pen.fillStyle = "#8883";
    pen.fillRect(x, 4, 1, view.height);
    pen.fillStyle = ink;
    pen.fillText(`${seconds(tick, decimals)} s`, x + 4, AXIS_HEIGHT / 2);
  }
}

/** Gives the slices that it drew. @type {(pen: CanvasRenderingContext2D, view: View, row: Row) => Slice[]} */
function paintRow(pen, view, row) {
  const y = yOf(view, row);
  let covered = -Infinity, coveredByFailure = -Infinity;
  return slicesBetween(row, view.from, view.from + view.span).filter((slice) => {
    const left = Math.max(xOf(view, slice.start), LABEL_WIDTH), right = xOf(view, slice.end);
    // Most slices of a long trace fall on a pixel that has been drawn.
    if (right <= (slice.hasFailed ? coveredByFailure : covered)) return false;
    covered = Math.max(right, left + 1);
    if (slice.hasFailed) coveredByFailure = covered;
    const width = covered - left;
    pen.fillStyle = colourOf(slice);
    pen.fillRect(left, y + 3, width > 4 ? width - 0.5 : width, ROW_HEIGHT - 5);
    if (width > 36) {
      pen.fillStyle = "#111";
      pen.fillText(
        titleOf(slice).slice(0, width / 7 - 1),
        left + 4,
        y + ROW_HEIGHT / 2 + 1,
        width - 6,
      );
    }
    return true;
  });
}

/** From an enqueue to its command. @type {(pen: CanvasRenderingContext2D, view: View, slice: Slice) => void} */
function paintArrow(pen, view, slice) {
  if (!slice.partner) return;
  const [call, command] = slice.row.kind === "thread"
    ? [slice, slice.partner]
    : [slice.partner, slice];
  const [x0, y0] = [xOf(view, call.start), yOf(view, call.row) + ROW_HEIGHT - 2];
  const [x1, y1] = [xOf(view, command.start), yOf(view, command.row) + 3];
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1);
  pen.stroke();
  pen.beginPath();
  pen.arc(x1, y1, 2.5, 0, 2 * Math.PI);
  pen.fill();
}
