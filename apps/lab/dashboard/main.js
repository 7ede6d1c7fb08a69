// Ties the controls to the lab's routes, and keeps the page up to date.
import { burstView } from "./burst.js";
import { ask, counted, element, find, headline } from "./common.js";
import { showEntries } from "./entries.js";

const variants = [
  { id: "naive", name: "Naive", path: "cache-naive" },
  { id: "lock_only", name: "Lock only", path: "cache-lock-only" },
  { id: "singleflight", name: "Single-flight", path: "cache-singleflight" },
];
const pollMs = 100;
/** The browser may share the lab's cores, and should be done drawing before the next burst. */
const paintMs = 80;

const controls = /** @type {HTMLFormElement} */ (find("#controls"));
const sameScale = /** @type {HTMLInputElement} */ (find("#same-scale"));
/** @type {Map<string, import("./burst.js").Report>} */
const reports = new Map();
/** Part of every key. A new one makes them all cold. */
let generation = "";
/** @type {unknown} */
let pollFailure = null;

/** @param {string} name */
function input(name) {
  return /** @type {HTMLInputElement} */ (controls.elements.namedItem(name));
}

/** @param {number} ms */
function pause(ms) {
  return new Promise((resume) => setTimeout(resume, ms));
}

function newGeneration() {
  return Math.random().toString(36).slice(2, 6);
}

/** @param {string} prefix */
function queryFor(prefix) {
  const numbers = ["concurrency", "cost", "delay_ms"].map((name) => [name, input(name).value]);
  return { key: `${prefix}/${input("key").value}`, ...Object.fromEntries(numbers) };
}

/** @param {unknown} failure null for none */
function showProblem(failure) {
  find("#problem").hidden = failure === null;
  find("#problem").textContent = failure instanceof Error ? failure.message : "";
}

function showReports() {
  const longestMs = Math.max(...[...reports.values()].map((report) => report.wall_ms));
  for (const { id } of variants) {
    const report = reports.get(id);
    const view = report ? burstView(report, sameScale.checked ? longestMs : report.wall_ms) : [];
    find(`#${id} .report`).replaceChildren(...view);
  }
}

/** One after another, so that each has every core to itself. */
async function runBursts() {
  for (const { id } of variants) find(`#${id} .report`).ariaBusy = "true";
  for (const { id, path } of variants) {
    reports.set(id, await ask(path, { ...queryFor(`${id}/${generation}`), timeline: "on" }));
    find(`#${id} .report`).ariaBusy = "false";
    showReports();
    await pause(paintMs);
  }
}

async function askFleet() {
  const query = queryFor(`fleet/${newGeneration()}`);
  // Long enough for every process to have missed before the first has the value.
  query.delay_ms = String(Math.max(Number(query.delay_ms), 300));
  /** @type {{origin_computations: number, processes: {source: string, error?: string}[]}} */
  const fleet = await ask("fleet/item", query);
  const keys = fleet.processes.map(({ source, error }, index) => {
    const did = error ?? (source === "origin" ? "computed" : "shared it");
    return element("span", `key ${error ? "gone" : source}`, `process ${index + 1}: ${did}`);
  });
  const outcomes = element("div", "outcomes", ...keys);
  find("#fleet").replaceChildren(headline(fleet.origin_computations), outcomes);
}

async function reset() {
  await ask("reset-lab");
  generation = "";
  reports.clear();
  showReports();
  find("#fleet").replaceChildren();
}

async function showTotals() {
  const summary = await ask("diagnostics/summary");
  const rows = variants.map(({ id, name }) => {
    const total = summary.variants[id];
    const spared = total.coalesced_waiters + total.cache_hits + total.served_stale;
    const cells = [total.runs, total.origin_computations, spared].map(String);
    return element("tr", "", element("th", "", name), ...cells.map((n) => element("td", "", n)));
  });
  find("#totals").replaceChildren(...rows);
}

async function showSetUp() {
  const lab = await ask("health");
  const processes = counted(lab.processes, "process", "processes");
  const facts = [counted(lab.shards, "shard"), processes, `store: ${lab.store}`];
  find("#facts").replaceChildren(...facts.map((fact) => element("li", "", fact)));
  for (const name of ["concurrency", "cost"]) {
    input(name).max = lab[`max_${name}`];
    input(name).value = String(Math.min(input(name).valueAsNumber, lab[`max_${name}`]));
  }

  const reach =
    lab.store === "memory"
      ? "A lock in memory ends at its process, so each computes for itself."
      : "The processes share a store, and only the one that gets its lease computes.";
  const hint =
    lab.processes === 1
      ? " To see it, start with ./dev lab --processes 4."
      : lab.store === "memory" && " Add --store file:DIR to cure that.";
  find("#fleet-intro").textContent = reach + (hint || "");
  find("#ask-fleet").textContent = `Ask ${processes} for one cold key`;
  find("#ask-fleet").hidden = lab.processes === 1;
}

/** Runs one action at a time, and shows its failure. @param {() => Promise<void>} action */
async function perform(action) {
  const buttons = document.querySelectorAll("button");
  for (const button of buttons) button.disabled = true;
  showProblem(null);
  await action().then(showTotals).catch(showProblem);
  for (const button of buttons) button.disabled = button.id === "again" && generation === "";
  for (const { id } of variants) find(`#${id} .report`).ariaBusy = "false";
}

async function keepPolling() {
  for (;;) {
    try {
      if (!document.hidden) showEntries(await ask("cache/state"));
      if (pollFailure !== null) showProblem((pollFailure = null));
    } catch (failure) {
      showProblem((pollFailure = failure));
    }
    await pause(pollFailure ? 10 * pollMs : pollMs);
  }
}

controls.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter?.id !== "again") generation = newGeneration();
  perform(runBursts);
});
find("#reset").addEventListener("click", () => perform(reset));
find("#ask-fleet").addEventListener("click", () => perform(askFleet));
sameScale.addEventListener("change", showReports);
perform(showSetUp);
keepPolling();
