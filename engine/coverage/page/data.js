// The embedded JSON report, the ways to look things up in it, and links to its code.

import { element, visible } from "./elements.js";

function parseVisibly(json) {
    const visit = (object) => {
        for (const key in object) {
            const value = object[key];
            if (typeof value === "string") object[key] = visible(value);
            else if (typeof value === "object") visit(value);
        }
        return object;
    };
    return visit(JSON.parse(json));
}

export const report = parseVisibly(document.getElementById("report").textContent);

export function offsetOf(location) {
    return Number(location.slice(location.lastIndexOf("+") + 1));
}

function moduleFieldOf(location) {
    return location.slice(0, location.lastIndexOf("+"));
}

for (const module of report.modules) module.functionList = [];
report.functions.forEach((each, index) => {
    const label = each.name ?? each.location;
    Object.assign(each, { index, label, offset: offsetOf(each.location), blockers: [] });
    report.modules[each.module].functionList.push(each);
    report.modules[each.module].field = moduleFieldOf(each.location);
});

/** The position of a location's module, or -1. Of two with one name, `near` is preferred. */
export function moduleOf(location, near) {
    const field = moduleFieldOf(location);
    if (report.modules[near]?.field === field) return near;
    return report.modules.findIndex((module) => module.field === field);
}

/** The function that holds `offset`. There is none for a stub. */
export function functionAt(module, offset) {
    const list = report.modules[module]?.functionList ?? [];
    let low = 0;
    for (let high = list.length; low < high; ) {
        const middle = (low + high) >> 1;
        if (list[middle].offset <= offset) low = middle + 1;
        else high = middle;
    }
    const found = list[low - 1];
    return found && offset < found.offset + found.size ? found : undefined;
}

report.blockers.forEach((blocker, index) => {
    Object.assign(blocker, { rank: index + 1, offset: offsetOf(blocker.location) });
    functionAt(blocker.module, blocker.offset)?.blockers.push(blocker);
});

let packedListings;

function withOffsets(block) {
    let next = block.start;
    const code = block.code.map(([length, text, note]) => {
        next += length;
        return { offset: next - length, text, note };
    });
    return { ...block, code };
}

/** A function's blocks, or nothing if the page had no room for them. */
export async function listingOf({ index }) {
    packedListings ??= JSON.parse(document.getElementById("listings").textContent);
    const { inAPack, packs } = packedListings;
    const packed = Uint8Array.from(atob(packs[Math.floor(index / inAPack)]), (character) =>
        character.charCodeAt(0),
    );
    const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
    const blocks = parseVisibly(await new Response(stream).text())[index % inAPack];
    return blocks?.map(withOffsets);
}

export function codeAddress(module, offset) {
    return `#code/${module}/${offset.toString(16)}`;
}

/** A link to a location; only its text if no function is there. */
export function codeLink(location, text = location, near = -1) {
    const module = moduleOf(location, near);
    if (!functionAt(module, offsetOf(location))) return element("span", {}, text);
    return element("a", { href: codeAddress(module, offsetOf(location)), title: location }, text);
}

export function inputLink(path) {
    const name = path.slice(path.lastIndexOf("/") + 1);
    return element("a", { href: `#inputs/${encodeURIComponent(path)}`, title: path }, name);
}
