// Which rows of a list a state asks for, and in what order.

import { placesMeantBy } from "./places.js";

/** The name of a column in an address. */
export function columnName({ title }) {
    return title.toLowerCase().replaceAll(" ", "-");
}

/** The order that a column has when it is first sorted by. */
export function usualOrder({ key, ascending }, rows) {
    const isText = rows.length > 0 && typeof key(rows[0]) === "string";
    return isText || ascending ? "ascending" : "descending";
}

/** The `column` that a state sorts a list by, and the `order`. */
export function sortingOf({ columns, rows, sortedBy }, state) {
    const column = columns.find((each) => columnName(each) === (state.sort ?? sortedBy));
    return { column, order: state.order ?? usualOrder(column, rows) };
}

/**
 * Gives the `rows` that pass the filters and the search, in order, and the `places` that the search
 * means if it is an address. A row that holds such a place matches too.
 * @param {import("./list.js").ListSpec} spec
 */
export function queryRows(spec, state) {
    const search = state.search ?? "";
    const words = search.toLowerCase().split(" ").filter(Boolean);
    const places = placesMeantBy(search);
    const holders = new Set(places.map(({ holder }) => holder));
    const matchesSearch = (row) => {
        row.searched ??= spec.text(row).flat(Infinity).join(" ").toLowerCase();
        return holders.has(row) || words.every((word) => row.searched.includes(word));
    };
    const filters = spec.filters.filter(({ key }) => state[key]);
    const rows = spec.rows.filter(
        (row) =>
            filters.every(({ key, choiceOf }) => choiceOf(row) === state[key]) &&
            (words.length === 0 || matchesSearch(row)),
    );
    const { column, order } = sortingOf(spec, state);
    const [key, sign] = [column.key, order === "ascending" ? 1 : -1];
    rows.sort((one, other) => sign * ((key(one) > key(other)) - (key(one) < key(other))));
    return { rows, places };
}
