// The keys of the page.

import { addressOf } from "./address.js";
import { focusItem } from "./focus.js";
import { goTo, main, tabs } from "./navigation.js";

function allItems() {
    return [...main.querySelectorAll("[data-item]")];
}

/** Moves the focus by `step` rows or blocks. From outside of them, it goes to the selected one. */
function moveFocus(step) {
    const items = allItems();
    const at = items.findIndex((item) => item.contains(document.activeElement));
    focusItem(at >= 0 ? items[at + step] : (main.querySelector(".current") ?? items[0]));
}

function focusFirstResult() {
    const place = main.querySelector(".found a");
    if (place) place.focus();
    else focusItem(allItems()[0]);
}

function focusSearch() {
    const search = main.querySelector("input");
    if (!search) goTo(addressOf({ view: "functions", focus: "search" }));
    search?.focus();
    search?.select();
}

export function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.matches("input, select")) {
        if (!event.target.matches("input") || !["Enter", "ArrowDown"].includes(event.key)) return;
        focusFirstResult();
    } else if (event.key === "/") {
        focusSearch();
    } else if (event.key === "j" || event.key === "k") {
        moveFocus(event.key === "j" ? 1 : -1);
    } else if (/^[1-4]$/.test(event.key)) {
        goTo(tabs[event.key - 1].getAttribute("href"));
    } else {
        return;
    }
    event.preventDefault();
}
