// The data that `write_report` puts in the page, and ways to show it.

/**
 * Start, duration, name, calls merged, ending, call's number and facts. Names and facts are positions in `texts`.
 * @typedef {[number, number, number, number, "" | "failed" | "open", number, number[]]} PackedSlice
 * @typedef {{name: string, lanes: PackedSlice[][]}} Track
 * @typedef {{name: string, command_line: string[], single_calls: number, merged_calls: number,
 *   texts: string[], threads: Track[], queues: Track[]}} Process
 * @typedef {{from_ns: number, to_ns: number, is_part: boolean, long_ns: number,
 *   firsts_of_a_kind: number, stretch_ns: number}} Survey
 * @typedef {{name: string, text: string, start_ns: number, tid: number, rank: number?,
 *   source: string?}} Site
 * @typedef {{kind: string, message: string, count: number, bytes?: number, log?: string,
 *   calls: (Site & {made_by?: Site, released_by?: Site})[]}} Finding
 * @typedef {{name: string, count: number, failures: number, timed: number, total_ns: number?,
 *   share: number?, mean_ns: number?, min_ns: number?, max_ns: number?, bytes: number?,
 *   bytes_per_second: number?}} TallyRow
 * @typedef {"calls" | "callbacks" | "kernels" | "transfers" | "other_commands" | "devices"} Table
 * @typedef {Record<Table, TallyRow[]> & {duration_ns: number, peak_memory_bytes: number,
 *   caveats: string[]}} Tally
 * @typedef {{findings: Finding[], advice: Finding[], caveats: string[]}} Check
 * @typedef {{started_ms: number?, warnings: string[], tally: Tally, check: Check, survey: Survey,
 *   processes: Process[]}} Page
 */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes, so markup in a trace stays text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(step: number, units: string[]) => (amount: number) => string} */
const scaled = (step, units) => (amount) => {
  let unit = 0;
  for (; amount >= step - 0.5 && unit + 1 < units.length; unit++) amount /= step;
  const decimals = unit === 0 ? 0 : Number(amount < 99.95) + Number(amount < 9.995);
  return `${amount.toFixed(decimals)} ${units[unit]}`;
};

export const time = scaled(1000, ["ns", "us", "ms", "s"]);
export const size = scaled(1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const rate = scaled(1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
export const number = new Intl.NumberFormat("en").format;

/** @type {(nanoseconds: number, decimals?: number) => string} */
export const seconds = (nanoseconds, decimals = 9) => (nanoseconds / 1e9).toFixed(decimals);

/** @type {<T>(items: T[], amount: (item: T) => number) => number} */
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
