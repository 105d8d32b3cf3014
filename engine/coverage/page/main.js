// Chooses the view from the address, so that links and the browser's history work, and takes keys.

import { functionAt, report } from "./data.js";
import { element, number } from "./elements.js";
import { functionView, showBlock } from "./function.js";
import { blockersTable, functionsTable, inputsTable } from "./lists.js";
import { summaryView } from "./summary.js";

const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("nav a")];

/** A view is made when it is first needed, and keeps its search and its order. */
function once(make) {
    let made;
    return () => {
        made ??= make();
        return made;
    };
}

const views = {
    summary: once(() => ({ element: summaryView() })),
    functions: once(functionsTable),
    blockers: once(blockersTable),
    inputs: once(inputsTable),
};
let shownFunction = {};

function show(view, tab) {
    if (main.firstChild !== view) main.replaceChildren(view);
    for (const each of tabs) {
        if (each.hash === `#${tab}`) each.setAttribute("aria-current", "page");
        else each.removeAttribute("aria-current");
    }
}

async function showCode(holder, offset) {
    const { hash } = location;
    if (shownFunction.holder !== holder) shownFunction = { holder, view: functionView(holder) };
    const view = await shownFunction.view;
    // The user has gone on meanwhile.
    if (location.hash !== hash) return;
    show(view, "functions");
    showBlock(view, offset);
}

/** Sets up the table that an address asks for, and returns its tab. */
function prepareTab(name, argument) {
    if (name === "module" && report.modules[argument]) {
        views.functions().select("", report.modules[argument].name);
        return "functions";
    }
    if (name === "outcome") {
        views.inputs().select("", argument);
        return "inputs";
    }
    if (name === "inputs" && argument)
        views.inputs().select(new URLSearchParams(`=${argument}`).get(""));
    return Object.hasOwn(views, name) ? name : "summary";
}

function route() {
    const [name, argument, place] = location.hash.slice(1).split("/");
    const offset = Number.parseInt(place, 16);
    const holder = name === "code" && functionAt(argument, offset);
    if (holder) {
        showCode(holder, offset);
        return;
    }
    const tab = prepareTab(name, argument);
    show(views[tab]().element, tab);
    main.focus({ preventScroll: true });
    if (!history.state?.isVisited) window.scrollTo(0, 0);
    history.replaceState({ isVisited: true }, "");
}

/** Moves the focus by `step` rows of a table, or blocks of a function. */
function moveFocus(step) {
    const items = [...main.querySelectorAll("tbody tr, .block")];
    const at = items.findIndex((item) => item.contains(document.activeElement));
    const item = items[at + step];
    (item?.matches(".block") ? item : item?.querySelector("a, [tabindex]"))?.focus();
}

function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, select")) {
        if (!event.target.matches("input") || !["Enter", "ArrowDown"].includes(event.key)) return;
        moveFocus(1);
    } else if (event.key === "/") {
        if (!main.querySelector("input")) {
            history.pushState(null, "", "#functions");
            route();
        }
        main.querySelector("input").select();
    } else if (event.key === "j" || event.key === "k") {
        moveFocus(event.key === "j" ? 1 : -1);
    } else if (/^[1-4]$/.test(event.key)) {
        tabs[event.key - 1].click();
    } else {
        return;
    }
    event.preventDefault();
}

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
        const rows = report[tab.hash.slice(1)];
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
    window.addEventListener("hashchange", route);
    route();
}

start();
