import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** The Chromium that CHROMIUM names, or the one on the PATH. It can reach no host. */
export function launchBrowser() {
    const onPath = () => execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
    return chromium.launch({
        executablePath: process.env.CHROMIUM ?? onPath(),
        args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
    });
}
