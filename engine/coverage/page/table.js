// Draws the rows of a table.

import { element } from "./elements.js";

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {Function} cell Gives the content for a row, and for the places that the search means.
 * @property {string} [help]
 * @property {string} [kind] Its CSS class.
 * @property {Function} [key] What a row sorts by. Numbers start with the largest.
 * @property {boolean} [ascending] Its numbers start with the smallest.
 *
 * @typedef {object} RowLayout
 * @property {Column[]} columns
 * @property {Function} idOf Gives the text that names a row in an address.
 * @property {Function} [details] Gives what goes under a row, across all columns, if anything.
 * @property {Function} [groupOf] Gives the heading that a row goes under. Like rows must be adjacent.
 */

/**
 * A `tbody` for each of `rows` from the position `first` on, and for each heading of a group.
 * @param {RowLayout} layout
 */
export function tableBodies({ columns, idOf, details, groupOf }, rows, first = 0, places = []) {
    const across = (tag, content) =>
        element("tr", {}, element(tag, { colspan: columns.length }, content));
    return rows.slice(first).flatMap((row, index) => {
        const cells = columns.map(({ kind, cell }) =>
            element("td", { class: kind }, cell(row, places)),
        );
        const under = details?.(row);
        const body = element(
            "tbody",
            { "data-item": idOf(row), class: groupOf && "grouped" },
            element("tr", {}, cells),
            under && across("td", under),
        );
        const before = rows[first + index - 1];
        if (!groupOf || (before && groupOf(before) === groupOf(row))) return [body];
        return [element("tbody", { class: "group" }, across("th", groupOf(row))), body];
    });
}

/** The row of headings. `contentOf(column)` gives what stands in each. */
export function tableHead(columns, contentOf = ({ title }) => title) {
    const headings = columns.map((column) =>
        element("th", { class: column.kind, scope: "col", title: column.help }, contentOf(column)),
    );
    return element("thead", {}, element("tr", {}, headings));
}

/** @param {RowLayout} layout */
export function plainTable(layout, rows) {
    const table = element("table", {}, tableHead(layout.columns), tableBodies(layout, rows));
    return element("div", { class: "panel" }, table);
}

/** The changes to the state that select the row `item`. */
export function rowSelection(item) {
    return { row: item.dataset.item };
}
