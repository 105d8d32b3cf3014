// The reports that the tests look at. Each is written by the real program, when it is first needed.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

export const build = resolve(process.env.BRANCHFUZZ_BUILD ?? "build");
export const hostileSymbol = '</script><img src=x onerror="console.error(1)"><!--';
export const hostileInput = "<b id=bold>&amp;\n%zz+#1";
export const hostileProgram = "<i>sample";

/** What each input of the sample has in it, by its name. `f` crashes the program, and `h` hangs it. */
const sampleInputs = {
    abde: "abde",
    "it's a crash": "zzzzf",
    hang: "zzzzh",
    gi: "gi",
    "gi again": "gi",
    [hostileInput]: "c",
};

const root = mkdtempSync(join(tmpdir(), "branchfuzz-page-"));

export function removeReports() {
    rmSync(root, { recursive: true });
}

/**
 * Gives a function that gives a report's `url`, and the `folder` that `cov` ran in.
 * `prepare(folder)` puts the program there, and gives the last words of the command.
 */
function lazyReport(name, inputs, prepare) {
    let made;
    return () => {
        if (made) return made;
        const folder = join(root, name);
        mkdirSync(join(folder, "in"), { recursive: true });
        for (const [file, content] of Object.entries(inputs))
            writeFileSync(join(folder, "in", file), content);
        const words = [
            "cov",
            "-i",
            "in",
            "--format",
            "html",
            "-o",
            "report.html",
            ...prepare(folder),
        ];
        execFileSync(join(build, "bin/branchfuzz"), words, { cwd: folder, stdio: "pipe" });
        made = { folder, url: pathToFileURL(join(folder, "report.html")).href };
        return made;
    };
}

/** A small program with DWARF, hostile names, and inputs of each outcome. */
export const sampleReport = lazyReport("sample", sampleInputs, (folder) => {
    const rename = `_ZN6sample12sort_lettersEv=${hostileSymbol}`;
    const files = [join(build, "programs/sample"), join(folder, hostileProgram)];
    execFileSync("objcopy", ["--redefine-sym", rename, ...files]);
    return ["--", `./${hostileProgram}`];
});

const queueName = "id:000123,src:000045+000067,time:89012,execs:3456789,op:splice,rep:16,+cov";

/** Two modules with one name and the same offsets, and more long names than a list shows at first. */
export const twinsReport = lazyReport("twins", { [queueName]: "zzzzf" }, (folder) => {
    const libraries = ["one", "two"].map((name) => {
        const library = join(folder, name, "libtwin.so.1");
        mkdirSync(join(folder, name));
        copyFileSync(join(build, `programs/libtwin_${name}.so`), library);
        return library;
    });
    return ["--env", `LD_PRELOAD=${libraries.join(":")}`, "--", join(build, "programs/sample")];
});
