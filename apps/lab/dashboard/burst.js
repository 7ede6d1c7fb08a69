// Shows one burst's report.
import { asTime, element, headline } from "./common.js";
import { timeline } from "./timeline.js";

/**
 * @typedef {object} Report
 * @property {number} origin_computations
 * @property {number} coalesced_waiters
 * @property {number} cache_hits
 * @property {number} served_stale
 * @property {number} stampede_depth
 * @property {number} steals
 * @property {number} wall_ms
 * @property {number} p99_wait_ms
 * @property {number[]} by_shard
 * @property {import("./timeline.js").Caller[]} callers
 */

/** @param {Report} report */
function outcomes(report) {
  const groups = [
    { tone: "origin", did: "computed", count: report.origin_computations },
    { tone: "coalesced", did: "shared it", count: report.coalesced_waiters },
    { tone: "fresh", did: "found it fresh", count: report.cache_hits },
    { tone: "stale", did: "took it stale", count: report.served_stale },
  ].filter((group) => group.count > 0);
  const shares = groups.map(({ tone, count }) => {
    const share = element("div", tone);
    share.style.flexGrow = String(count);
    return share;
  });
  const keys = groups.map(({ tone, did, count }) =>
    element("span", `key ${tone}`, `${count} ${did}`),
  );
  return [element("div", "shares", ...shares), element("div", "outcomes", ...keys)];
}

/** @param {Report} report */
function figures(report) {
  const rows = Object.entries({
    "in all": asTime(report.wall_ms),
    "p99 wait": asTime(report.p99_wait_ms),
    "at once": String(report.stampede_depth),
    steals: String(report.steals),
  }).map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value)));
  return element("dl", "", ...rows);
}

/** @param {Report} report @param {number} lengthMs of the time axis */
export function burstView(report, lengthMs) {
  return [
    headline(report.origin_computations),
    ...outcomes(report),
    figures(report),
    timeline(report.callers, report.by_shard, lengthMs),
  ];
}
