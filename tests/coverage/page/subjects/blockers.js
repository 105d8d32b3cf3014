// What a blocker compares, whether an input could turn it, and what would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { check, column, facts, follow, openTab, rows } from "../driver.js";

const kinds = [
    "An input could turn it",
    "Not seen to depend on the input",
    "Needs another option or setting",
];

/** Shows the details of the blocker in the function `name`, and gives its row. */
async function openBlocker(page, name) {
    const row = rows(page)
        .filter({ hasText: `in sample::${name}(` })
        .first();
    await row.getByRole("button", { name: "Details" }).click();
    return row;
}

export function blockerTests() {
    const inList = { at: "#blockers" };

    check(
        "follows a blocker to the code behind it",
        async (page) => {
            await follow(rows(page).getByRole("link").first());
            const block = page.locator(".block.current");
            assert.match(
                await block.innerText(),
                /'LOCK'[\s\S]*Blocker 1[\s\S]*taken →[\s\S]*not taken →/,
            );
            await follow(block.locator(".ways .warning"));
            await page.locator(".block.current.missed").waitFor();
            await page.goBack();
            await page.locator(".block.current .blocker dl").waitFor();
        },
        inList,
    );

    check("ranks the blockers that an input could turn apart", async (page) => {
        const headings = page.locator(".group");
        assert.equal(await headings.first().textContent(), kinds[0]);
        await openTab(page, "Blockers");
        const shown = await headings.allTextContents();
        assert.ok(shown.length > 1);
        assert.deepEqual(
            shown,
            kinds.filter((kind) => shown.includes(kind)),
        );

        const [ranks, filtered] = [await column(page, 1), []];
        for (const kind of shown) {
            await openTab(page, "Summary");
            await follow(page.getByRole("link", { name: kind }));
            assert.equal(
                await page.getByLabel("Depends on").locator(":checked").textContent(),
                kind,
            );
            assert.deepEqual(await headings.allTextContents(), [kind]);
            filtered.push(...(await column(page, 1)));
        }
        assert.deepEqual(filtered, ranks);

        await page.getByRole("button", { name: "Hits" }).click();
        assert.equal(await headings.count(), 0);
        assert.ok((await rows(page).first().innerText()).includes(shown.at(-1)));
    });

    check(
        "shows a compare with its values and bytes in the list and at its block",
        async (page) => {
            const row = await openBlocker(page, "check_magic");
            assert.match(await row.locator("td.code").innerText(), /cmp .*0x4b434f4c/);
            const shown = await facts(row);
            assert.match(shown.Compare, /^cmp .*0x4b434f4c/);
            assert.match(shown["Values seen"], /0x65646261/);
            assert.match(shown["Input offset"], /^(byte 0|bytes 0 to [1-3]) of /);
            assert.match(shown.Dictionary, /"LOCK"/);
            await row.getByRole("button", { name: "Copy the option" }).click();
            await row.getByText("Copied").waitFor();
            assert.match(
                await page.evaluate(() => navigator.clipboard.readText()),
                /^--focus '<i>sample\+0x[\da-f]+'$/,
            );

            await follow(row.getByRole("link").first());
            assert.deepEqual(await facts(page.locator(".block.current")), shown);
        },
        { ...inList, permissions: ["clipboard-read", "clipboard-write"] },
    );

    check(
        "shows the missing cases of a switch",
        async (page) => {
            const row = await openBlocker(page, "obey");
            const missing = row.locator(".cases > div", { hasText: "'j'" });
            await follow(missing.getByRole("link"));
            assert.match(await page.locator(".block.current.missed").innerText(), /exit/);
        },
        inList,
    );

    check(
        "offers each wanted value once as a dictionary",
        async (page) => {
            await page.getByText("cov --format dictionary").waitFor();
            const link = page.getByRole("link", { name: "Download a dictionary" });
            const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
            const lines = readFileSync(await download.path(), "utf8").split("\n");
            assert.equal(lines.pop(), "");
            assert.ok(lines.includes('"LOCK"'));
            assert.deepEqual(lines, [...new Set(lines)]);
        },
        inList,
    );
}
