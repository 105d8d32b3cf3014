// The first view: the totals, the map, the modules and the worst blockers.

import { addressOf } from "./address.js";
import { dependences, isBlocker } from "./blocker.js";
import { blockerRows } from "./blocker_list.js";
import { countColumn, shareColumn } from "./columns.js";
import { report } from "./data.js";
import { counted, element, meter, number, percent } from "./elements.js";
import { itemNamed, markCurrent } from "./focus.js";
import { moduleAddress } from "./links.js";
import { coverageMap } from "./map.js";
import { plainTable, rowSelection } from "./table.js";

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
        const href = addressOf({ view: "inputs", outcome });
        const link = { class: "tag warning", href, "data-control": outcome };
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
        const title = `${module.path ?? module.name}, ${module.identity}`;
        return element("a", { href: moduleAddress(module), title }, module.label);
    };
    const columns = [
        { title: "Module", kind: "name", cell: name },
        shareColumn("Functions", (row) => row.functions),
        shareColumn("Blocks", (row) => row.blocks),
        shareColumn("Branches", (row) => row.branches),
        countColumn("Edges", (row) => row.edges),
    ];
    return plainTable({ columns, idOf: (module) => module.key }, report.modules);
}

/** The first blockers, and a link to the list of each kind. */
function blockersSection() {
    const all = element(
        "a",
        { href: "#blockers", "data-control": "blockers" },
        `all ${counted(report.blockers.length, "blocker")}`,
    );
    const kinds = Object.entries(dependences).map(([depends, words]) => {
        const count = report.blockers.filter((each) => each.depends_on === depends).length;
        const link = { href: addressOf({ view: "blockers", depends }), "data-control": depends };
        return count > 0 && element("a", link, `${words}: ${number(count)}`);
    });
    return [
        element("h2", {}, "Where the inputs are stuck ", all),
        element("p", { class: "kinds" }, kinds),
        plainTable(blockerRows, report.blockers.slice(0, 5)),
    ];
}

/** @returns {import("./views.js").View} */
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
    const map = coverageMap();
    const section = element(
        "section",
        {},
        element("div", { class: "cards" }, cards),
        element("p", { class: "muted" }, estimate),
        element("h2", {}, "Modules"),
        map.elements,
        modulesTable(),
        report.blockers.length > 0 && blockersSection(),
    );
    return {
        element: section,
        checks: { row: (id) => Boolean(itemNamed(section, id)), open: isBlocker },
        update({ row }) {
            map.draw();
            markCurrent(section, itemNamed(section, row));
        },
        selection: rowSelection,
    };
}
