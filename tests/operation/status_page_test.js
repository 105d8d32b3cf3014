// Reads the page of `status` in headless Chromium. Screenshots go to screenshots/ in the build folder.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { launchBrowser } from "../coverage/page/browser.js";
import { build, Campaign, eventually, program } from "./campaign.js";

let browser;
before(async () => {
    browser = await launchBrowser();
});
after(async () => {
    await browser?.close();
    await Campaign.removeAll();
});

/** Opens the campaign's page at 800 px. It must log nothing. */
async function withPage(campaign, name, steps) {
    const file = campaign.path("status.html");
    campaign.branchfuzz("status", "out", "--format", "html", "-o", file);
    const page = await browser.newPage({ offline: true, viewport: { width: 800, height: 600 } });
    const problems = [];
    page.on("console", (message) => problems.push(message.text()));
    await page.goto(pathToFileURL(file).href);
    await steps(page);
    const path = join(build, "screenshots", `status-${name}.png`);
    await page.screenshot({ path, fullPage: true });
    await page.close();
    assert.deepEqual(problems, []);
}

async function textOf(page, total) {
    return await page.locator(`dl:has(dt:text-is("${total}")) dd`).innerText();
}

async function numberOf(page, total) {
    return Number.parseFloat((await textOf(page, total)).replaceAll(",", ""));
}

/** Each line of a plot as [seconds, value] pairs, read off the axes as a person would. */
function linesOf(page, title) {
    return page.getByRole("img", { name: title }).evaluate((svg) => {
        const lastLabel = (anchor) => [...svg.querySelectorAll(`[text-anchor=${anchor}]`)].at(-1);
        const scale = ({ textContent: label }, zero, labelled) => {
            const unit = { k: 1e3, M: 1e6, min: 60, h: 3600 }[label.replace(/[\d. ]/g, "")] ?? 1;
            return (place) =>
                (Number.parseFloat(label) * unit * (place - zero)) / (labelled - zero);
        };
        const grid = [...svg.querySelectorAll("path")].map((line) => line.getBBox());
        const time = lastLabel("middle");
        const seconds = scale(time, grid[0].x, Number(time.getAttribute("x")));
        const value = scale(lastLabel("end"), grid[0].y, grid.at(-1).y);
        const lines = [...svg.querySelectorAll("polyline")].map((line) => [
            line.textContent,
            [...line.points].map(({ x, y }) => [seconds(x), value(y)]),
        ]);
        return Object.fromEntries(lines);
    });
}

/** A plot is read to 1%. `slack` is for a figure that has been rounded. */
function assertNear(actual, expected, what, slack = 0.02) {
    const isNear = Math.abs(actual - expected) <= 0.01 * expected + slack;
    assert.ok(isNear, `${what}: ${actual} is not ${expected}`);
}

async function assertPlotsEndAtTotals(page) {
    const totals = {
        Edges: "most edges",
        "Runs a second": "runs a second",
        Corpus: "corpus",
        "Crashes saved": "crashes saved",
    };
    for (const [title, total] of Object.entries(totals)) {
        const end = (await linesOf(page, title))["the whole campaign"].at(-1)[1];
        assertNear(end, await numberOf(page, total), title, total.startsWith("runs") ? 0.6 : 0.02);
    }
}

async function assertAverageIs(page, speed) {
    assert.ok(speed > 0);
    assert.ok(Math.abs((await numberOf(page, "runs a second")) - speed) <= 1);
}

