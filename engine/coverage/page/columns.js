// The columns, lines and filter that several tables have.

import { report } from "./data.js";
import { breakable, element, fraction, meter, number, percent } from "./elements.js";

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

/** Names the function that a row is about, after `words`. */
export function holderLine(words, name) {
    return element("div", { class: "holder muted" }, `${words} `, breakable(name));
}

/** @returns {import("./list.js").Filter} */
export function moduleFilter() {
    return {
        key: "module",
        label: "Module",
        all: "All modules",
        choices: report.modules.map(({ key, label }) => [key, label]),
        choiceOf: (row) => report.modules[row.module].key,
    };
}
