// One blocker: what it compares, and what would turn it. The state's `open` says whose details are
// shown, in whichever view. They go into the `.details` of the row or block that has its button.

import { blockersByPlace, offsetOf, placeOf } from "./data.js";
import { copyable, counted, element, hex, keyValues, number } from "./elements.js";
import { codeLink, inputLink } from "./links.js";
import { scrollAnchorTo } from "./scroll.js";
import { amend, currentState } from "./state.js";

/** The words for each `depends_on`, in the order of rank. */
export const dependences = {
    input: "An input could turn it",
    unknown: "Not seen to depend on the input",
    setting: "Needs another option or setting",
};

export function isBlocker(place) {
    return blockersByPlace.has(place);
}

/** The instruction that a blocker's branch is decided by, as `{ offset, text, note }`, if known. */
export function compareInstruction({ compare, disassembly }) {
    if (!compare) return undefined;
    const offset = offsetOf(compare.location);
    return disassembly.find((each) => each.offset === offset) ?? { offset, text: compare.text };
}

/** How many blocks are behind a blocker. In a large program, some counts are upper bounds. */
export function blocksBehind({ behind }) {
    return `${behind.is_exact ? "" : "at most "}${counted(behind.blocks, "block")}`;
}

function valueList(values) {
    return values.map((value, index) => [index > 0 && ", ", element("code", {}, value)]);
}

function compareFact(blocker) {
    const { location } = blocker.compare;
    const { text, note } = compareInstruction(blocker);
    const code = element(
        "code",
        {},
        text,
        note && element("span", { class: "note" }, ` ; ${note}`),
    );
    return [code, " at ", codeLink(location, location, blocker.module)];
}

function sideLine({ operand, values, has_more: hasMore }) {
    const seen = values.length > 0 ? valueList(values) : "none recorded";
    return element("div", {}, element("code", {}, operand), ": ", seen, hasMore && " and others");
}

function bytesFact({ input, first, last }) {
    const bytes = first === last ? `byte ${first}` : `bytes ${first} to ${last}`;
    return [`${bytes} of `, inputLink(input)];
}

function caseLine({ to, values }, module) {
    const cases = values.length > 0 ? valueList(values) : "a case";
    return element("div", {}, cases, " → ", codeLink(to, hex(offsetOf(to)), module));
}

function shellWord(text) {
    return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function blockerDetails(blocker) {
    const { compare, input_bytes: bytes, missing_cases: cases, wanted, focus, module } = blocker;
    const caseLines = cases.map((each) => caseLine(each, module));
    return keyValues([
        ["Compare", compare && compareFact(blocker)],
        ["Values seen", compare?.sides.length > 0 && compare.sides.map(sideLine)],
        ["Input offset", bytes && bytesFact(bytes)],
        ["Dictionary", wanted.length > 0 && copyable("the dictionary", wanted.join("\n"))],
        ["For fuzz", focus && copyable("the option", `--focus ${shellWord(focus)}`)],
        ["Source", blocker.source],
        ["Smallest input", inputLink(blocker.smallest_input)],
        // There can be hundreds, so they come last.
        ["Missing cases", cases.length > 0 && element("div", { class: "cases" }, caseLines)],
    ]);
}

/** The button that shows and hides a blocker's details. */
export function detailsButton(blocker) {
    const place = placeOf(blocker);
    const click = ({ currentTarget: button }) => {
        // The details that close may be above the button, which must not move.
        const { top } = button.getBoundingClientRect();
        amend({ open: currentState().open === place ? undefined : place });
        scrollAnchorTo(button, top);
    };
    const attributes = { type: "button", "data-opens": place, "aria-expanded": "false", click };
    return element("button", attributes, "Details");
}

export function detailsSlot() {
    return element("div", { class: "details" });
}

/** Shows the details of the blocker at the place `open`, if `root` has it, and of no other. */
export function showOpenBlocker(root, open) {
    for (const button of root.querySelectorAll("[data-opens]")) {
        const isOpen = button.dataset.opens === open;
        if (button.ariaExpanded === String(isOpen)) continue;
        button.ariaExpanded = String(isOpen);
        const slot = button.closest("[data-item]").querySelector(".details");
        slot.replaceChildren(...(isOpen ? [blockerDetails(blockersByPlace.get(open))] : []));
    }
}

/** What stands under a blocker's branch in the disassembly. */
export function blockerNote(blocker) {
    const { rank, description, behind, depends_on: dependence } = blocker;
    const amount = `${blocksBehind(blocker)} and ${counted(behind.functions, "function")}`;
    return element(
        "div",
        { class: "blocker" },
        element("strong", {}, `Blocker ${number(rank)}`),
        `: ${description}, with ${amount} behind it. ${dependences[dependence]}. `,
        detailsButton(blocker),
        detailsSlot(),
    );
}
