// Draws a burst: a band for each shard, and in it a row for each caller that spent time there.
import { asTime, counted, element } from "./common.js";

/**
 * @typedef {{what: string, shard: number, from_ms: number, to_ms: number}} Span
 * @typedef {{source: string, shard: number, wait_ms: number, spans: Span[]}} Caller
 */

const svgNamespace = "http://www.w3.org/2000/svg";
const timeUnits = 1000;

/**
 * Whenever a caller was not in the origin, it was waiting where it had last been.
 * @param {Caller} caller
 */
function withWaits(caller) {
  /** @type {Span[]} */
  const spans = [];
  let last = { shard: caller.shard, to_ms: 0 };
  for (const span of caller.spans) {
    spans.push({ what: "wait", shard: last.shard, from_ms: last.to_ms, to_ms: span.from_ms }, span);
    last = span;
  }
  return [
    ...spans,
    { what: "wait", shard: last.shard, from_ms: last.to_ms, to_ms: caller.wait_ms },
  ];
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS(svgNamespace, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/** @param {Span[][]} rows @param {number} rowHeight @param {number} lengthMs */
function band(rows, rowHeight, lengthMs) {
  const height = Math.max(rows.length * rowHeight, 6);
  const viewBox = `0 0 ${timeUnits} ${height}`;
  const drawing = shape("svg", { class: "band", height, viewBox, preserveAspectRatio: "none" });
  const scale = timeUnits / lengthMs;
  rows.forEach((spans, row) => {
    // Work comes last and has a least width, so that even a brief piece of it shows.
    for (const span of spans.sort(
      (a, b) => Number(b.what === "wait") - Number(a.what === "wait"),
    )) {
      const width = Math.max((span.to_ms - span.from_ms) * scale, span.what === "wait" ? 0 : 3);
      const place = { x: span.from_ms * scale, y: row * rowHeight, width, height: rowHeight * 0.8 };
      const bar = drawing.appendChild(shape("rect", { class: span.what, ...place }));
      const tip = `${span.what}: ${asTime(span.from_ms)} to ${asTime(span.to_ms)}`;
      bar.appendChild(shape("title", {})).append(tip);
    }
  });
  return drawing;
}

/** @param {Caller[]} callers @param {number[]} byShard @param {number} lengthMs */
export function timeline(callers, byShard, lengthMs) {
  const lives = callers.map(withWaits);
  const rowHeight = Math.min(Math.max(130 / callers.length, 1.25), 8);
  const bands = byShard.flatMap((computations, shard) => {
    const rows = lives
      .map((spans) => spans.filter((span) => span.shard === shard))
      .filter((spans) => spans.length > 0);
    if (rows.length === 0 && byShard.length > 4) return [];
    const name = `shard ${shard}: ${counted(computations, "computation")}`;
    return [element("div", "band-name", name), band(rows, rowHeight, lengthMs)];
  });
  const ticks = ["0", asTime(lengthMs / 2), asTime(lengthMs)].map((at) => element("span", "", at));
  return element("div", "timeline", ...bands, element("div", "axis", ...ticks));
}
