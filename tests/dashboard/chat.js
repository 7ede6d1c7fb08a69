// Drives the chat example in Chromium, with two pages in one room: node chat.js URL
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const markup = `<img src=x onerror=alert(1)>"'& grüß \u{1f30d}`;
const faults = [];

async function enter(browser, room) {
  const page = await browser.newPage();
  page.on("pageerror", (fault) => faults.push(fault.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  await page.goto(`${process.argv[2]}?room=${encodeURIComponent(room)}`);
  await page.getByText("Connected").waitFor();
  return page;
}

async function say(page, line) {
  await page.getByLabel("Message").fill(line);
  await page.getByRole("button", { name: "Send" }).click();
}

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
try {
  const room = "<img src=y>";
  const pages = [await enter(browser, room), await enter(browser, room)];
  const lines = ["hello", markup];
  for (const [turn, line] of lines.entries()) {
    await say(pages[turn], line);
    for (const page of pages) await page.locator("li").nth(turn).waitFor();
  }
  for (const page of pages) {
    assert.deepEqual(await page.locator("li").allTextContents(), lines);
    assert.equal(await page.locator("h1").textContent(), room);
    assert.equal(await page.locator("img").count(), 0);
  }

  console.error("ready for the server to stop");
  for (const page of pages) await page.getByText("Closed with 1001").waitFor();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
