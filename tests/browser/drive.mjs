// Opens a report in headless Chromium, uses it as a reader would, and prints what it saw as JSON.
//
//   node drive.mjs READERS CHROMIUM PAGE.html QUERY [SCREENSHOT-PREFIX]
//
// READERS is the folder that scripts/install-readers made. QUERY is typed into the search box.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [readers, executablePath, file, query, screenshots] = process.argv.slice(2);
const { chromium } = createRequire(`${readers}/`)("playwright-core");

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
try {
  const page = await browser.newPage({ viewport: { width: 1040, height: 900 }, offline: true });
  page.setDefaultTimeout(120_000);
  const seen = { errors: [], requests: 0 };
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
  page.on("request", () => seen.requests++);

  await page.goto(pathToFileURL(file).href);
  if (await page.locator("#functions").count()) await explore(page, seen);
  seen.charts = await page.locator("figure svg").count();
  seen.escaped = await page.evaluate(() => "escaped" in window);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    seen[colorScheme] = await page.evaluate(() => ({
      page: getComputedStyle(document.body).backgroundColor,
      chartText: [...document.querySelectorAll("figure text")].map((text) => getComputedStyle(text).fill)[0],
    }));
    if (screenshots) await page.screenshot({ path: `${screenshots}-${colorScheme}.png`, fullPage: true });
  }
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
}

async function explore(page, seen) {
  seen.openSeconds = Number(await page.locator("body[data-ready]").getAttribute("data-ready")) / 1000;
  const names = () => page.locator(".function td:first-child").allTextContents();
  seen.matches = await page.locator("#matches").textContent();
  seen.firstRows = await names();

  await page.getByRole("button", { name: "bytes" }).click();
  seen.bytesDescending = await page.locator(".function td:nth-last-child(2)").allTextContents();

  if (await page.locator("#flame").isVisible()) {
    const frames = () => page.locator("#frames div").evaluateAll((all) => all.map((frame) => frame.style.cssText).join());
    const whole = await frames();
    await page.locator("#frames div").nth(1).dispatchEvent("click");
    seen.zoomed = (await frames()) !== whole;
    await page.locator("#unzoom").click();
    seen.weights = await page.locator("#weight option").allTextContents();
    await page.locator("#weight").selectOption({ index: seen.weights.length - 1 });
    seen.reweighted = (await frames()) !== whole;
  }

  await page.locator("#search").fill(query);
  seen.found = await names();
  await page.locator(".function").first().click();
  seen.detail = await page.locator(".detail").innerText();
}
