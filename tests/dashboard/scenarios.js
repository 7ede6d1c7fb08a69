// Drives the dashboard in Chromium: node scenarios.js NAME URL [SCREENSHOT]
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const variants = ["naive", "lock_only", "singleflight"];

async function press(page, name) {
  await page.getByRole("button", { name }).click();
  await page.locator("#reset:enabled").waitFor();
}

function headlines(page) {
  return page.locator("#variants .headline strong").allTextContents();
}

const scenarios = {
  async stampede(page) {
    await page.getByLabel("Callers").fill("24");
    await press(page, "Stampede");
    assert.deepEqual(await headlines(page), ["24", "24", "1"]);
    for (const variant of variants) {
      assert.equal(await page.locator(`#${variant} svg.band`).count(), 2);
      assert.ok((await page.locator(`#${variant} rect.wait`).count()) >= 24);
    }
    assert.ok((await page.locator("#naive rect.compute").count()) >= 24);
    await page.getByText("23 shared it").waitFor();

    await press(page, "Ask again");
    assert.deepEqual(await headlines(page), ["0", "0", "0"]);
    assert.match(await page.locator("#totals").innerText(), /Single-flight\s+2\s+1\s+47/);
    await press(page, "Reset");
    assert.deepEqual(await headlines(page), []);
    await page.getByText("The cache is empty").waitFor();
  },

  async ageing(page) {
    await press(page, "Stampede");
    const entry = (condition) => page.locator(`#entries > .${condition}`, { hasText: "singlefl" });
    await entry("fresh").waitFor();
    await entry("stale").waitFor();
    await entry("stale").waitFor({ state: "detached" });
  },

  async markup(page) {
    const key = `<img src=x onerror=alert(1)>"'&`;
    await page.getByLabel("Key").fill(key);
    await press(page, "Stampede");
    await page.locator("#entries .name", { hasText: key }).first().waitFor();
    assert.equal(await page.locator("img").count(), 0);
  },

  async phone(page) {
    await page.setViewportSize({ width: 360, height: 740 });
    await page.getByLabel("Key").fill("W".repeat(40));
    await page.getByLabel("Callers").fill("128");
    await press(page, "Stampede");
    await page.locator("#entries li").first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  },

  async fleet(page) {
    await press(page, "Ask 2 processes");
    console.log(await page.locator("#fleet .headline").innerText());
  },

  async outage(page) {
    await page.context().setOffline(true);
    await page.getByRole("alert").getByText("does not answer").waitFor();
    await page.context().setOffline(false);
    await page.getByRole("alert").waitFor({ state: "hidden" });
  },

  /** Only for the picture in the manual. */
  async portrait(page) {
    await press(page, "processes for one cold key");
    await press(page, "Stampede");
    await page.locator("#entries > .stale").first().waitFor();
    await press(page, "Stampede");
    await page.waitForTimeout(400);
  },
};

const [name, url, screenshot] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
try {
  const page = await browser.newPage({ viewport: { width: 1240, height: 800 } });
  const faults = [];
  page.on("pageerror", (fault) => faults.push(fault.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("request", (sent) => sent.url().startsWith(url) || faults.push(`asked ${sent.url()}`));
  await page.goto(url);
  await page.getByText("store:").waitFor();
  await scenarios[name](page);
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
