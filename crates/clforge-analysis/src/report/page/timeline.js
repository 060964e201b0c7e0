// Zooming, moving and selecting in the timeline.

import { byId, element, seconds, time } from "./common.js";
import { AXIS_HEIGHT, LABEL_WIDTH, paint, ROW_HEIGHT } from "./paint.js";
import { durationOf, rowsOf, slicesBetween, titleOf } from "./rows.js";

/** @import { Page, Site } from "./common.js" */
/** @import { View } from "./paint.js" */
/** @import { Slice } from "./rows.js" */

const LEAST_SPAN_NS = 20;
/** How far beside a slice a click still hits it, and how far a click may move, in pixels. */
const SLACK = 4;

export class Timeline {
  #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
  #scroller = byId("scroller");
  #isStale = false;
  #rows;
  #whole;
  /** @type {View} */
  #view;

  /** @param {Page} page */
  constructor({ processes, survey }) {
    this.#rows = rowsOf(processes);
    this.#whole = {
      from: survey.from_ns,
      span: Math.max(survey.to_ns - survey.from_ns, LEAST_SPAN_NS),
    };
    this.#view = { ...this.#whole, width: 0, height: 0, scrolled: 0 };
    byId("extent").style.height = `${AXIS_HEIGHT + (this.#rows.length + 1) * ROW_HEIGHT}px`;
    this.#listenToPointer();
    this.#listenToControls();
    new ResizeObserver(() => this.#redraw()).observe(this.#scroller);
    matchMedia("(prefers-color-scheme: dark)").onchange = this.#scroller.onscroll = () =>
      this.#redraw();
    this.#draw();
  }

