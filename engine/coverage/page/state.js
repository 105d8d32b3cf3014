// Holds the one state of the page, and keeps the address equal to it. A change within a view
// rewrites the present entry of the history, so that only following a link adds one.

import { addressOf } from "./address.js";

let presentState = { view: "summary" };
let stateWatcher;
let writeTimes = [];
let writeTimer;

/** @returns {import("./address.js").State} */
export function currentState() {
    return presentState;
}

/** Writes the state to the address at once. */
export function writeAddress() {
    clearTimeout(writeTimer);
    const address = addressOf(presentState);
    if (address === location.hash) return;
    writeTimes.push(performance.now());
    history.replaceState(null, "", address);
}

/** Browsers refuse more than 100 writes in ten seconds, which a key that is held down would make. */
function writeAddressSoon() {
    writeTimes = writeTimes.filter((time) => performance.now() - time < 10_000);
    clearTimeout(writeTimer);
    if (writeTimes.length < 40) writeAddress();
    else writeTimer = setTimeout(writeAddress, 200);
}

/** Starts from the state of a new address. Until `watchState` is called, `amend` does nothing. */
export function resetState(state) {
    presentState = state;
    stateWatcher = undefined;
    writeAddress();
}

/** Calls `watcher(state)` now, and after each `amend`. */
export function watchState(watcher) {
    stateWatcher = watcher;
    watcher(presentState);
}

/** Changes some keys of the state. `undefined` gives a key its default. */
export function amend(changes) {
    if (!stateWatcher) return;
    presentState = { ...presentState, ...changes };
    writeAddressSoon();
    stateWatcher(presentState);
}
