// The map: a box for each module and in it a tile for each function, with areas by bytes of code.

import { placeOf, report } from "./data.js";
import { counted, element, fraction, hex, percent } from "./elements.js";
import { controlNamed } from "./focus.js";
import { codeAddress, moduleAddress } from "./links.js";

function sum(numbers) {
    return numbers.reduce((total, each) => total + each, 0);
}

/** Gives each item a `box` within `whole`: the squarified layout of Bruls and others. */
function squarify(items, whole) {
    const free = { ...whole };
    const scale = (whole.width * whole.height) / sum(items.map((item) => item.size));
    for (let end = 0; end < items.length; ) {
        const side = Math.min(free.width, free.height);
        const worstShape = (row) => {
            const areas = row.map((item) => item.size * scale);
            const square = (sum(areas) / side) ** 2;
            return Math.max(Math.max(...areas) / square, square / Math.min(...areas));
        };
        const row = [items[end++]];
        while (end < items.length && worstShape([...row, items[end]]) <= worstShape(row))
            row.push(items[end++]);
        const area = sum(row.map((item) => item.size)) * scale;
        const [along, length, across, depth] =
            free.width >= free.height
                ? ["top", "height", "left", "width"]
                : ["left", "width", "top", "height"];
        let position = free[along];
        for (const item of row) {
            const extent = (side * item.size * scale) / area;
            item.box = { ...free, [along]: position, [length]: extent, [depth]: area / side };
            position += extent;
        }
        free[across] += area / side;
        free[depth] -= area / side;
    }
    return items;
}

function placed(made, box) {
    for (const [name, value] of Object.entries(box)) made.style[name] = `${value}px`;
    return made;
}

const shadeNames = ["never reached", "under 25%", "under 50%", "under 75%", "75% or more"];

function shadeOf(blocks) {
    return blocks.covered === 0 ? 0 : Math.min(4, 1 + Math.floor(fraction(blocks) * 4));
}

/** Functions too small to see share one tile for each shade. */
function tilesOf(module, area) {
    const smallest = (module.bytes.total * 50) / area;
    const tiles = [];
    const crumbs = shadeNames.map((_, shade) => ({ shade, size: 0, count: 0 }));
    for (const each of module.functionList) {
        const [size, shade] = [each.bytes.total, shadeOf(each.blocks)];
        if (size >= smallest) {
            const title = `${each.label}: ${percent(each.blocks)} of its blocks`;
            const label = each.name ?? hex(each.offset);
            tiles.push({ size, shade, title, label, name: placeOf(each), href: codeAddress(each) });
        } else {
            crumbs[shade].size += size;
            crumbs[shade].count += 1;
        }
    }
    tiles.sort((one, other) => other.size - one.size);
    for (const crumb of crumbs.filter(({ count }) => count > 0)) {
        const label = counted(crumb.count, "small function");
        const title = `${label}: ${shadeNames[crumb.shade]}`;
        const name = `${module.key}-${crumb.shade}`;
        tiles.push({ ...crumb, label, title, name, href: moduleAddress(module) });
    }
    return tiles;
}

function moduleBox({ module, box }) {
    const [gap, labelHeight] = [4, 22];
    const top = box.height > 2 * labelHeight ? labelHeight : 0;
    const inner = { left: 0, top, width: box.width - gap, height: box.height - gap - top };
    const title = `${module.label}: ${percent(module.blocks)} of its blocks`;
    const label = element(
        "a",
        { class: "label", href: moduleAddress(module), title, "data-control": `map-${module.key}` },
        element("strong", {}, module.name),
        ` ${percent(module.blocks)}`,
    );
    const hasRoom = inner.width > 0 && inner.height > 0;
    const tiles = hasRoom ? squarify(tilesOf(module, inner.width * inner.height), inner) : [];
    const links = tiles.map((tile) => {
        const { shade, href, title: tip } = tile;
        const fits = tile.box.width > 56 && tile.box.height > 18;
        const attributes = { class: `tile shade-${shade}`, href, title: tip, tabindex: "-1" };
        attributes["data-control"] = `tile-${tile.name}`;
        return placed(element("a", attributes, fits && tile.label), tile.box);
    });
    return placed(element("div", { class: "module" }, top > 0 && label, links), box);
}

/** Gives the map's `elements`, and `draw`, which fills it in once it is in the document. */
export function coverageMap() {
    const modules = report.modules
        .map((module) => ({ module, size: module.bytes.total }))
        .filter(({ size }) => size > 0)
        .sort((one, other) => other.size - one.size);
    const map = element("div", { class: "map", role: "group", "aria-label": "Map of the modules" });
    let drawnWidth;
    const draw = () => {
        const whole = { left: 0, top: 0, width: map.clientWidth, height: map.clientHeight };
        if (whole.width === 0 || whole.width === drawnWidth) return;
        drawnWidth = whole.width;
        const focused = map.querySelector(":focus")?.dataset.control;
        map.replaceChildren(...squarify(modules, whole).map(moduleBox));
        controlNamed(map, focused)?.focus({ preventScroll: true });
    };
    new ResizeObserver(draw).observe(map);
    const legend = shadeNames.map((name, shade) =>
        element("span", {}, element("span", { class: `swatch shade-${shade}` }), name),
    );
    const caption = element("p", { class: "legend" }, "Area is code size. Blocks run:", legend);
    return { elements: [map, caption], draw };
}
