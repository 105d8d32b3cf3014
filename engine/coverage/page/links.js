// Addresses of, and links to, the things in the report.

import { addressOf } from "./address.js";
import { functionAt, moduleOf, offsetOf, placeOf } from "./data.js";
import { breakable, element } from "./elements.js";

/** The address of an instruction. `where` has a `module` and an `offset`. */
export function codeAddress(where) {
    return addressOf({ view: "code", at: placeOf(where) });
}

/** The address of a blocker's branch, with its details shown. */
export function blockerAddress(blocker) {
    return addressOf({ view: "code", at: placeOf(blocker), open: placeOf(blocker) });
}

export function moduleAddress({ key }) {
    return addressOf({ view: "functions", module: key });
}

/** A link to a location; only its text if no function is there. */
export function codeLink(location, text = location, near = -1) {
    const [module, offset] = [moduleOf(location, near), offsetOf(location)];
    if (!functionAt(module, offset)) return element("span", {}, text);
    return element("a", { href: codeAddress({ module, offset }), title: location }, text);
}

export function inputLink(path) {
    const href = addressOf({ view: "inputs", search: path, row: path });
    return element("a", { href, title: path }, breakable(path.slice(path.lastIndexOf("/") + 1)));
}
