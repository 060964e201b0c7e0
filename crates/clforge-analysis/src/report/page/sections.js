// The parts of the page that are text: the summary, the findings and the tallies.

import { byId, element, number, rate, seconds, size, sum, time } from "./common.js";

/** @import { Check, Finding, Page, Site, Table, Tally, TallyRow } from "./common.js" */

/** @type {(text: string) => HTMLElement} */
const remark = (text) => element("p", { className: "quiet" }, text);

/** @param {Page} page */
export function showSummary({ processes, started_ms, tally, check, warnings }) {
  const [program = "An empty trace", ...words] = processes[0]?.command_line ?? [];
  const name = program.split("/").at(-1) ?? "";
  document.title = `${name} – clforge report`;
  const isTimed = tally.devices.some((row) => row.timed > 0);
  /** @param {TallyRow[]} rows */
  const total = (rows) => time(sum(rows, (row) => row.total_ns ?? 0));
  const figures = [
    ["Duration", time(tally.duration_ns)],
    ["Processes", number(processes.length)],
    ["Calls", number(sum(tally.calls, (row) => row.count))],
    ["Failed calls", number(sum(tally.calls, (row) => row.failures))],
    ["Time in calls", total(tally.calls)],
    ["Time on devices", isTimed ? total(tally.devices) : "not recorded"],
    ["Peak device memory", size(tally.peak_memory_bytes)],
    ["Findings", number(check.findings.length)],
  ];
  const started = started_ms === null ? "" : `, started ${new Date(started_ms).toUTCString()}`;
  byId("summary").append(
    element("h1", {}, name),
    remark([program, ...words].join(" ").slice(0, 1000) + started),
    element(
      "dl",
      {},
      ...figures.map(([label, value]) =>
        element("div", {}, element("dt", {}, label), element("dd", {}, value))
      ),
    ),
    ...tally.caveats.map(remark),
    ...warnings.slice(0, 100).map((warning) => element("p", { className: "bad" }, warning)),
  );
}

/** @param {Page} page */
export function showAggregation({ processes, survey, tally }) {
  const [single, merged] = [
    sum(processes, (it) => it.single_calls),
    sum(processes, (it) => it.merged_calls),
  ];
  const sentences = [
    survey.is_part &&
    `The timeline is of the part from ${seconds(survey.from_ns)} s to ${seconds(survey.to_ns)} s.`,
    merged === 0
      ? single > 1 && `All ${number(single)} calls and callbacks are shown singly.`
      : `${number(single)} calls and callbacks are shown singly: those that took ${
        time(survey.long_ns)
      } or more on the host or the device, ` +
        `and up to ${survey.firsts_of_a_kind} early ones of each command, kernel and error. ` +
        `The other ${number(merged)} are merged into pale stretches of up to ${
          time(survey.stretch_ns)
        }, without their arguments. ` +
        "A report of a shorter part, with --from and --to, merges fewer. The findings and the tallies count every call.",
    tally.devices.length > 0 && tally.devices.every((row) => row.timed === 0) &&
    "The trace has no device times. A track for each queue takes clforge record --device-timing, and a driver that gives times.",
  ];
  byId("aggregation").textContent = sentences.filter(Boolean).join(" ");
}

