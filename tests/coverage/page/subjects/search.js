// Searching, filtering and sorting a list.
import assert from "node:assert/strict";
import { check, column, facts, follow, openFunction, openTab, press, rows } from "../driver.js";
import { twinsReport } from "../reports.js";

const hex = (number) => `0x${number.toString(16)}`;

/** An instruction well inside the function that `search` finds: its `line`, and its offsets. */
async function instructionIn(page, search) {
    await openFunction(page, search);
    const line = page.locator(".block").nth(5).locator(".instruction").last();
    const offset = Number(await line.locator("span").first().textContent());
    const start = Number((await facts(page.locator("aside"))).Location.split("+")[1]);
    return { line: await line.textContent(), offset, inFunction: offset - start };
}

const markedLine = (page) => page.locator(".block.current:focus .marked").textContent();

export function searchTests() {
    check("searches and filters and sorts", async (page) => {
        await openTab(page, "Functions");
        await page.getByRole("searchbox").fill("CORNERS const");
        assert.equal((await column(page, 1)).length, 3);
        await page.getByRole("searchbox").fill("twice");
        await page.getByLabel("Reach").selectOption("Never reached");
        assert.match((await column(page, 1)).join("\n"), /^long sample::twice<long>.*$/);

        await openTab(page, "Inputs");
        await page.getByRole("button", { name: "Bytes" }).click();
        assert.deepEqual(await column(page, 5), ["5", "5", "4", "2", "2", "1"]);
        await page.getByRole("button", { name: "Bytes" }).click();
        assert.deepEqual(await column(page, 5), ["1", "2", "2", "4", "5", "5"]);
    });

    check("finds the block of an address in each of its forms", async (page) => {
        const { line, offset, inFunction } = await instructionIn(page, "treasure");
        const searches = [
            hex(offset),
            offset.toString(16),
            ` ${hex(offset).toUpperCase()} `,
            `<i>sample+${hex(offset)}`,
            `treasure+${hex(inFunction)}`,
            `sample::treasure+${hex(inFunction)}`,
            `sample::treasure(int)+${hex(inFunction)}`,
        ];
        for (const search of searches) {
            await openFunction(page, search);
            assert.equal(await markedLine(page), line, search);
        }
        await openTab(page, "Functions");
        for (const search of ["0xffffff", `other+${hex(offset)}`, "treasure+0x1000"]) {
            await page.getByRole("searchbox").fill(search);
            assert.equal(await page.locator(".found a, tbody").count(), 0, search);
        }
    });

    check("finds an address from any list and whatever the filters", async (page) => {
        const { line, offset } = await instructionIn(page, "treasure");
        await openTab(page, "Functions");
        await page.getByLabel("Reach").selectOption("Reached");
        for (const next of ["Blockers", "Inputs", "Summary"]) {
            await page.getByRole("searchbox").fill(hex(offset));
            await press(page, "Enter", "Enter");
            assert.equal(await markedLine(page), line);
            await openTab(page, next);
        }
    });

    check(
        "finds an address in each module whose name starts so",
        async (page) => {
            const { line, offset } = await instructionIn(page, "all_steps");
            for (const [position, name] of ["libtwin", "libtwin.so.1"].entries()) {
                await openTab(page, "Functions");
                await page.getByRole("searchbox").fill(`${name}+${hex(offset)}`);
                assert.equal(await rows(page).count(), 2);
                await follow(page.locator(".found a").nth(position));
                assert.equal(await markedLine(page), line);
            }
        },
        { report: twinsReport },
    );
}
