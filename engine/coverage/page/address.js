// The state of the view, and its spelling in the address: `#VIEW?KEY=VALUE&KEY=VALUE`.

/**
 * All that decides what the page shows. Each value is text, and one that is absent has its default.
 * @typedef {object} State
 * @property {string} view `summary`, `functions`, `blockers`, `inputs` or `code`.
 * @property {string} [at] In `code`, the place of the selected instruction.
 * @property {string} [module] A filter: the key of a module.
 * @property {string} [reach] A filter of functions.
 * @property {string} [depends] A filter of blockers.
 * @property {string} [outcome] A filter of inputs.
 * @property {string} [search]
 * @property {string} [sort] The name of a column.
 * @property {string} [order] `ascending` or `descending`.
 * @property {string} [rows] How many rows are drawn.
 * @property {string} [row] The id of the selected row.
 * @property {string} [open] The place of the blocker whose details are shown.
 * @property {string} [focus] A control's name, or a link's position in the selected row or block.
 */

/** The keys that can hide rows of a list. */
export const filterKeys = ["module", "reach", "depends", "outcome", "search"];

/** The keys after `view`, in the order in which they are written and checked. */
export const stateKeys = ["at", ...filterKeys, "sort", "order", "rows", "row", "open", "focus"];

/** @param {State} state */
export function addressOf(state) {
    const pairs = stateKeys.filter((key) => state[key]).map((key) => [key, state[key]]);
    // A plus sign stands for itself, so that a location reads as it does everywhere else.
    const query = String(new URLSearchParams(pairs))
        .replaceAll("+", "%20")
        .replace(/%(2B|2C|2F|3A|40)/g, decodeURIComponent);
    return `#${state.view}${query && "?"}${query}`;
}

/**
 * Takes any fragment, and checks nothing: the result may have keys and values that no view knows.
 * @returns {State}
 */
export function parseAddress(fragment) {
    const [, view, query] = fragment.match(/^#?([^?]*)\??(.*)$/s);
    const pairs = [...new URLSearchParams(query.replaceAll("+", "%2B"))];
    return { ...Object.fromEntries(pairs.filter(([, value]) => value)), view: view || "summary" };
}
