// The list of inputs, with what is known of each crash and hang.

import { countColumn, holderLine } from "./columns.js";
import { functionAt, moduleOf, offsetOf, report } from "./data.js";
import { breakable, copyable, element, isLong, keyValues } from "./elements.js";
import { codeLink, inputLink } from "./links.js";
import { List } from "./list.js";

function pathCell({ path, duplicate_of: twin }) {
    return [
        element("span", { tabindex: "-1", class: "path" }, breakable(path)),
        twin && element("div", { class: "muted" }, "the same as ", inputLink(twin)),
    ];
}

/** The functions in which an input has edges to itself, as `[function, starts]`, with most first. */
function uniqueHolders({ unique = [] }) {
    const edges = new Map();
    for (const { from } of unique) {
        const holder = functionAt(moduleOf(from), offsetOf(from));
        if (!holder) continue;
        if (!edges.has(holder)) edges.set(holder, []);
        edges.get(holder).push(from);
    }
    return [...edges].sort(([, one], [, other]) => other.length - one.length);
}

function uniqueCell(row) {
    const holders = uniqueHolders(row);
    if (holders.length === 0) return "";
    const [[{ label, location }, [first]]] = holders;
    const more = holders.length > 1 && element("span", { class: "clue" }, `+${holders.length - 1}`);
    return [codeLink(first, breakable(isLong(label) ? location : label)), " ", more];
}

/** What goes under a row: a name that is too long for `uniqueCell`, and the facts of a failure. */
function rowDetails(row) {
    const name = uniqueHolders(row)[0]?.[0].label ?? "";
    const parts = [isLong(name) && holderLine("mostly in", name), failureDetails(row)];
    return parts.some(Boolean) && parts;
}

function outcomeCell({ outcome, description, has_gaps: hasGaps }) {
    const kind = ["exited", "recorded"].includes(outcome) ? undefined : "tag warning";
    return [
        element("span", { class: kind, title: description }, description.split(":")[0]),
        hasGaps && element("div", { class: "muted" }, "its trace has gaps"),
    ];
}

function failureDetails({ finding, crash, replay }) {
    const place = finding?.place ?? crash;
    if (!place && !replay) return undefined;
    const holder = finding?.function && finding.function !== place && ` in ${finding.function}`;
    const doubt = finding && !finding.is_confirmed && ", not confirmed on the untouched program";
    const facts = keyValues([
        ["Group", finding?.group],
        ["Verdict", finding && [finding.verdict, doubt]],
        ["Place", place && [codeLink(place), holder]],
        ["Replay", replay && copyable("the command", replay)],
    ]);
    return element("div", { class: "details" }, facts);
}

export function inputList() {
    const outcomes = [...new Set(report.inputs.map((row) => row.outcome))].sort();
    const outcome = {
        key: "outcome",
        label: "Outcome",
        all: "All outcomes",
        choices: outcomes.map((each) => [each, each.replace("-", " ")]),
        choiceOf: (row) => row.outcome,
    };
    return new List({
        noun: "inputs",
        rows: report.inputs,
        idOf: (row) => row.path,
        text: ({ path, description, crash, finding = {} }) => [
            [path, description, crash],
            [finding.group, finding.verdict, finding.place, finding.function],
        ],
        filters: [outcome],
        sortedBy: "unique",
        details: rowDetails,
        columns: [
            { title: "Input", kind: "name", cell: pathCell, key: (row) => row.path },
            countColumn("Unique", (row) => row.unique_edges, "Edges that no other input has"),
            { title: "Mostly in", kind: "name narrow", cell: uniqueCell },
            countColumn("Edges", (row) => row.edges),
            countColumn("Bytes", (row) => row.size),
            {
                ...countColumn("Time", (row) => row.microseconds),
                cell: (row) => `${(row.microseconds / 1000).toFixed(1)} ms`,
            },
            { title: "Outcome", kind: "outcome", cell: outcomeCell, key: (row) => row.description },
        ],
    });
}
