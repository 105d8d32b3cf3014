// One function: its facts, and its blocks with the ways between them.

import {
    codeAddress,
    codeLink,
    functionAt,
    inputLink,
    listingOf,
    moduleOf,
    offsetOf,
} from "./data.js";
import { counted, element, hex, keyValues, meter, number, percent } from "./elements.js";
import { instructionLine } from "./lists.js";

/** 0 for never, and then a step for each two powers of ten. */
function heatOf(hits) {
    return hits === 0 ? 0 : Math.min(4, 1 + Math.floor(Math.log10(hits) / 2));
}

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

function wayLink(holder, block, { kind, to, hits }) {
    const target = functionAt(moduleOf(to, holder.module), offsetOf(to));
    let name = target?.offset === offsetOf(to) ? target.label : to;
    if (target === holder) name = hex(offsetOf(to));
    const isDecision = kind !== "call" && kind !== "jump";
    const count = isDecision && block.hits > 0 && (hits === 0 ? " · never" : ` · ${number(hits)}`);
    const verb = kind.replace("indirect-", "").replace("-", " ");
    const link = codeLink(to, [`${verb} → ${name}`, count], holder.module);
    link.className = hits === 0 && block.hits > 0 ? "tag warning" : "tag";
    return link;
}

function blockerNote({ rank, description, behind, smallest_input: input }) {
    const amount = `${counted(behind.blocks, "block")} and ${counted(behind.functions, "function")}`;
    return element(
        "div",
        { class: "blocker" },
        element("strong", {}, `Blocker ${number(rank)}`),
        `: ${description}, with ${amount} behind it. Smallest input: `,
        inputLink(input),
    );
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
            element("a", { href: codeAddress(holder.module, offset) }, hex(offset)),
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
                "data-start": start,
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
    const most = 12;
    const share = (each) =>
        each.total > 0 && [
            meter(each),
            `${percent(each)}, ${number(each.covered)} of ${number(each.total)}`,
        ];
    const blockers = holder.blockers.slice(0, most).map(({ module, offset, behind }) => {
        const link = element("a", { href: codeAddress(module, offset) }, hex(offset));
        return element("div", {}, link, ` ${counted(behind.blocks, "block")} behind`);
    });
    const more = holder.blockers.length > most && `and ${holder.blockers.length - most} more`;
    return element(
        "aside",
        { class: "card" },
        element("h1", {}, holder.label),
        keyValues([
            ["Location", holder.name && holder.location],
            ["Source", holder.source],
            ["Uses", holder.uses && `“${holder.uses}”`],
            ["Calls", holder.reached ? number(holder.calls) : "never reached"],
            ["Blocks", share(holder.blocks)],
            ["Branch ways", share(holder.branches)],
            ["Blockers", blockers.length > 0 && [blockers, more]],
        ]),
    );
}

export async function functionView(holder) {
    const blocks = await listingOf(holder);
    const absent = "The page had no room for this disassembly. Cover less code with --module.";
    const listing = blocks
        ? blockElements(holder, blocks)
        : element("p", { class: "body" }, absent);
    return element(
        "section",
        { class: "function" },
        functionFacts(holder),
        element("div", { class: "panel" }, listing),
    );
}

/** Moves the focus to the block that holds `offset`. */
export function showBlock(view, offset) {
    const blocks = [...view.querySelectorAll(".block")];
    const block = blocks.findLast((each) => Number(each.dataset.start) <= offset);
    view.querySelector(".current")?.classList.remove("current");
    block?.classList.add("current");
    block?.focus({ preventScroll: true });
    if (block && offset > Number(blocks[0].dataset.start)) {
        const lines = [...block.querySelectorAll(".instruction")];
        const line = lines.findLast((each) => Number(each.firstChild.textContent) <= offset);
        line.scrollIntoView({ block: "center" });
    } else {
        window.scrollTo(0, 0);
    }
}
