// The address holds the whole view: for the history, and for a copy in a new tab.
import assert from "node:assert/strict";
import {
    check,
    column,
    eventually,
    focusOf,
    follow,
    openFunction,
    openTab,
    press,
    rows,
    settled,
    viewOf,
    visit,
} from "../driver.js";
import { twinsReport } from "../reports.js";

const twins = { report: twinsReport };

/** Picks the module that was loaded from the folder `name`. */
async function chooseTwin(page, name) {
    const label = await page.locator("option", { hasText: `/${name}/libtwin` }).textContent();
    await page.getByLabel("Module").selectOption({ label });
}

async function assertCopyIsTheSame(page) {
    const view = await viewOf(page);
    const copy = await page.context().newPage();
    await copy.goto(page.url().split("#")[0] + view.address);
    await settled(copy);
    assert.deepEqual(await viewOf(copy), view);
    await copy.close();
}

function historyTests() {
    check(
        "goes back to the call site and then to the search and filters",
        async (page) => {
            await openTab(page, "Functions");
            await page.getByRole("searchbox").fill("all_steps");
            await chooseTwin(page, "two");
            await page.getByLabel("Reach").selectOption("Reached");
            await page.getByRole("button", { name: "Calls" }).click();
            await rows(page).getByRole("link").focus();
            const list = await viewOf(page);
            await follow(rows(page).getByRole("link"));

            const call = page.locator(".ways a").nth(90);
            await call.focus();
            await eventually(async () => (await focusOf(page)).isInSight, true);
            const [site, { y }] = [await viewOf(page), await call.boundingBox()];
            await press(page, "Enter");
            assert.match(await page.locator("h1").innerText(), /step<90>/);
            const callee = await viewOf(page);

            await page.goBack();
            await eventually(() => viewOf(page), site);
            assert.match(site.selected[1], /call/);
            assert.ok(Math.abs((await call.boundingBox()).y - y) < 2);
            await page.goBack();
            await eventually(() => viewOf(page), list);
            await page.goForward();
            await eventually(() => viewOf(page), site);
            await page.goForward();
            await eventually(() => viewOf(page), callee);
        },
        twins,
    );

    check(
        "goes back to a row that only more rows show",
        async (page) => {
            await page.getByRole("button", { name: "Show more" }).click();
            await rows(page).nth(150).getByRole("link").focus();
            const list = await viewOf(page);
            await press(page, "Enter", "2");
            await page.getByRole("searchbox").fill("main");
            await page.goBack();
            await page.goBack();
            await eventually(() => viewOf(page), list);
            assert.equal(await rows(page).count(), 200);
        },
        { ...twins, at: "#functions" },
    );

    check(
        "adds no history for typing and stays within what browsers allow",
        async (page) => {
            const entries = await page.evaluate(() => {
                const replace = history.replaceState.bind(history);
                window.writes = [];
                history.replaceState = (...words) => {
                    window.writes.push(performance.now());
                    replace(...words);
                };
                return history.length;
            });
            const search = "sample ".repeat(15);
            await page.getByRole("searchbox").pressSequentially(search);
            const address = `#functions?search=${encodeURIComponent(search)}&focus=search`;
            await eventually(() => page.evaluate(() => location.hash), address);
            assert.equal(await page.evaluate(() => history.length), entries);
            const writes = await page.evaluate(() => window.writes);
            assert.ok(writes.length < 100 || writes[99] - writes[0] > 10_000);
        },
        { at: "#functions" },
    );

    check("leaves no old filter on", async (page) => {
        const status = page.getByRole("status");
        await follow(page.getByRole("link", { name: "1 crashed" }));
        assert.equal(await status.innerText(), "1 of 6 inputs");
        await openTab(page, "Inputs");
        assert.equal(await status.innerText(), "6 of 6 inputs");

        await openTab(page, "Functions");
        await page.getByLabel("Reach").selectOption("Never reached");
        await page.getByRole("searchbox").fill("treasure");
        await openTab(page, "Blockers");
        assert.match(await status.innerText(), /^(\d+) of \1 /);
        await openTab(page, "Summary");
        await follow(rows(page).first().getByRole("link"));
        assert.match(await status.innerText(), /^(\d+) of \1 /);
    });
}

