// With no mouse, the focus stays where the reader was.
import assert from "node:assert/strict";
import { check, eventually, focusOf, press, rows } from "../driver.js";
import { twinsReport } from "../reports.js";

async function assertFocus(page, pattern) {
    const { text, isInSight } = await focusOf(page);
    assert.match(text, pattern);
    assert.ok(isInSight, `${text} is out of sight`);
}

/** Presses Tab until the focus is on what `pattern` matches. */
async function tabTo(page, pattern) {
    for (let count = 0; count < 30 && !pattern.test((await focusOf(page)).text); ++count)
        await page.keyboard.press("Tab");
    await assertFocus(page, pattern);
}

/** Follows the link that has the focus, and comes back to it. */
async function assertComesBack(page) {
    const before = await focusOf(page);
    await press(page, "Enter");
    assert.notDeepEqual(await focusOf(page), before);
    await assertFocus(page, /^(?!nothing)/);
    await page.goBack();
    await eventually(() => focusOf(page), before);
}

export function keyboardTests() {
    check("works by keyboard alone", async (page) => {
        await press(page, "/");
        await page.keyboard.type("obey");
        await press(page, "Enter", "Enter");
        await page.getByRole("heading", { name: "sample::obey(char)" }).waitFor();
        await press(page, "j", "Tab");
        await assertFocus(page, /^Details$/);
        await press(page, "Enter");
        await assertFocus(page, /^Details$/);
        await page.getByText("Missing cases").waitFor();
        await tabTo(page, /^jump → /);
        await assertComesBack(page);
        await press(page, "4");
        await assertFocus(page, /^Inputs/);
    });

    check(
        "keeps the focus through a filter and a sort and more rows",
        async (page) => {
            await tabTo(page, /^Reach$/);
            await press(page, "ArrowDown");
            assert.equal(await page.getByLabel("Reach").inputValue(), "reached");
            await assertFocus(page, /^Reach$/);
            await tabTo(page, /^Calls$/);
            await press(page, "Enter", "Enter");
            assert.equal(await page.locator('[aria-sort="ascending"]').innerText(), "Calls");
            await assertFocus(page, /^Calls$/);

            await rows(page).last().getByRole("link").focus();
            for (const count of [100, 200]) {
                await press(page, "Tab");
                await assertFocus(page, /^Show more$/);
                await press(page, "Enter");
                assert.equal(await rows(page).nth(count).locator(":focus").count(), 1);
                await rows(page).last().getByRole("link").focus();
            }
        },
        { report: twinsReport, at: "#functions" },
    );

    check(
        "comes back to the row of each view",
        async (page) => {
            const left = new Map();
            for (const key of ["2", "3", "1"]) {
                await press(page, key, ...Array(key === "1" ? 2 : 12).fill("j"));
                left.set(key, await focusOf(page));
                assert.ok(left.get(key).item);
            }
            for (const [key, focus] of left) {
                await press(page, key);
                assert.deepEqual(await focusOf(page), focus);
            }
            await press(page, "k");
            assert.equal(await rows(page).first().locator(":focus").count(), 1);
        },
        { report: twinsReport },
    );

    check("comes back to each kind of link", async (page) => {
        for (const link of [
            /^1 crashed$/,
            /^<i>sample \d/,
            /^all \d+ blockers$/,
            /^<i>sample\+0x/,
        ]) {
            await tabTo(page, link);
            await assertComesBack(page);
        }
        await press(page, "3", "j", "Tab", "Tab");
        await assertComesBack(page);
    });
}