describe("the figures", () => {
    it("of a finished campaign are its average speed and its totals, also after a resume", async () => {
        const campaign = new Campaign({ a: "fine", b: "the wrong key" });
        campaign.fuzz("-E", "20000", "--", program("locks"));
        const first = campaign.stats();
        await withPage(campaign, "finished", async (page) => {
            await assertAverageIs(page, Number(first.execs_per_sec));
            assert.equal(await numberOf(page, "runs"), Number(first.execs_done));
            assert.equal(await numberOf(page, "most edges"), Number(first.edges_found));
            await assertPlotsEndAtTotals(page);
        });
        const { totals } = campaign.report();
        assertNear(totals.average_runs_per_second, Number(first.execs_per_sec), "JSON");
        assert.equal(totals.runs_per_second, 0);
        assert.match(campaign.branchfuzz("status", "out"), /runs a second +[1-9]/);

        campaign.fuzz("-E", "5000", "--", program("locks"));
        const second = campaign.stats();
        assert.match(second.starts, new RegExp(`^${first.starts} [\\d.]+ ${first.run_time}$`));
        await withPage(campaign, "resumed", async (page) => {
            const speed = await numberOf(page, "runs a second");
            const [runs, seconds] = [Number(second.execs_done), Number(second.run_time)];
            assert.ok(speed >= runs / (seconds + 1) - 1 && speed <= runs / seconds + 1, `${speed}`);
            await assertPlotsEndAtTotals(page);
        });
    });

    it("of a running campaign have its present speed, and count all inputs after a kill", async () => {
        const campaign = new Campaign({ a: "fine" });
        const fuzzer = campaign.startFuzzing("-F", "more", "--", program("locks"));
        await eventually(() => campaign.stats().activity === "fuzzing");
        await withPage(campaign, "running", async (page) => {
            assert.equal(await textOf(page, "running"), "1 of 1");
            assert.ok((await numberOf(page, "speed now")) > 0);
            await assertPlotsEndAtTotals(page);
        });

        // As if the kill came before the figures were saved again.
        const files = ["fuzzer_stats", "plot_data"].map((name) =>
            campaign.path("out/default", name),
        );
        const saved = files.map((file) => readFileSync(file));
        campaign.write("more/late", "the wrong key");
        await eventually(() => campaign.shelf("crashes").length > 0);
        await fuzzer.end("SIGKILL");
        for (const [i, file] of files.entries()) writeFileSync(file, saved[i]);
        await withPage(campaign, "killed", async (page) => {
            assert.equal(await textOf(page, "running"), "0 of 1");
            assert.equal(await page.getByText("speed now").count(), 0);
            assert.ok((await numberOf(page, "runs a second")) > 0);
            assert.equal(await numberOf(page, "corpus"), campaign.shelf("queue").length);
            assert.equal(await numberOf(page, "crashes saved"), campaign.shelf("crashes").length);
            await assertPlotsEndAtTotals(page);
        });
    });

    it("of several instances are on one clock, which stops while none runs", async () => {
        const campaign = new Campaign({ a: "fine", b: "crash" });
        for (const name of ["early", "late"])
            campaign.fuzz("-S", name, "-E", "0", "--", program("puppet"));
        // `early` runs for 100 s, and for 50 more on the next day. `late` joins it after 60 s.
        campaign.redate("early", "1000000 0 1086400 100", 150, 1000);
        campaign.redate("late", "1000060 0", 90, 3000);
        await withPage(campaign, "instances", async (page) => {
            assert.equal(await textOf(page, "time"), "0:03:20");
            assert.equal(await textOf(page, "time in all"), "0:04:00");
            await assertAverageIs(page, (150 * 1000 + 90 * 3000) / 200);
            const { early, late } = await linesOf(page, "Runs a second");
            assertNear(late[0][0], 60, "the start of late");
            assertNear(late.at(-1)[0], 150, "the end of late");
            assertNear(early.at(-1)[0], 200, "the end of early");
            assertNear(late.at(-1)[1], 3000, "the speed of late");
            assert.equal(await numberOf(page, "crashes saved"), 2);
            assert.equal(await page.locator("#crashes article").count(), 1);
            await assertPlotsEndAtTotals(page);
        });
    });

    const skip = spawnSync("afl-fuzz").error && "install scripts/packages-operation.txt";
    it("of afl-fuzz are its latest, alone and beside ours", { skip }, async () => {
        const campaign = new Campaign({ a: "the right key" });
        const source = new URL("programs/locks.c", import.meta.url).pathname;
        campaign.run("afl-clang-fast", "-O1", source, "-o", "instrumented");
        const quiet = "NO_UI NO_AFFINITY SKIP_CPUFREQ I_DONT_CARE_ABOUT_MISSING_CRASHES";
        const variables = quiet.split(" ").map((name) => `AFL_${name}=1`);
        const options = "-S afl -i in -o out -t 10000 -V 1 -- ./instrumented".split(" ");
        campaign.run("env", ...variables, "afl-fuzz", ...options);
        const stats = campaign.stats("afl");
        campaign.write("out/afl/hangs/id:000000,src:000000", "slow");
        await withPage(campaign, "afl", async (page) => {
            assert.equal(await page.locator(".program code").innerText(), "./instrumented");
            assert.ok((await numberOf(page, "runs a second")) > 0);
            assert.equal(await numberOf(page, "most edges"), Number(stats.edges_found));
            assert.match(
                await page.locator("#hangs textarea").inputValue(),
                / -- .\/instrumented$/,
            );
            await assertPlotsEndAtTotals(page);
        });

        // While it runs, its plot_data is up to a minute ahead of its fuzzer_stats.
        const runs = Number(stats.execs_done) + 50_000;
        const row = `${Number(stats.run_time) + 50}, 0, 0, 8, 8, 1, 1%, 0, 0, 2, 1, ${runs}, 9999\n`;
        writeFileSync(campaign.path("out/afl/plot_data"), row, { flag: "a" });
        campaign.fuzz("-S", "ours", "-E", "0", "--", program("locks"));
        const ours = campaign.stats("ours");
        await withPage(campaign, "beside-afl", async (page) => {
            assert.equal(await page.locator(".program").count(), 2);
            assert.equal(await numberOf(page, "runs"), runs + Number(ours.execs_done));
            assert.equal(await numberOf(page, "most edges"), Number(ours.edges_found));
            await assertPlotsEndAtTotals(page);
        });
    });
});

