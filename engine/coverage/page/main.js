// Fills in the frame of the page, and starts it.

import { report } from "./data.js";
import { element, number } from "./elements.js";
import { onKey } from "./keys.js";
import { startNavigation, tabs } from "./navigation.js";

function setTheme(theme) {
    document.documentElement.dataset.theme = theme;
    document.getElementById("theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

function start() {
    document.title = `Coverage of ${report.command}`;
    Object.assign(document.getElementById("command"), {
        textContent: report.command,
        title: report.command,
    });
    for (const tab of tabs.slice(1)) {
        const rows = report[tab.dataset.view];
        tab.append(" ", element("span", { class: "muted" }, number(rows.length)));
    }
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    const followSystem = () => setTheme(prefersDark.matches ? "dark" : "light");
    followSystem();
    prefersDark.addEventListener("change", followSystem);
    document.getElementById("theme").addEventListener("click", () => {
        setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    });
    document.addEventListener("keydown", onKey);
    startNavigation();
}

start();
