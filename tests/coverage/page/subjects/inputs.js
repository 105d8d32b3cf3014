// Inputs that crash, time out, or are the same as another.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { check, column, facts, focusOf, follow, rows } from "../driver.js";
import { build, sampleReport } from "../reports.js";

/** Runs the row's command where the report was made, and gives what it prints. */
async function replay(row) {
    const command = await row.locator(".copyable code").textContent();
    const env = { ...process.env, PATH: `${join(build, "bin")}:${process.env.PATH}` };
    const { stdout, stderr } = spawnSync("bash", ["-c", command], {
        cwd: sampleReport().folder,
        env,
    });
    return `${stdout}${stderr}`;
}

export function inputTests() {
    check("gives the group and verdict and place of a crash and replays it", async (page) => {
        await follow(page.getByRole("link", { name: "1 crashed" }));
        const shown = await facts(rows(page));
        assert.ok(shown.Group);
        assert.match(shown.Verdict, /null/);
        assert.match(shown.Place, /^<i>sample\+0x[\da-f]+ in sample::fault\(\)/);
        const printed = await replay(rows(page));
        assert.ok(printed.includes(`${shown.Verdict} at `), printed);

        await follow(rows(page).locator(".details").getByRole("link"));
        assert.equal(await page.locator("h1").innerText(), "sample::fault()");
        assert.match(await page.locator(".marked").innerText(), /mov dword ptr \[r..\], 0x1/);
    });

    check("marks an input that timed out and replays it", async (page) => {
        await follow(page.getByRole("link", { name: "1 timed out" }));
        assert.deepEqual(await column(page, 1), ["in/hang"]);
        assert.deepEqual(await column(page, 7), ["timed out"]);
        assert.deepEqual(Object.keys(await facts(rows(page))), ["Replay"]);
        assert.match(await replay(rows(page)), /timed out|hang/);
    });

    check(
        "leads from a duplicate to its original",
        async (page) => {
            assert.deepEqual(await column(page, 1), ["in/gi", "in/gi again\nthe same as gi"]);
            assert.deepEqual(await column(page, 2), ["0", "0"]);
            await follow(rows(page).getByRole("link", { name: "gi" }));
            assert.deepEqual(await focusOf(page), {
                text: "in/gi",
                item: "in/gi",
                isInSight: true,
            });
        },
        { at: "#inputs?search=in/gi" },
    );
}
