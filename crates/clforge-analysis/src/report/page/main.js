// Builds the page from its data.

import { byId } from "./common.js";
import { showAggregation, showFindings, showSummary, showTallies } from "./sections.js";
import { Timeline } from "./timeline.js";

/** @type {import("./common.js").Page} */
const page = JSON.parse(byId("data").textContent ?? "");
const timeline = new Timeline(page);
showSummary(page);
showFindings(page.check, (site) => timeline.showSite(site));
showAggregation(page);
showTallies(page.tally);