describe("the findings", () => {
    const name =
        "<i>a program's long name, which no box of the page may cut off or take for markup";
    const instance = "an-instance-with-a-name-so-long";
    let campaign;

    before(() => {
        const seeds = ["fine", "header", "body", "overrun", "stall"];
        campaign = new Campaign(Object.fromEntries(seeds.map((seed) => [seed, seed])));
        campaign.run("cp", program("findings"), name);
        const options = ["-S", instance, "-E", "0", "-t", "1000", "--check-addresses"];
        campaign.fuzz(...options, "--", `./${name}`);
        // A name that a shell would act on.
        const hangs = campaign.path("out", instance, "hangs");
        const [hang] = readdirSync(hangs);
        renameSync(join(hangs, hang), join(hangs, `${hang},<b> $(exit 3)`));
    });

    /** What the command prints, from another folder than the campaign's. */
    function replay(command) {
        const env = { ...campaign.env, PATH: `${join(build, "bin")}:${process.env.PATH}` };
        const result = spawnSync("bash", ["-c", command], { env, cwd: campaign.path("in") });
        assert.equal(result.status, 1, result.stderr.toString());
        return result.stdout.toString();
    }

    it("name the program and each hang's file", () =>
        withPage(campaign, "findings", async (page) => {
            const shown = await page.locator(".program code").innerText();
            assert.equal(campaign.run("bash", "-c", `printf %s ${shown}`), `./${name}`);
            assert.ok((await page.title()).includes("<i>a program"));
            const [hang] = campaign.shelf("hangs", instance);
            assert.equal(await page.locator("#hangs h3").innerText(), `${instance}/hangs/${hang}`);
            assert.match(replay(await page.locator("#hangs textarea").inputValue()), /^hang/);
            assert.ok(campaign.branchfuzz("status", "out").includes(hang));
            assert.equal(campaign.report().hangs[0].input, `out/${instance}/hangs/${hang}`);
        }));

    it("tell apart two groups with one signal and verdict, and replay each", () =>
        withPage(campaign, "groups", async (page) => {
            const groups = page.locator("#crashes article");
            assert.equal(await groups.count(), 2);
            for (const part of ["header", "body"]) {
                const place = new RegExp(
                    `null write at .* read_${part}\\+0x.* \\(findings.c:\\d+\\)`,
                );
                const group = groups.filter({ has: page.getByRole("heading", { name: place }) });
                assert.match(await group.locator("p").innerText(), /^SIGSEGV; .* group \w{16}$/);
                assert.match(replay(await group.locator("textarea").inputValue()), place);
            }
        }));

    it("list memory errors apart from crashes", () =>
        withPage(campaign, "memory-errors", async (page) => {
            assert.equal(await numberOf(page, "crash groups"), 2);
            assert.equal(await numberOf(page, "memory errors"), 1);
            const errors = page.locator("#memory-errors");
            assert.match(await errors.innerText(), /do not crash.*heap overflow at .* overrun/s);
            assert.match(replay(await errors.locator("textarea").inputValue()), /^heap overflow/);
            const text = campaign.branchfuzz("status", "out");
            assert.match(text, /Memory errors that do not crash\n.*\n +heap overflow/);
            const kinds = campaign.report().crash_groups.map((group) => group.kind);
            assert.deepEqual(kinds, ["crash", "crash", "memory-error"]);
        }));

    it("have no name cut off at 800 px", () =>
        withPage(campaign, "narrow", async (page) => {
            const cutOff = await page.locator("html, body *:not(svg *)").evaluateAll((all) => {
                const overflows = (each) =>
                    each.scrollWidth > each.clientWidth + 1 ||
                    (each.matches("textarea") && each.scrollHeight > each.clientHeight + 1);
                return all.filter(overflows).map((each) => each.outerHTML.slice(0, 80));
            });
            assert.deepEqual(cutOff, []);
            assert.ok((await page.locator("#instances").innerText()).includes(instance));
        }));

    it("can be reached and copied with the keyboard alone", () =>
        withPage(campaign, "keyboard", async (page) => {
            const focused = page.locator(":focus");
            const press = async (...keys) => {
                for (const key of keys) await page.keyboard.press(key);
            };
            await press("Tab", "Tab", "Tab");
            assert.equal(await focused.innerText(), "Memory errors");
            await press("Enter", "Tab", "Control+A");
            const [selected, outline] = await focused.evaluate((field) => [
                field.value.slice(field.selectionStart, field.selectionEnd),
                getComputedStyle(field).outlineStyle,
            ]);
            assert.match(selected, /^branchfuzz replay -i .*\/memory-errors\/id:000000,.*key:\w+$/);
            assert.equal(outline, "solid");
            await press("Tab", "Tab");
            assert.equal(await focused.getAttribute("aria-label"), "Instances");
        }));
});
