// Runs each test on a page of its own, in the one browser, and reads what the page shows.
import assert from "node:assert/strict";
import { join } from "node:path";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { launchBrowser } from "./browser.js";
import { build, sampleReport } from "./reports.js";

let launched;

export async function closeBrowser() {
    await (await launched)?.close();
}

/** Waits until the view of the address is drawn. */
export function settled(page) {
    return page.locator("main:not([aria-busy]) > section").waitFor();
}

/**
 * Runs `steps(page)` on `report`, opened at the fragment `at`. Its pages must log nothing and load
 * nothing. Other options are Playwright's.
 */
export function check(name, steps, { report = sampleReport, at = "", ...options } = {}) {
    it(name, async () => {
        const { url } = report();
        launched ??= launchBrowser();
        const context = await (await launched).newContext({ offline: true, ...options });
        const problems = [];
        context.on("console", (message) => problems.push(message.text()));
        context.on("weberror", (error) => problems.push(error.error().stack));
        context.on(
            "request",
            (request) => request.url().startsWith(url) || problems.push(request.url()),
        );
        const page = await context.newPage();
        try {
            await page.goto(url + at);
            await settled(page);
            await steps(page);
        } finally {
            await page.screenshot({
                path: join(build, "screenshots", `${name.replace(/\W+/g, "-")}.png`),
            });
            await context.close();
            assert.deepEqual(problems, []);
        }
    });
}

/** Asserts that `read()` comes to give `expected`. */
export async function eventually(read, expected) {
    const deadline = Date.now() + 20_000;
    while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await sleep(20);
    assert.deepEqual(await read(), expected);
}

/** Puts `fragment` into the address bar. */
export async function visit(page, fragment) {
    await page.goto(page.url().split("#")[0] + fragment);
    await settled(page);
}

export async function follow(link) {
    await link.click();
    await settled(link.page());
}

export async function press(page, ...keys) {
    for (const key of keys) {
        await page.keyboard.press(key);
        await settled(page);
    }
}

export function openTab(page, name) {
    return follow(page.getByRole("navigation").getByRole("link", { name }));
}

export async function openFunction(page, search) {
    await openTab(page, "Functions");
    await page.getByRole("searchbox").fill(search);
    await follow(rows(page).getByRole("link").first());
}

export function rows(page) {
    return page.locator("tbody[data-item]");
}

export function column(page, position) {
    return rows(page).locator(`tr:first-child td:nth-child(${position})`).allInnerTexts();
}

/** The terms and descriptions within `locator`, as an object. */
export async function facts(locator) {
    const [terms, texts] = await Promise.all(
        ["dt", "dd"].map((tag) => locator.locator(tag).allInnerTexts()),
    );
    return Object.fromEntries(terms.map((term, index) => [term, texts[index]]));
}

/** The element with the focus: its `text`, the `item` that it is in, and whether it `isInSight`. */
export function focusOf(page) {
    return page.evaluate(() => {
        const focused = document.activeElement;
        const { left, top } = focused.getClientRects()[0];
        return {
            text:
                focused === document.body ? "nothing" : (focused.ariaLabel ?? focused.textContent),
            item: focused.closest("[data-item]")?.dataset.item,
            isInSight: focused.contains(document.elementFromPoint(left + 8, top + 8)),
        };
    });
}

/** All that the reader sees of a view, but for how far it is scrolled. */
export async function viewOf(page) {
    const seen = await page.evaluate(() => {
        const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
        return {
            address: location.hash,
            tab: all("nav [aria-current]", (each) => each.textContent),
            text: all("#notice, main", (each) => each.textContent),
            controls: all("input, select", (each) => each.value),
            sorting: all("[aria-sort]", (each) => `${each.textContent} ${each.ariaSort}`),
            selected: all(".current, .marked", (each) => each.textContent),
        };
    });
    return { ...seen, focus: await focusOf(page) };
}
