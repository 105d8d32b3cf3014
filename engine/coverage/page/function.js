// One function: its facts, and its blocks with the ways between them.

import { blockerNote, blocksBehind, isBlocker } from "./blocker.js";
import { functionAt, listingOf, moduleOf, offsetOf, parsePlace, placeOf, report } from "./data.js";
import {
    counted,
    element,
    hex,
    instructionLine,
    isLong,
    keyValues,
    meter,
    number,
    percent,
} from "./elements.js";
import { markCurrent } from "./focus.js";
import { blockerAddress, codeAddress, codeLink } from "./links.js";
import { scrollAnchorTo } from "./scroll.js";
import { currentState } from "./state.js";

/** 0 for never, and then a step for each two powers of ten. */
function heatOf(hits) {
    return hits === 0 ? 0 : Math.min(4, 1 + Math.floor(Math.log10(hits) / 2));
}

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

function wayLink(holder, block, { kind, to, hits }) {
    const target = functionAt(moduleOf(to, holder.module), offsetOf(to));
    let name = target?.offset === offsetOf(to) ? target.label : to;
    // A long name is not repeated under the instruction that has it as its note.
    if (isLong(name) && block.code.at(-1).note === name) name = to;
    if (target === holder) name = hex(offsetOf(to));
    const isDecision = kind !== "call" && kind !== "jump";
    const count = isDecision && block.hits > 0 && (hits === 0 ? " · never" : ` · ${number(hits)}`);
    const verb = kind.replace("indirect-", "").replace("-", " ");
    const link = codeLink(to, [`${verb} → ${name}`, count], holder.module);
    link.className = hits === 0 && block.hits > 0 ? "tag warning" : "tag";
    return link;
}

/** For each offset, the last instructions of the blocks that branch to it. */
function sourcesIn(holder, blocks) {
    const sources = new Map();
    for (const { ways, code } of blocks) {
        for (const { kind, to } of ways) {
            if (kind === "not-taken" || moduleOf(to, holder.module) !== holder.module) continue;
            if (!sources.has(offsetOf(to))) sources.set(offsetOf(to), []);
            sources.get(offsetOf(to)).push(code.at(-1).offset);
        }
    }
    return sources;
}

function blockHead(holder, { source }, sources = []) {
    const most = 8;
    const links = sources
        .slice(0, most)
        .map((offset) => [
            " ",
            element("a", { href: codeAddress({ module: holder.module, offset }) }, hex(offset)),
        ]);
    const more = sources.length > most && ` and ${sources.length - most} more`;
    const parts = [
        links.length > 0 && element("span", {}, "from", links, more),
        source && element("span", { class: "source" }, source),
    ];
    return parts.some(Boolean) && element("div", { class: "head" }, parts);
}

function blockElements(holder, blocks) {
    const sources = sourcesIn(holder, blocks);
    const blockers = new Map(holder.blockers.map((each) => [each.offset, each]));
    return blocks.map((block) => {
        const { start, hits, code, ways } = block;
        const blocker = blockers.get(code.at(-1).offset);
        const gutter = { class: `hits shade-${heatOf(hits)}`, title: counted(hits, "hit") };
        const links = ways.map((way) => wayLink(holder, block, way));
        return element(
            "div",
            {
                class: hits === 0 ? "block missed" : "block",
                tabindex: "-1",
                "data-item": start,
                style: `--lines: ${code.length + Math.sign(ways.length)}`,
            },
            element("div", gutter, hits === 0 ? "never" : compact(hits)),
            element(
                "div",
                { class: "body" },
                blockHead(holder, block, sources.get(start)),
                element("div", { class: "code" }, code.map(instructionLine)),
                blocker && blockerNote(blocker),
                links.length > 0 &&
                    element(
                        "div",
                        { class: ways[1]?.kind === "indirect-jump" ? "ways many" : "ways" },
                        links,
                    ),
            ),
        );
    });
}

function functionFacts(holder) {
    const module = report.modules[holder.module];
    const most = 12;
    const share = (each) =>
        each.total > 0 && [
            meter(each),
            `${percent(each)}, ${number(each.covered)} of ${number(each.total)}`,
        ];
    const blockers = holder.blockers.slice(0, most).map((each) => {
        const attributes = { href: blockerAddress(each), "data-control": `blocker-${each.rank}` };
        const link = element("a", attributes, hex(each.offset));
        return element("div", {}, link, ` ${blocksBehind(each)} behind`);
    });
    const more = holder.blockers.length > most && `and ${holder.blockers.length - most} more`;
    return element(
        "aside",
        { class: "card" },
        element("h1", {}, holder.label),
        keyValues([
            ["Location", holder.name && holder.location],
            ["Module", module.label !== module.name && module.label],
            ["Source", holder.source],
            ["Uses", holder.uses && `“${holder.uses}”`],
            ["Calls", holder.reached ? number(holder.calls) : "never reached"],
            ["Blocks", share(holder.blocks)],
            ["Branch ways", share(holder.branches)],
            ["Blockers", blockers.length > 0 && [blockers, more]],
        ]),
    );
}

/** The position of the block that holds `offset`; for padding, of the block before it. */
function blockPosition(blocks, offset) {
    return Math.max(
        0,
        blocks.findLastIndex(({ start }) => start <= offset),
    );
}

/**
 * A block that is out of sight has a guessed height. Those just above `block` are given their real
 * one, or they would push it away once it has been scrolled to.
 */
function layOutAbove(block) {
    const { top } = block.getBoundingClientRect();
    let each = block;
    for (let count = 0; each && count < 40; ++count, each = each.previousElementSibling)
        each.classList.add("laid-out");
    scrollAnchorTo(block, top);
}

/** The keys of the state that a function's view has. */
export const functionChecks = { at: () => true, open: isBlocker };

/** @returns {Promise<import("./views.js").View>} */
export async function functionView(holder) {
    const blocks = await listingOf(holder);
    const absent = "The page had no room for this disassembly. Cover less code with --module.";
    const items = blocks ? blockElements(holder, blocks) : [];
    const listing = element(
        "div",
        { class: "panel" },
        blocks ? items : element("p", { class: "body" }, absent),
    );
    return {
        element: element("section", { class: "function" }, functionFacts(holder), listing),
        update({ at }) {
            if (!blocks) return;
            const { offset } = parsePlace(at);
            const position = blockPosition(blocks, offset);
            const line = blocks[position].code.findLastIndex((each) => each.offset <= offset);
            markCurrent(listing, items[position]);
            listing.querySelector(".marked")?.classList.remove("marked");
            items[position].querySelector(".code").children[line]?.classList.add("marked");
            layOutAbove(items[position]);
        },
        selection(item, focused) {
            const position = items.indexOf(item);
            const { start, code } = blocks[position];
            const selected = parsePlace(currentState().at).offset;
            let offset = blockPosition(blocks, selected) === position ? selected : start;
            // The ways out of a block, and its blocker, belong to its last instruction.
            if (focused.closest(".ways, .blocker")) offset = code.at(-1).offset;
            return { at: placeOf({ module: holder.module, offset }) };
        },
    };
}
