// The rows of the timeline, and the slices in them.

import { time } from "./common.js";

/** @import { Process } from "./common.js" */

/**
 * `reach` is the latest end among a slice and those before it, which makes a row searchable.
 * @typedef {{start: number, end: number, reach: number, name: string, merged: number,
 *   hasFailed: boolean, isOpen: boolean, number: number, facts: number[], row: Row, partner?: Slice}} Slice
 * @typedef {{index: number, label: string, track: string, kind: "process" | "thread" | "queue",
 *   process: Process, slices: Slice[]}} Row
 */

/** A heading for each process, and a row for each lane of its tracks. @param {Process[]} processes */
export function rowsOf(processes) {
  /** @type {Row[]} */
  const rows = [];
  for (const process of processes) {
    /** @type {(kind: Row["kind"], track: string, label: string) => Row} */
    const addRow = (kind, track, label) =>
      rows[rows.length] = { index: rows.length, label, track, kind, process, slices: [] };
    /** @type {Map<number, Slice>} */
    const calls = new Map();
    addRow("process", "", process.name);
    for (const kind of /** @type {const} */ (["thread", "queue"])) {
      for (const track of process[`${kind}s`]) {
        track.lanes.forEach((lane, depth) => {
          const row = addRow(kind, track.name, depth === 0 ? track.name : "");
          let reach = 0;
          lane.sort((a, b) => a[0] - b[0]);
          for (const [start, duration, nameId, merged, ending, number, facts] of lane) {
            const end = start + duration,
              name = process.texts[nameId],
              partner = calls.get(number);
            reach = Math.max(reach, end);
            const slice = {
              start,
              end,
              reach,
              name,
              merged,
              hasFailed: ending !== "",
              isOpen: ending === "open",
              number,
              facts,
              row,
              partner,
            };
            if (partner) partner.partner = slice;
            else if (number > 0) calls.set(number, slice);
            row.slices.push(slice);
          }
        });
      }
    }
  }
  return rows;
}

/** The slices of a row that may lie between two times. @type {(row: Row, from: number, to: number) => Slice[]} */
export function slicesBetween({ slices }, from, to) {
  /** @param {(slice: Slice) => boolean} isLate */
  const firstThat = (isLate) => {
    let [low, high] = [0, slices.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isLate(slices[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  return slices.slice(firstThat((it) => it.reach >= from), firstThat((it) => it.start > to));
}

/** @param {Slice} slice */
export function titleOf({ merged, name, row }) {
  if (merged <= 1) return name;
  return `${merged} ${row.kind === "queue" ? "commands" : "calls"}, mostly ${name}`;
}

/** @param {Slice} slice */
export function durationOf({ start, end, isOpen }) {
  return isOpen ? "without an end" : time(end - start);
}