function copyTests() {
    check(
        "gives a copied address the same list",
        async (page) => {
            await page.getByRole("searchbox").fill("step< std::map");
            await chooseTwin(page, "two");
            await page.getByRole("button", { name: "Rank" }).click();
            await assertCopyIsTheSame(page);
            await page.getByRole("button", { name: "Show more" }).click();
            await rows(page).nth(110).getByRole("button", { name: "Details" }).click();
            await assertCopyIsTheSame(page);
        },
        { ...twins, at: "#blockers" },
    );

    check(
        "gives a copied address the same block of two modules with one name",
        async (page) => {
            const places = [];
            for (const [name, constant] of [
                ["one", "0x1111"],
                ["two", "0x2222"],
            ]) {
                await openTab(page, "Functions");
                await chooseTwin(page, name);
                await page.getByRole("searchbox").fill("all_steps");
                await follow(rows(page).getByRole("link"));
                await page.locator(".ways a").nth(70).focus();
                await eventually(async () => (await focusOf(page)).isInSight, true);
                await assertCopyIsTheSame(page);
                await press(page, "Enter", "j");
                assert.ok((await page.locator("main").textContent()).includes(`, ${constant}`));
                await assertCopyIsTheSame(page);
                places.push(await page.locator(".marked").textContent());
            }
            assert.equal(places[0], places[1]);
        },
        twins,
    );

    check("gives a copied address the same block of a module with a hostile name", async (page) => {
        await openFunction(page, "treasure");
        await press(page, "j", "j");
        await assertCopyIsTheSame(page);
    });
}

function badAddressTests() {
    check("says what is wrong with an address and shows the nearest view", async (page) => {
        const cases = [
            ["#nowhere", "Summary", "no view “nowhere”"],
            ["#constructor", "Summary", "no view “constructor”"],
            ["#%zz<b>", "Summary", "no view"],
            ["#code", "Functions", "No function"],
            ["#code?at=gone.so+0x1000", "Functions", "“gone.so+0x1000”"],
            ["#code?at=%3Ci%3Esample+0xffffff", "Functions", "“<i>sample+0xffffff”"],
            [
                "#functions?module=gone.so&outcome=crashed",
                "Functions",
                "“module=gone.so”, “outcome=crashed”",
            ],
            ["#inputs?reach=never&row=%E0%A4%A", "Inputs", "“reach=never”, “row="],
            [
                "#inputs?sort=mostly-in&order=up&rows=-1",
                "Inputs",
                "“sort=mostly-in”, “order=up”, “rows=-1”",
            ],
            [
                "#blockers?open=x&__proto__=1&toString=2",
                "Blockers",
                "“open=x”, “__proto__=1”, “toString=2”",
            ],
        ];
        for (const [address, tab, words] of cases) {
            await visit(page, address);
            await page.getByRole("alert").getByText(words).waitFor();
            assert.ok((await viewOf(page)).tab[0].startsWith(tab), address);
            if (tab !== "Summary")
                assert.match(await page.getByRole("status").innerText(), /^(\d+) of \1 /);
            assert.equal(await page.locator("i, b").count(), 0);
        }
        await openTab(page, "Summary");
        assert.equal(await page.locator("#notice").textContent(), "");
    });

    check(
        "keeps the good part of a stale address",
        async (page) => {
            assert.match(await page.getByRole("alert").innerText(), /“row=in\/gone”/);
            assert.deepEqual(await column(page, 1), ["in/hang"]);
            assert.equal((await viewOf(page)).address, "#inputs?outcome=timed-out");
        },
        { at: "#inputs?outcome=timed-out&row=in/gone" },
    );
}

export function addressTests() {
    historyTests();
    copyTests();
    badAddressTests();
}
