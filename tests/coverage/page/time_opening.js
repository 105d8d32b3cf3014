// node time_opening.js REPORT: prints the milliseconds until a report's summary is drawn.
import { pathToFileURL } from "node:url";
import { launchBrowser } from "./browser.js";

const browser = await launchBrowser();
const page = await browser.newPage();
const start = performance.now();
await page.goto(pathToFileURL(process.argv[2]).href);
await page.locator(".tile").first().waitFor();
await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
console.log(Math.round(performance.now() - start));
await browser.close();
