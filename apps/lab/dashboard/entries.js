// Shows the cache's entries as they age.
import { element, find } from "./common.js";

/** @typedef {{age_ms: number, soft_ttl_ms: number, hard_ttl_ms: number}} Entry */
/** @typedef {{entries: Record<string, Entry>, inflight_keys: string[]}} CacheState */

const mostShown = 6;

/** @param {number} ms */
function inSeconds(ms) {
  return `${(ms / 1000).toFixed(1)} s`;
}

/** @param {Entry} entry */
function condition({ age_ms, soft_ttl_ms, hard_ttl_ms }) {
  if (age_ms < soft_ttl_ms) return ["fresh", `fresh for ${inSeconds(soft_ttl_ms - age_ms)}`];
  if (age_ms < hard_ttl_ms) return ["stale", `stale for ${inSeconds(hard_ttl_ms - age_ms)} more`];
  return ["gone", "gone"];
}

/** The bars share a scale, so that the jitter shows. @param {Entry} entry @param {number} longestMs */
function life({ age_ms, soft_ttl_ms, hard_ttl_ms }, longestMs) {
  const share = (/** @type {number} */ ms) => `${(100 * ms) / longestMs}%`;
  const [fresh, stale, now] = [element("div", "fresh"), element("div", "stale"), element("i", "")];
  fresh.style.width = share(soft_ttl_ms);
  stale.style.width = share(hard_ttl_ms - soft_ttl_ms);
  now.style.left = share(Math.min(age_ms, hard_ttl_ms));
  return element("div", "life", fresh, stale, now);
}

/** @param {CacheState} state */
export function showEntries(state) {
  const all = Object.entries(state.entries).sort(([, a], [, b]) => a.age_ms - b.age_ms);
  const shown = all.slice(0, mostShown);
  const longestMs = Math.max(...shown.map(([, entry]) => entry.hard_ttl_ms));
  const rows = shown.map(([key, entry]) => {
    const [tone, words] = condition(entry);
    const labels = [element("span", "name", key), element("span", "condition", words)];
    return element("li", tone, ...labels, life(entry, longestMs));
  });
  find("#entries").replaceChildren(...rows);

  const notes = [];
  if (all.length === 0) notes.push("The cache is empty.");
  if (all.length > mostShown) notes.push(`And ${all.length - mostShown} older.`);
  if (state.inflight_keys.length > 0) notes.push(`Loading: ${state.inflight_keys.length}.`);
  find("#entries-note").textContent = notes.join(" ");
}
