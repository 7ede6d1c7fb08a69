// What every part of the page needs: making elements, and asking the lab.

/**
 * Strings become text, never markup, which is what keeps a key out of the page's structure.
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/** @param {string} selector */
export function find(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {number} count @param {string} noun @param {string} [plural] */
export function counted(count, noun, plural = `${noun}s`) {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** @param {number} ms */
export function asTime(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 0.9995 ? `${Math.round(ms * 1000)} µs` : `${Number(ms.toPrecision(3))} ms`;
}

/** @param {number} computations */
export function headline(computations) {
  const noun = computations === 1 ? " computation" : " computations";
  const tone = computations > 1 ? "origin" : "coalesced";
  return element("p", `headline ${tone}`, element("strong", "", String(computations)), noun);
}

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>}
 */
export async function ask(path, query = {}) {
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`).catch(() => {
    throw new Error("The lab does not answer. Is it still running?");
  });
  const body = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(body.error ?? `${path} gave ${reply.status}`);
  return body;
}
