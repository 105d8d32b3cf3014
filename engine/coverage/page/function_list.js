// The list of functions.

import { countColumn, moduleFilter, shareColumn } from "./columns.js";
import { placeOf, report } from "./data.js";
import { breakable, element } from "./elements.js";
import { codeAddress } from "./links.js";
import { List } from "./list.js";

/** If the search is an address in the function, the link goes there. */
function functionCell(row, places) {
    const { label, name, location, uses } = row;
    const href = codeAddress(places.find(({ holder }) => holder === row) ?? row);
    const clue = name ? location : uses && `uses “${uses}”`;
    return [
        element("a", { href }, breakable(label)),
        clue && [" ", element("span", { class: "clue" }, clue)],
    ];
}

export function functionList() {
    const reach = {
        key: "reach",
        label: "Reach",
        all: "Reached or not",
        choices: [
            ["reached", "Reached"],
            ["never", "Never reached"],
        ],
        choiceOf: (row) => (row.reached ? "reached" : "never"),
    };
    return new List({
        noun: "functions",
        rows: report.functions,
        idOf: placeOf,
        text: (row) => [row.name, row.location, row.uses, row.source],
        filters: [moduleFilter(), reach],
        sortedBy: "missed",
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
