// A campaign in a temporary folder, for the tests of the status page.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";

export const build = resolve(process.env.BRANCHFUZZ_BUILD ?? "build");
const engine = join(build, "bin/branchfuzz");
const fuzzWords = ["fuzz", "-i", "in", "-o", "out", "-j", "1"];

export function program(name) {
    return join(build, "programs", name);
}

export async function eventually(condition) {
    for (let tries = 0; !condition(); ++tries) {
        assert.ok(tries < 1200, `never true: ${condition}`);
        await setTimeout(100);
    }
}

/** Its seeds are in `in`, and its instances in `out`. */
export class Campaign {
    static #all = [];
    #folder = fs.mkdtempSync(join(tmpdir(), "branchfuzz-status-"));
    #fuzzers = [];
    env = { ...process.env, XDG_STATE_HOME: this.path("state") };

    constructor(seeds) {
        Campaign.#all.push(this);
        for (const [name, content] of Object.entries(seeds)) this.write(join("in", name), content);
    }

    static async removeAll() {
        for (const campaign of Campaign.#all) {
            for (const fuzzer of campaign.#fuzzers) await fuzzer.end("SIGKILL");
            fs.rmSync(campaign.#folder, { recursive: true });
        }
    }

    path(...parts) {
        return join(this.#folder, ...parts);
    }

    write(name, content) {
        fs.mkdirSync(dirname(this.path(name)), { recursive: true });
        fs.writeFileSync(this.path(name), content);
    }

    /** Returns the command's output, and throws if it fails. */
    run(command, ...words) {
        const options = { cwd: this.#folder, env: this.env, stdio: "pipe" };
        return execFileSync(command, words, options).toString();
    }

    branchfuzz(...words) {
        return this.run(engine, ...words);
    }

    report() {
        return JSON.parse(this.branchfuzz("status", "out", "--format", "json"));
    }

    fuzz(...words) {
        this.branchfuzz(...fuzzWords, ...words);
    }

    startFuzzing(...words) {
        const options = { cwd: this.#folder, env: this.env, stdio: "ignore" };
        const child = spawn(engine, [...fuzzWords, ...words], options);
        const ended = once(child, "exit");
        const end = async (signal) => {
            child.kill(signal);
            await ended;
        };
        this.#fuzzers.push({ end });
        return { end };
    }

    shelf(name, instance = "default") {
        return fs.readdirSync(this.path("out", instance, name));
    }

    /** The values of fuzzer_stats, by key. There are none before it is written. */
    stats(instance = "default") {
        const file = this.path("out", instance, "fuzzer_stats");
        const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
        return Object.fromEntries([...text.matchAll(/^(\w+) *: (.*)$/gm)].map((m) => m.slice(1)));
    }

    /** Gives a stopped instance the files of one that has run for long, at a steady speed. */
    redate(instance, starts, seconds, speed) {
        const figures = { run_time: seconds, execs_done: seconds * speed, execs_per_sec: speed };
        const stats = { ...this.stats(instance), ...figures, starts };
        const lines = Object.entries(stats).map(([key, value]) => `${key} : ${value}\n`);
        this.write(join("out", instance, "fuzzer_stats"), lines.join(""));
        let rows = "";
        for (let at = 10; at < seconds; at += 10)
            rows += `${at}, 0, 0, 1, 0, 0, 1%, 0, 0, 1, ${speed}, ${at * speed}, 1\n`;
        this.write(join("out", instance, "plot_data"), rows);
    }
}
