// Shows what the address says: at the start, after a link, and on going back or forward.

import { addressOf, filterKeys, parseAddress } from "./address.js";
import { showOpenBlocker } from "./blocker.js";
import { visible } from "./elements.js";
import { focusChanges, focusTarget } from "./focus.js";
import { rememberScroll, restoreScroll, revealTarget } from "./scroll.js";
import { amend, currentState, resetState, watchState, writeAddress } from "./state.js";
import { checkState, viewOf } from "./views.js";

export const main = document.querySelector("main");
export const tabs = [...document.querySelectorAll("nav a")];

/** The view in the document, or nothing while the next is being made. */
let shownView;

function tabOf({ view }) {
    return tabs.find((tab) => tab.dataset.view === (view === "code" ? "functions" : view));
}

function showState(state) {
    showOpenBlocker(main, state.open);
    // A tab leads to all of its rows, at the place where the reader last was among them.
    if (state.view !== "code" && !filterKeys.some((key) => state[key]))
        tabOf(state).href = addressOf({ ...state, focus: undefined });
}

function showNotice(text = "") {
    document.getElementById("notice").textContent = visible(text);
}

/** `cause` is `start`, `link` or `history`. */
async function showAddress(cause) {
    if (shownView) rememberScroll(main, addressOf(currentState()));
    const { state, notice } = checkState(parseAddress(location.hash));
    shownView = undefined;
    main.ariaBusy = "true";
    resetState(state);
    const view = await viewOf(state);
    // The reader has gone on meanwhile.
    if (state !== currentState()) return;

    showNotice(notice);
    if (main.firstChild !== view.element) main.replaceChildren(view.element);
    for (const tab of tabs) tab.ariaCurrent = tab === tabOf(state) ? "page" : null;
    watchState((changed) => {
        view.update(changed);
        showState(currentState());
    });
    const target = focusTarget(main, state);
    (target ?? (cause === "start" ? null : tabOf(state)))?.focus({ preventScroll: true });
    if (notice) window.scrollTo(0, 0);
    else if (cause !== "history" || !restoreScroll(main, addressOf(state))) revealTarget(target);
    shownView = view;
    main.ariaBusy = null;
}

/** Adds an entry to the history, unless the reader is at `address` already. */
export function goTo(address) {
    writeAddress();
    if (address !== location.hash) history.pushState(null, "", address);
    showAddress("link");
}

function onClick(event) {
    const link = event.target.closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    // Not every browser focuses a link that is clicked, and going back must find it.
    link.focus({ preventScroll: true });
    goTo(link.getAttribute("href"));
}

export function startNavigation() {
    history.scrollRestoration = "manual";
    document.addEventListener("click", onClick);
    main.addEventListener("focusin", ({ target }) => {
        if (shownView) amend(focusChanges(shownView, target));
    });
    window.addEventListener("popstate", () => showAddress("history"));
    showAddress("start");
}