  /** Goes to the call of a finding, or to what it was merged into. @param {Site} site */
  showSite({ start_ns, tid }) {
    const rows = this.#rows.filter(({ track }) =>
      [`thread ${tid}`, "other threads"].includes(track)
    );
    const near = rows.flatMap((row) => slicesBetween(row, start_ns, start_ns));
    const slice = near.find((it) => it.start === start_ns) ?? near.find((it) => it.merged);
    if (slice) this.#goTo(slice);
    else byId("details").replaceChildren("That call lies outside this timeline.");
    byId("stage").scrollIntoView({ block: "nearest" });
  }

  #listenToPointer() {
    const canvas = this.#canvas;
    canvas.onwheel = (event) => {
      if (event.offsetX < LABEL_WIDTH) return;
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      this.#zoom(2 ** (event.deltaY * pixels / 200), this.#timeAt(event.offsetX));
      this.#move(event.deltaX * pixels);
    };
    canvas.onpointerdown = (down) => {
      let lastX = down.clientX, isDrag = false;
      canvas.setPointerCapture(down.pointerId);
      canvas.onpointermove = ({ clientX }) => {
        isDrag ||= Math.abs(clientX - down.clientX) > SLACK;
        if (!isDrag) return;
        this.#move(lastX - clientX);
        lastX = clientX;
      };
      canvas.onpointerup = (up) => isDrag || this.#select(this.#sliceAt(up));
    };
    canvas.onlostpointercapture = () => canvas.onpointermove = canvas.onpointerup = null;
    canvas.addEventListener("mousemove", (event) => {
      const slice = this.#sliceAt(event);
      canvas.title = slice ? `${titleOf(slice)}, ${durationOf(slice)}` : "";
      canvas.style.cursor = slice ? "pointer" : "grab";
    });
    canvas.ondblclick = (event) => {
      const slice = this.#sliceAt(event);
      if (slice) this.#goTo(slice);
      else if (event.offsetX >= LABEL_WIDTH) this.#zoom(0.5, this.#timeAt(event.offsetX));
    };
  }

  #listenToControls() {
    /** @type {Record<string, () => void>} */
    const keys = {
      KeyW: () => this.#zoom(0.5),
      KeyS: () => this.#zoom(2),
      KeyA: () => this.#move(-100),
      KeyD: () => this.#move(100),
    };
    const field = /** @type {HTMLInputElement} */ (byId("find"));
    document.onkeydown = ({ code, altKey, ctrlKey, metaKey, target }) =>
      void (altKey || ctrlKey || metaKey || target === field || keys[code]?.());
    byId("zoom-in").onclick = keys.KeyW;
    byId("zoom-out").onclick = keys.KeyS;
    byId("fit").onclick = () => this.#show(this.#whole.from, this.#whole.span);
    field.onkeydown = ({ key }) => void (key === "Enter" && this.#findNext(field.value));
  }

  /** @param {string} text */
  #findNext(text) {
    const wanted = text.trim().toLowerCase();
    const like = this.#rows.flatMap((row) =>
      row.slices.filter((it) => it.name.toLowerCase().includes(wanted))
    );
    const exact = like.filter((it) => it.name.length === wanted.length);
    const found = exact.length > 0 ? exact : like;
    found.sort((a, b) => a.start - b.start);
    const next = found[(found.findIndex((it) => it === this.#view.selected) + 1) % found.length];
    if (next) this.#goTo(next);
    else byId("details").replaceChildren(`Nothing in the timeline is named like “${text}”.`);
  }

  /** @param {number} x */
  #timeAt(x) {
    const { from, span, width } = this.#view;
    return from + (x - LABEL_WIDTH) / (width - LABEL_WIDTH) * span;
  }

  /** @param {MouseEvent} event */
  #sliceAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY - AXIS_HEIGHT + this.#view.scrolled) / ROW_HEIGHT)];
    if (!row || offsetX < LABEL_WIDTH || offsetY < AXIS_HEIGHT) return undefined;
    const [from, at, to] = [-SLACK, 0, SLACK].map((offset) => this.#timeAt(offsetX + offset));
    /** @param {Slice} slice */
    const distance = (slice) => Math.max(slice.start - at, at - slice.end);
    return slicesBetween(row, from, to).sort((a, b) => distance(a) - distance(b)).at(0);
  }

  /** @param {number} pixels */
  #move(pixels) {
    this.#show(this.#timeAt(LABEL_WIDTH + pixels), this.#view.span);
  }

  /** @param {number} factor @param {number} fixed The time that stays where it is. */
  #zoom(factor, fixed = this.#view.from + this.#view.span / 2) {
    const { from, span } = this.#view, zoomed = Math.max(span * factor, LEAST_SPAN_NS);
    this.#show(fixed - (fixed - from) * zoomed / span, zoomed);
  }

  /** @param {number} from @param {number} span */
  #show(from, span) {
    const whole = this.#whole;
    this.#view.span = Math.min(span, whole.span);
    this.#view.from = Math.max(
      whole.from,
      Math.min(from, whole.from + whole.span - this.#view.span),
    );
    this.#redraw();
  }

  /** @param {Slice} slice */
  #goTo(slice) {
    const span = Math.max(3 * (slice.end - slice.start), LEAST_SPAN_NS);
    this.#show((slice.start + slice.end - span) / 2, span);
    this.#scroller.scrollTop = slice.row.index * ROW_HEIGHT - this.#view.height / 2;
    this.#select(slice);
  }

  /** @param {Slice | undefined} slice */
  #select(slice) {
    if (!slice) return;
    const { start, end, facts, merged, number, partner, row } = slice;
    const list = element("dl", {});
    facts.forEach((id, position) => {
      const text = row.process.texts[id], className = text.length > 60 ? "wide" : "";
      list.append(position % 2 ? element("dd", { className }, text) : element("dt", {}, text));
    });
    const place = `${durationOf(slice)} from ${seconds(start)} s, on ${row.track}`;
    const owner = `${number > 0 ? `call ${number} of` : "in"} ${row.process.name}`;
    /** @type {HTMLElement[]} */
    const parts = [
      element("h3", {}, titleOf(slice)),
      element("p", { className: "quiet" }, `${place}, ${owner}`),
      list,
    ];
    if (partner) {
      const text = row.kind === "thread"
        ? `Show its execution: ${partner.name}`
        : "Show its enqueue";
      parts.splice(
        2,
        0,
        element("button", { type: "button", onclick: () => this.#goTo(partner) }, text),
      );
    }
    if (merged) {
      const window = `--from ${seconds(start)} --to ${seconds(end)}`;
      parts.push(
        element(
          "p",
          {},
          "These were merged. A report with ",
          element("code", {}, window),
          " shows each.",
        ),
      );
    }
    byId("details").replaceChildren(...parts);
    this.#view.selected = slice;
    this.#redraw();
  }

  #redraw() {
    if (!this.#isStale) requestAnimationFrame(() => this.#draw());
    this.#isStale = true;
  }

  #draw() {
    const { clientWidth, clientHeight: height, scrollTop: scrolled } = this.#scroller;
    const view = Object.assign(this.#view, {
      width: Math.max(clientWidth, 2 * LABEL_WIDTH),
      height,
      scrolled,
    });
    // Setting its size also clears the canvas.
    Object.assign(this.#canvas, {
      width: view.width * devicePixelRatio,
      height: height * devicePixelRatio,
    });
    Object.assign(this.#canvas.style, { height: `${height}px`, marginBottom: `${-height}px` });
    const pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    paint(pen, view, this.#rows);
    byId("range").textContent = `${time(view.span)} from ${seconds(view.from)} s`;
    this.#isStale = false;
  }
}
