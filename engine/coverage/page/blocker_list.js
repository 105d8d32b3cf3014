// The list of blockers, and the dictionary of the values that they want.

import {
    compareInstruction,
    dependences,
    detailsButton,
    detailsSlot,
    isBlocker,
} from "./blocker.js";
import { countColumn, holderLine, moduleFilter } from "./columns.js";
import { placeOf, report } from "./data.js";
import { breakable, counted, element, instructionLine, isLong, number } from "./elements.js";
import { blockerAddress, inputLink } from "./links.js";
import { List } from "./list.js";

function branchCell(blocker) {
    const { location, description, function: name, depends_on: dependence } = blocker;
    return [
        element("a", { href: blockerAddress(blocker) }, breakable(location)),
        !isLong(name) && holderLine("in", name),
        element("span", { class: "tag warning" }, description),
        " ",
        element("span", { class: "tag dependence" }, dependences[dependence]),
        " ",
        detailsButton(blocker),
    ];
}

/** The compare and the branch; if no compare is known, the last instructions of the block. */
function compareCell(blocker) {
    const [compare, branch] = [compareInstruction(blocker), blocker.disassembly.at(-1)];
    const isApart = compare && compare.offset !== branch.offset;
    return (isApart ? [compare, branch] : blocker.disassembly.slice(-3)).map(instructionLine);
}

/** @type {import("./table.js").RowLayout} */
export const blockerRows = {
    idOf: placeOf,
    groupOf: (row) => dependences[row.depends_on],
    details: (row) => [isLong(row.function) && holderLine("in", row.function), detailsSlot()],
    columns: [
        { ...countColumn("Rank", (row) => row.rank), ascending: true },
        {
            ...countColumn(
                "Behind",
                (row) => row.behind.blocks,
                "Uncovered blocks that it leads to",
            ),
            cell: ({ behind }) => `${behind.is_exact ? "" : "≤ "}${number(behind.blocks)}`,
        },
        { title: "Branch", kind: "name", cell: branchCell, key: (row) => row.function },
        { title: "Compare", kind: "code", cell: compareCell },
        countColumn("Hits", (row) => row.hits),
        {
            title: "Smallest input",
            kind: "name narrow",
            cell: (row) => inputLink(row.smallest_input),
            key: (row) => row.smallest_input,
        },
    ],
};

function dictionaryOffer() {
    const lines = [...new Set(report.blockers.flatMap(({ wanted }) => wanted))];
    if (lines.length === 0) return undefined;
    const href = URL.createObjectURL(new Blob(lines.map((line) => `${line}\n`)));
    const attributes = { href, download: "blockers.dict", "data-control": "dictionary" };
    return element(
        "p",
        { class: "preface" },
        element(
            "a",
            attributes,
            `Download a dictionary of the ${counted(lines.length, "wanted value")}`,
        ),
        " for ",
        element("code", {}, "fuzz -x"),
        ", or write it with ",
        element("code", {}, "cov --format dictionary"),
        ".",
    );
}

export function blockerList() {
    const dependence = {
        key: "depends",
        label: "Depends on",
        all: "All kinds",
        choices: Object.entries(dependences),
        choiceOf: (row) => row.depends_on,
    };
    return new List({
        ...blockerRows,
        noun: "blockers",
        rows: report.blockers,
        text: (row) => [
            [row.location, row.function, row.source, row.description, row.smallest_input],
            row.disassembly.map((each) => [each.text, each.note]),
            row.wanted,
        ],
        filters: [moduleFilter(), dependence],
        sortedBy: "rank",
        preface: dictionaryOffer(),
        checks: { open: isBlocker },
    });
}
