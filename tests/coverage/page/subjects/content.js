// The map, the functions and their source lines, and that names stay text.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { check, column, facts, follow, openFunction, openTab, rows } from "../driver.js";
import { hostileInput, hostileProgram, hostileSymbol } from "../reports.js";

/** `sample.cpp:LINE`, for the first line of the sample that has `text`. */
function sourceLine(text) {
    const source = readFileSync(new URL("../../programs/sample.cpp", import.meta.url), "utf8");
    return `sample.cpp:${source.split("\n").findIndex((line) => line.includes(text)) + 1}`;
}

export function contentTests() {
    check("leads from the map to a function", async (page) => {
        await page.getByText("Totals are an estimate").waitFor();
        await follow(page.locator('.tile[title^="sample::treasure"]'));
        await page.getByRole("heading", { name: "sample::treasure(int)" }).waitFor();
        assert.equal(await page.locator(".block:not(.missed)").count(), 0);
    });

    check("shows the source lines of a function and its blocks and blockers", async (page) => {
        await openFunction(page, sourceLine("void obey("));
        assert.equal(await page.locator("h1").innerText(), "sample::obey(char)");
        assert.ok(
            (await facts(page.locator("aside"))).Source.endsWith(`/${sourceLine("void obey(")}`),
        );
        const exit = page.locator(".block.missed", { hasText: /call.*exit/ });
        assert.equal(await exit.locator(".source").textContent(), sourceLine("std::exit"));

        await openTab(page, "Blockers");
        await page.getByRole("searchbox").fill(sourceLine("magic == "));
        await page.getByRole("button", { name: "Details" }).click();
        assert.ok((await facts(rows(page))).Source.endsWith(`/${sourceLine("magic == ")}`));
    });

    check("keeps hostile names as text", async (page) => {
        await follow(page.getByRole("link", { name: hostileProgram, exact: true }));
        await page.getByRole("searchbox").fill("onerror");
        await follow(page.getByRole("link", { name: hostileSymbol }));
        await page.getByRole("heading", { name: hostileSymbol }).waitFor();
        assert.equal(await page.locator("img, i, b").count(), 0);

        await openTab(page, "Blockers");
        await page.getByRole("button", { name: "Details" }).first().click();
        assert.equal(await page.locator("img, i, b").count(), 0);
        await follow(page.getByRole("link", { name: "<b id=bold>" }).first());
        await page.reload();
        await page.getByText("1 of 6 inputs").waitFor();
        assert.deepEqual(await column(page, 1), [`in/${hostileInput.replace("\n", "\\x0a")}`]);
        assert.equal(await page.locator("img, i, b").count(), 0);
    });
}
