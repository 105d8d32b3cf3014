// Drives the HTML report in headless Chromium. Screenshots go to screenshots/ in the build folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { launchBrowser } from "./browser.js";

const build = resolve(process.env.BRANCHFUZZ_BUILD ?? "build");
const hostileSymbol = '</script><img src=x onerror="console.error(1)"><!--';
const hostileInput = "<b id=bold>&amp;\n%zz+#1";
const hostileProgram = "<i>sample";

function writeReport(folder) {
    const run = (...command) =>
        execFileSync(command[0], command.slice(1), { cwd: folder, stdio: "pipe" });
    mkdirSync(join(folder, "in"));
    for (const input of ["abde", "f", "gi"]) writeFileSync(join(folder, "in", input), input);
    writeFileSync(join(folder, "in", hostileInput), "c");
    const rename = `_ZN6sample12sort_lettersEv=${hostileSymbol}`;
    run("objcopy", "--redefine-sym", rename, join(build, "programs/sample"), hostileProgram);
    const options = ["-i", "in", "--format", "html", "-o", "report.html"];
    run(join(build, "bin/branchfuzz"), "cov", ...options, "--", `./${hostileProgram}`);
    return pathToFileURL(join(folder, "report.html")).href;
}

describe("the page", () => {
    const folder = mkdtempSync(join(tmpdir(), "branchfuzz-page-"));
    let address;
    let browser;

    before(async () => {
        address = writeReport(folder);
        browser = await launchBrowser();
    });
    after(async () => {
        await browser?.close();
        rmSync(folder, { recursive: true });
    });

    /** Runs `steps` on a new page, which must log nothing and load nothing. */
    function check(name, steps, options = {}) {
        it(name, async () => {
            const page = await browser.newPage({ offline: true, ...options });
            const problems = [];
            page.on("console", (message) => problems.push(message.text()));
            page.on("pageerror", (error) => problems.push(error.stack));
            await page.goto(address);
            page.on("request", (request) => problems.push(request.url()));
            await steps(page);
            await page.screenshot({
                path: join(build, "screenshots", `${name.replaceAll(" ", "-")}.png`),
            });
            await page.close();
            assert.deepEqual(problems, []);
        });
    }

    const column = (page, position) =>
        page.locator(`tbody td:nth-child(${position})`).allInnerTexts();
    const openTab = async (page, name) => {
        await page.getByRole("navigation").getByRole("link", { name }).click();
        await page.getByRole("searchbox", { name }).waitFor();
    };

    check("leads from the map to a function", async (page) => {
        await page.getByText("Totals are an estimate").waitFor();
        await page.locator('.tile[title^="sample::treasure"]').click();
        await page.getByRole("heading", { name: "sample::treasure(int)" }).waitFor();
        assert.equal(await page.locator(".block:not(.missed)").count(), 0);
    });

    check("searches and filters and sorts", async (page) => {
        await openTab(page, "Functions");
        await page.getByRole("searchbox").fill("CORNERS const");
        assert.equal((await column(page, 1)).length, 3);
        await page.getByRole("searchbox").fill("twice");
        await page.getByLabel("Reach").selectOption("Never reached");
        assert.match((await column(page, 1)).join("\n"), /^long sample::twice<long>.*$/);

        await openTab(page, "Inputs");
        await page.getByRole("button", { name: "Bytes" }).click();
        assert.deepEqual(await column(page, 5), ["4", "2", "1", "1"]);
        await page.getByRole("button", { name: "Bytes" }).click();
        assert.deepEqual(await column(page, 5), ["1", "1", "2", "4"]);
    });

    check("follows a blocker to the code behind it", async (page) => {
        await openTab(page, "Blockers");
        await page.locator("tbody a").first().click();
        const block = page.locator(".block.current");
        assert.match(
            await block.innerText(),
            /'LOCK'[\s\S]*Blocker 1[\s\S]*taken →[\s\S]*not taken →/,
        );
        await block.locator(".ways .warning").click();
        await page.locator(".block.current.missed").waitFor();
        await page.goBack();
        await page.locator(".block.current .blocker").waitFor();
    });

    check("works by keyboard alone", async (page) => {
        await page.keyboard.press("/");
        await page.keyboard.type("obey");
        await page.keyboard.press("Enter");
        await page.keyboard.press("Enter");
        await page.getByRole("heading", { name: "sample::obey(char)" }).waitFor();
        await page.keyboard.press("j");
        await page.keyboard.press("Tab");
        await page.keyboard.press("Tab");
        assert.match(await page.locator(":focus").innerText(), /^jump → /);
        await page.keyboard.press("4");
        await page.getByRole("searchbox", { name: "inputs" }).waitFor();
    });

    check("keeps hostile names as text", async (page) => {
        await page.getByRole("link", { name: hostileProgram, exact: true }).click();
        await page.getByRole("searchbox").fill("onerror");
        await page.getByRole("link", { name: hostileSymbol }).click();
        await page.getByRole("heading", { name: hostileSymbol }).waitFor();
        assert.equal(await page.locator("img, i, b").count(), 0);

        await openTab(page, "Blockers");
        await page.getByRole("link", { name: "<b id=bold>" }).first().click();
        await page.getByText("1 of 4 inputs").waitFor();
        assert.deepEqual(await column(page, 1), [`in/${hostileInput.replace("\n", "\\x0a")}`]);
        assert.equal(await page.locator("img, i, b").count(), 0);
    });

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

    check(
        "fits a narrow window",
        async (page) => {
            await page.locator(".tile").first().waitFor();
            assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
        },
        { viewport: { width: 400, height: 900 } },
    );
});
