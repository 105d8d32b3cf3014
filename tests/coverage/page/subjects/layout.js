// Narrow windows and themes.
import assert from "node:assert/strict";
import { check, follow, openTab, rows } from "../driver.js";
import { sampleReport, twinsReport } from "../reports.js";

/** The texts, outside of the map, that are clipped, overflow their box, or need scrolling sideways. */
function cutTexts(page) {
    return page.evaluate(() => {
        const boxes = [document.documentElement, ...document.querySelectorAll("main *")];
        return boxes
            .filter(
                (each) => !each.closest("select") && !each.matches(":has(> .map), .map, .map *"),
            )
            .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 0)
            .map((each) => each.textContent.slice(0, 80));
    });
}

async function assertNamesCanBeRead(page) {
    for (const tab of ["Summary", "Functions", "Inputs", "Blockers"]) {
        await openTab(page, tab);
        if (tab === "Blockers") await page.getByRole("button", { name: "Details" }).first().click();
        assert.deepEqual(await cutTexts(page), [], tab);
        const { width } = await page.locator("td.name").first().boundingBox();
        assert.ok(width >= 190, `${tab}: names have ${width} px`);
    }
    await follow(rows(page).last().getByRole("link").first());
    assert.deepEqual(await cutTexts(page), []);
}

export function layoutTests() {
    const viewport = { width: 800, height: 900 };
    check("cuts off no name at 800 px", assertNamesCanBeRead, { report: sampleReport, viewport });
    check("cuts off no long C++ name at 800 px", assertNamesCanBeRead, {
        report: twinsReport,
        viewport,
    });

    check(
        "fits a narrow window",
        async (page) => {
            await page.locator(".tile").first().waitFor();
            assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
        },
        { viewport: { width: 400, height: 900 } },
    );

    check(
        "follows the system into the dark",
        async (page) => {
            const background = () =>
                page.evaluate(() => getComputedStyle(document.body).backgroundColor);
            const dark = await background();
            await page.getByRole("button", { name: "Light theme" }).click();
            assert.notEqual(await background(), dark);
            await page.getByRole("button", { name: "Dark theme" }).click();
            assert.equal(await background(), dark);
        },
        { colorScheme: "dark" },
    );
}
