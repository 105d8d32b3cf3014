// The first view: the totals, the map, the modules and the worst blockers.

import { report } from "./data.js";
import { counted, element, meter, number, percent } from "./elements.js";
import { blockerColumns, countColumn, shareColumn } from "./lists.js";
import { coverageMap } from "./map.js";
import { plainTable } from "./table.js";

function card(title, figure, ...details) {
    const big = element("div", { class: "big" }, figure);
    return element("div", { class: "card" }, element("div", {}, title), big, details);
}

function shareCard(title, share) {
    const counts = `${number(share.covered)} of about ${number(share.total)}`;
    return card(title, percent(share), meter(share), element("div", { class: "muted" }, counts));
}

function inputsCard() {
    const counts = new Map();
    for (const { outcome } of report.inputs) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
    counts.delete("exited");
    counts.delete("recorded");
    const tags = [...counts].map(([outcome, count]) => {
        const link = { class: "tag warning", href: `#outcome/${outcome}` };
        return element("a", link, `${number(count)} ${outcome.replace("-", " ")}`);
    });
    const unique = report.inputs.filter((input) => input.unique_edges > 0).length;
    const facts = [
        `${counted(report.totals.edges, "edge")} in all`,
        `${counted(unique, "input")} with unique edges`,
    ];
    const figure = [number(report.inputs.length), " ", tags];
    return card(
        "Inputs",
        figure,
        facts.map((fact) => element("div", { class: "muted" }, fact)),
    );
}

function modulesTable() {
    const name = (module) => {
        const href = `#module/${report.modules.indexOf(module)}`;
        const title = `${module.path ?? module.name}, ${module.identity}`;
        return element("a", { href, title }, module.name);
    };
    const columns = [
        { title: "Module", kind: "name", cell: name },
        shareColumn("Functions", (row) => row.functions),
        shareColumn("Blocks", (row) => row.blocks),
        shareColumn("Branches", (row) => row.branches),
        countColumn("Edges", (row) => row.edges),
    ];
    return plainTable(columns, report.modules);
}

export function summaryView() {
    const { functions, blocks, branches } = report.totals;
    const cards = [
        shareCard("Functions reached", functions),
        shareCard("Blocks run", blocks),
        shareCard("Branch ways taken", branches),
        inputsCard(),
    ];
    const estimate =
        "Totals are an estimate: functions and blocks are recovered from machine code.";
    const all = element(
        "a",
        { href: "#blockers" },
        `all ${counted(report.blockers.length, "blocker")}`,
    );
    return element(
        "section",
        {},
        element("div", { class: "cards" }, cards),
        element("p", { class: "muted" }, estimate),
        element("h2", {}, "Modules"),
        coverageMap(),
        modulesTable(),
        report.blockers.length > 0 && [
            element("h2", {}, "Where the inputs are stuck ", all),
            plainTable(blockerColumns, report.blockers.slice(0, 5)),
        ],
    );
}
