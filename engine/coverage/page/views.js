// The views, and which states each can show.

import { stateKeys } from "./address.js";
import { blockerList } from "./blocker_list.js";
import { functionAt, parsePlace, report } from "./data.js";
import { functionChecks, functionView } from "./function.js";
import { functionList } from "./function_list.js";
import { inputList } from "./input_list.js";
import { summaryView } from "./summary.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {Function} update Makes the element, which is in the document, show a state.
 * @property {Function} selection Gives the changes to the state for the focus being in an item.
 * @property {object} [checks] For each key of the state that it has, whether a value is possible.
 *     A check also gets the state of the keys before its own.
 */

const viewMakers = new Map([
    ["summary", summaryView],
    ["functions", functionList],
    ["blockers", blockerList],
    ["inputs", inputList],
]);
const madeViews = new Map();
let lastFunction = {};

function namedView(name) {
    if (!madeViews.has(name)) madeViews.set(name, viewMakers.get(name)());
    return madeViews.get(name);
}

function holderOf({ at = "" }) {
    const { module, offset } = parsePlace(at);
    return functionAt(module, offset);
}

/** The view of a state that has been checked; for a function, a promise of it. */
export function viewOf(state) {
    if (state.view !== "code") return namedView(state.view);
    const holder = holderOf(state);
    if (lastFunction.holder !== holder) lastFunction = { holder, view: functionView(holder) };
    return lastFunction.view;
}

/**
 * Gives the `state` nearest to `asked` that this report can show and, if the two differ, a `notice`
 * that says how.
 */
export function checkState(asked) {
    const { view, ...rest } = asked;
    if (view === "code" && !holderOf(asked)) {
        const module = report.modules[parsePlace(asked.at ?? "").module]?.key;
        const notice = `No function of this report is at “${asked.at ?? ""}”, so this is the list of functions.`;
        return { state: { view: "functions", module }, notice };
    }
    if (view !== "code" && !viewMakers.has(view)) {
        const notice = `This report has no view “${view}”, so this is the summary.`;
        return { state: { view: "summary" }, notice };
    }
    const checks = {
        focus: () => true,
        ...(view === "code" ? functionChecks : namedView(view).checks),
    };
    const state = { view };
    for (const key of stateKeys) {
        if (rest[key] && checks[key]?.(rest[key], state)) state[key] = rest[key];
    }
    const dropped = Object.entries(rest).filter(([key]) => !Object.hasOwn(state, key));
    if (dropped.length === 0) return { state };
    const parts = dropped.map(([key, value]) => `“${key}=${value}”`).join(", ");
    return { state, notice: `Left out of the address, as this view has no such thing: ${parts}.` };
}
