// The embedded JSON report, and the ways to look things up in it.

import { hex, visible } from "./elements.js";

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

export function moduleFieldOf(location) {
    return location.slice(0, Math.max(0, location.lastIndexOf("+")));
}

for (const module of report.modules) module.functionList = [];
report.functions.forEach((each, index) => {
    const label = each.name ?? each.location;
    Object.assign(each, { index, label, offset: offsetOf(each.location), blockers: [] });
    report.modules[each.module].functionList.push(each);
    report.modules[each.module].field = moduleFieldOf(each.location);
});

// A module's `key` names it in an address, and its `label` to the reader. Both tell apart two
// modules with one name.
for (const module of report.modules) {
    const { name, path, identity, field = name } = module;
    const hasNamesake = report.modules.some((other) => other !== module && other.name === name);
    module.key = hasNamesake ? `${field}@${identity}` : field;
    module.label = hasNamesake ? (path ?? module.key) : name;
}

/** A place is a location with its module's key, so that it has one meaning in the report. */
export function placeOf({ module, offset }) {
    return `${report.modules[module].key}+${hex(offset)}`;
}

/** The position of a place's module, or -1, and its offset. */
export function parsePlace(place) {
    const module = report.modules.findIndex(({ key }) => key === moduleFieldOf(place));
    return { module, offset: /\+0x[\da-f]+$/i.test(place) ? offsetOf(place) : Number.NaN };
}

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

export const blockersByPlace = new Map();
report.blockers.forEach((blocker, index) => {
    Object.assign(blocker, { rank: index + 1, offset: offsetOf(blocker.location) });
    blockersByPlace.set(placeOf(blocker), blocker);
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