/** @type {(check: Check, showSite: (site: Site) => void) => void} */
export function showFindings({ findings, advice, caveats }, showSite) {
  /** @type {(lead: string, site?: Site) => HTMLElement[]} */
  const call = (lead, site) => {
    if (!site) return [];
    const text = `${seconds(site.start_ns, 6)} s${site.rank === null ? "" : `, rank ${site.rank}`}`;
    const button = element("button", { type: "button", onclick: () => showSite(site) }, text);
    return [
      element("pre", {}, button, ` ${lead}${site.text}`, site.source ? `\nat ${site.source}` : ""),
    ];
  };
  /** @type {(finding: Finding, className: string) => HTMLElement} */
  const item = ({ kind, message, count, bytes, log, calls }, className) => {
    const amounts = [count > 1 && `${number(count)} times`, bytes && size(bytes)].filter(Boolean)
      .join(", ");
    return element(
      "details",
      {},
      element(
        "summary",
        {},
        element("b", { className }, kind.replaceAll("_", " ")),
        message,
        amounts && ` (${amounts})`,
        element("span", { className: "quiet" }, calls[0]?.source ? ` at ${calls[0].source}` : ""),
      ),
      ...calls.flatMap((
        it,
      ) => [
        ...call("", it),
        ...call("made by ", it.made_by),
        ...call("released by ", it.released_by),
      ]),
      log ? element("pre", { className: "log" }, log) : "",
    );
  };
  const section = byId("findings");
  section.append(findings.length === 0 ? element("p", {}, "No findings.") : "");
  findings.forEach((finding) => section.append(item(finding, "bad")));
  advice.forEach((finding) =>
    section.append(item({ ...finding, kind: `advice: ${finding.kind}` }, "quiet"))
  );
  caveats.forEach((caveat) => section.append(remark(caveat)));
}

/** @type {[Table, string][]} */
const TABLES = [
  ["kernels", "Kernel"],
  ["transfers", "Transfer"],
  ["other_commands", "Other command"],
  ["devices", "Device"],
  ["calls", "Host call"],
  ["callbacks", "Callback"],
];

/** @type {[string, (row: TallyRow) => number?, (value: number) => string][]} */
const COLUMNS = [
  ["Bytes", (row) => row.bytes, size],
  ["Bandwidth", (row) => row.bytes_per_second, rate],
  ["Failures", (row) => row.failures || null, number],
  ["Count", (row) => row.count, number],
  ["Total", (row) => row.total_ns, time],
  ["Share", (row) => row.share, (share) => `${(100 * share).toFixed(1)}%`],
  ["Mean", (row) => row.mean_ns, time],
  ["Min", (row) => row.min_ns, time],
  ["Max", (row) => row.max_ns, time],
];

/** @param {Tally} tally */
export function showTallies(tally) {
  for (const [id, heading] of TABLES) {
    if (tally[id].length > 0) byId("tallies").append(sortableTable(id, heading, tally[id]));
  }
}

/** @type {(id: string, heading: string, rows: TallyRow[]) => HTMLElement} */
function sortableTable(id, heading, rows) {
  const columns = COLUMNS.filter(([, value]) => rows.some((row) => typeof value(row) === "number"));
  const [head, body] = [element("tr", {}), element("tbody", {})];
  const lines = rows.map((row) => {
    const cells = columns.map(([, value, format]) => {
      const amount = value(row);
      return element("td", {}, typeof amount === "number" ? format(amount) : "");
    });
    return { row, line: element("tr", {}, element("th", { scope: "row" }, row.name), ...cells) };
  });
  const fill = () => lines.forEach(({ line }) => body.append(line));
  /** @type {(title: string, first: string, compare: (a: TallyRow, b: TallyRow) => number) => void} */
  const addColumn = (title, first, compare) => {
    const onclick = () => {
      const other = first === "ascending" ? "descending" : "ascending";
      const order = cell.ariaSort === first ? other : first;
      for (const each of head.children) each.ariaSort = each === cell ? order : null;
      lines.sort((a, b) => compare(a.row, b.row) * (order === "ascending" ? 1 : -1));
      fill();
    };
    const ariaSort = title === "Total" ? first : null;
    const cell = element("th", { ariaSort }, element("button", { type: "button", onclick }, title));
    head.append(cell);
  };
  addColumn(heading, "ascending", (a, b) => a.name.localeCompare(b.name));
  for (const [title, value] of columns) {
    addColumn(title, "descending", (a, b) => (value(a) ?? -1) - (value(b) ?? -1));
  }
  fill();
  return element("table", { id }, element("thead", {}, head), body);
}
