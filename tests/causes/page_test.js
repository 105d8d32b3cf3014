// Drives the page of `replay --format html` in headless Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { launchBrowser } from "../coverage/page/browser.js";

const build = resolve(process.env.BRANCHFUZZ_BUILD ?? "build");
const symbol = '</pre><img src=x onerror="console.error(1)"><!--';
const program = "<i>it's $(planted)";
const variable = "NOTE=</title><b>\u001b[2J\n'; touch escaped #";
const input = Buffer.from(`a\0${"5".repeat(14)}<script>AAAAAAAA${"5".repeat(32)}`);

describe("the page of a crash", () => {
    const folder = mkdtempSync(join(tmpdir(), "branchfuzz-page-"));
    const problems = [];
    let browser;
    let page;

    before(async () => {
        const original = join(build, "programs/planted_named");
        execFileSync("objcopy", [
            "--redefine-sym",
            `use_a=${symbol}`,
            original,
            join(folder, program),
        ]);
        writeFileSync(join(folder, "crash"), input);
        const options = ["-i", "crash", "--env", variable, "--format", "html", "-o", "crash.html"];
        const words = ["replay", ...options, "--", `./${program}`, "@@"];
        assert.equal(spawnSync(join(build, "bin/branchfuzz"), words, { cwd: folder }).status, 1);
        browser = await launchBrowser();
        page = await browser.newPage({ offline: true, viewport: { width: 800, height: 900 } });
        page.on("console", (message) => problems.push(message.text()));
        page.on(
            "request",
            (request) => request.isNavigationRequest() || problems.push(request.url()),
        );
        await page.goto(pathToFileURL(join(folder, "crash.html")).href);
    });
    after(async () => {
        await browser?.close();
        rmSync(folder, { recursive: true });
    });

    it("shows the verdict, the cause, the stack and the history, and loads nothing", async () => {
        assert.match(await page.locator("h1").innerText(), /^wild jump at /);
        assert.match(
            await page.locator(".advice").innerText(),
            /0x4141414141414141 comes from bytes 24-31/,
        );
        const headings = (await page.locator("h2").allInnerTexts()).join();
        assert.match(
            headings,
            /Cause,Call stack.*,Last .*branches.*,Conditions,Builds,How to reproduce it/,
        );
        assert.ok(
            await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth),
        );
        mkdirSync(join(build, "screenshots"), { recursive: true });
        await page.screenshot({ path: join(build, "screenshots/crash.png"), fullPage: true });
        assert.deepEqual(problems, []);
    });

    it("keeps the target's text as text", async () => {
        const text = await page.locator("body").innerText();
        for (const each of [symbol, "<script>AAAAAAAA", "</title><b>", "<i>it"])
            assert.ok(text.includes(each), each);
        assert.equal(await page.locator("img, script, b, i").count(), 0);
    });

    it("has a script that gives the crash without branchfuzz", async () => {
        const script = await page.locator("#script").innerText();
        const finished = spawnSync("bash", ["-c", `ulimit -c 0\n${script}exit $?`], {
            cwd: folder,
        });
        assert.equal(finished.status, 128 + 11);
        assert.deepEqual(readFileSync(join(folder, "finding/input")), input);
        assert.throws(() => readFileSync(join(folder, "escaped")));
    });
});
