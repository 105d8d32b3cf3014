// The tables of functions, blockers and inputs.

import {
    codeAddress,
    codeLink,
    functionAt,
    inputLink,
    moduleOf,
    offsetOf,
    report,
} from "./data.js";
import { element, fraction, hex, meter, number, percent } from "./elements.js";
import { Table } from "./table.js";

export function countColumn(title, key, help) {
    return { title, key, help, kind: "figure", cell: (row) => number(key(row)) };
}

export function shareColumn(title, shareOf) {
    const cell = (row) => {
        const share = shareOf(row);
        const counts = `${number(share.covered)} / ${number(share.total)}`;
        return element(
            "span",
            { class: "share" },
            meter(share),
            element("span", {}, percent(share)),
            element("span", { class: "muted" }, counts),
        );
    };
    return { title, cell, key: (row) => fraction(shareOf(row)) };
}

function moduleFilter() {
    const each = report.modules.map(({ name }, index) => [name, (row) => row.module === index]);
    return { label: "Module", choices: [["All modules", () => true], ...each] };
}

function functionCell({ module, offset, label, name, location, uses }) {
    const clue = name ? location : uses && `uses “${uses}”`;
    return [
        element("a", { href: codeAddress(module, offset), title: label }, label),
        clue && element("span", { class: "clue" }, clue),
    ];
}

export function functionsTable() {
    const reach = [
        ["Reached or not", () => true],
        ["Reached", (row) => row.reached],
        ["Never reached", (row) => !row.reached],
    ];
    return new Table({
        noun: "functions",
        rows: report.functions,
        text: (row) => [row.name, row.location, row.uses, row.source].join(" "),
        filters: [moduleFilter(), { label: "Reach", choices: reach }],
        sortedBy: "Missed",
        columns: [
            { title: "Function", kind: "name", cell: functionCell, key: (row) => row.label },
            shareColumn("Blocks", (row) => row.blocks),
            countColumn(
                "Missed",
                ({ blocks }) => blocks.total - blocks.covered,
                "Blocks never run",
            ),
            countColumn("Blockers", (row) => row.blockers.length),
            countColumn("Calls", (row) => row.calls),
            countColumn("Bytes", (row) => row.bytes.total),
        ],
    });
}

export function instructionLine({ offset, text, note }) {
    return element(
        "div",
        { class: "instruction" },
        element("span", { class: "muted" }, hex(offset)),
        element("span", {}, text, note && element("span", { class: "note" }, `  ; ${note}`)),
    );
}

function blockerCell({ module, offset, location, description, source, function: name }) {
    return [
        element("a", { href: codeAddress(module, offset) }, location),
        element(
            "div",
            { class: "muted", title: source ?? name },
            element("span", { class: "tag warning" }, description),
            ` in ${name}`,
        ),
    ];
}

export const blockerColumns = [
    { ...countColumn("Rank", (row) => row.rank), ascending: true },
    countColumn("Behind", (row) => row.behind.blocks, "Uncovered blocks that it leads to"),
    { title: "Branch", kind: "name", cell: blockerCell, key: (row) => row.function },
    { title: "Test", kind: "code", cell: (row) => row.disassembly.slice(-3).map(instructionLine) },
    countColumn("Hits", (row) => row.hits),
    {
        title: "Smallest input",
        kind: "name narrow",
        cell: (row) => inputLink(row.smallest_input),
        key: (row) => row.smallest_input,
    },
];

export function blockersTable() {
    const text = (row) => [
        [row.location, row.function, row.source, row.description, row.smallest_input],
        row.disassembly.map((each) => [each.text, each.note]),
    ];
    return new Table({
        noun: "blockers",
        rows: report.blockers,
        text: (row) => text(row).flat(2).join(" "),
        filters: [moduleFilter()],
        sortedBy: "Rank",
        columns: blockerColumns,
    });
}

function outcomeTag({ outcome, description }) {
    const kind = ["exited", "recorded"].includes(outcome) ? undefined : "tag warning";
    return element("span", { class: kind, title: description }, description.split(":")[0]);
}

/** Links to the function in which an input has the most edges to itself. */
function uniqueCell({ unique = [] }) {
    const edges = new Map();
    for (const { from } of unique) {
        const holder = functionAt(moduleOf(from), offsetOf(from));
        if (holder) edges.set(holder, [...(edges.get(holder) ?? []), from]);
    }
    if (edges.size === 0) return "";
    const [[holder, [first]]] = [...edges].sort(([, one], [, other]) => other.length - one.length);
    const more = edges.size > 1 && element("span", { class: "clue" }, `+${edges.size - 1}`);
    return [codeLink(first, holder.label), more];
}

export function inputsTable() {
    const name = ({ path, duplicate_of: twin }) => [
        element("span", { title: path, tabindex: "-1", class: "path" }, path),
        twin && element("div", { class: "muted" }, "the same as ", inputLink(twin)),
    ];
    const outcome = (row) => [
        outcomeTag(row),
        row.crash && element("div", {}, codeLink(row.crash)),
        row.has_gaps && element("div", { class: "muted" }, "its trace has gaps"),
    ];
    const kinds = [...new Set(report.inputs.map((row) => row.outcome))].sort();
    const outcomes = kinds.map((kind) => [kind, (row) => row.outcome === kind]);
    return new Table({
        noun: "inputs",
        rows: report.inputs,
        text: (row) => `${row.path} ${row.description}`,
        filters: [{ label: "Outcome", choices: [["All outcomes", () => true], ...outcomes] }],
        sortedBy: "Unique",
        columns: [
            { title: "Input", kind: "name", cell: name, key: (row) => row.path },
            countColumn("Unique", (row) => row.unique_edges, "Edges that no other input has"),
            { title: "Mostly in", kind: "name narrow", cell: uniqueCell },
            countColumn("Edges", (row) => row.edges),
            countColumn("Bytes", (row) => row.size),
            {
                ...countColumn("Time", (row) => row.microseconds),
                cell: (row) => `${(row.microseconds / 1000).toFixed(1)} ms`,
            },
            { title: "Outcome", cell: outcome, key: (row) => row.description },
        ],
    });
}
