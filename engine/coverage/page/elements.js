// Small pieces of the page. Text only ever becomes a text node, so no name can be markup.

export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") made.addEventListener(name, value);
        else if (value !== undefined && value !== null) made.setAttribute(name, value);
    }
    for (const child of children.flat(Infinity)) {
        if (child) made.append(child);
    }
    return made;
}

/** Spells out control characters and direction overrides, as the terminal reports do. */
export function visible(text) {
    return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
        Array.from(
            new TextEncoder().encode(character),
            (byte) => `\\x${byte.toString(16).padStart(2, "0")}`,
        ).join(""),
    );
}

/** A name, path or location, which wraps between its parts where it can. */
export function breakable(text) {
    const parts = text.split(/(?<=[,/]|::)|(?=[(+])/);
    return parts.map((part, index) => [index > 0 && element("wbr"), part]);
}

/** Whether a name, as with C++ templates, would take many lines of a column or a tag. */
export function isLong(name) {
    return name.length > 80;
}

export const number = new Intl.NumberFormat("en").format;

export function counted(count, noun) {
    return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function hex(offset) {
    return `0x${offset.toString(16)}`;
}

export function fraction(share) {
    return share.total === 0 ? 0 : share.covered / share.total;
}

/** It is rounded down, so that 100% means all. */
export function percent(share) {
    if (share.total === 0) return "–";
    return `${(Math.floor((share.covered * 1000) / share.total) / 10).toFixed(1)}%`;
}

export function meter(share) {
    const filled = element("span");
    filled.style.width = `${fraction(share) * 100}%`;
    return element("span", { class: "meter", "aria-hidden": "true" }, filled);
}

/** Text with a button that copies it. `name` says what it is, for those who hear the page. */
export function copyable(name, text) {
    const code = element("code", {}, text);
    const button = element("button", { type: "button", "aria-label": `Copy ${name}` }, "Copy");
    button.addEventListener("click", async () => {
        getSelection().selectAllChildren(code);
        try {
            await navigator.clipboard.writeText(text);
            button.textContent = "Copied";
        } catch {
            // The browser keeps the clipboard from the page, so the reader copies the selection.
            button.textContent = "Selected";
        }
    });
    button.addEventListener("blur", () => button.replaceChildren("Copy"));
    return element("div", { class: "copyable" }, code, button);
}

export function instructionLine({ offset, text, note }) {
    return element(
        "div",
        { class: "instruction" },
        element("span", { class: "muted" }, hex(offset)),
        element("span", {}, text, note && element("span", { class: "note" }, `  ; ${note}`)),
    );
}

/** A list of `[key, value]`, without the rows that have no value. */
export function keyValues(rows) {
    const kept = rows.filter(([, value]) => value);
    return element(
        "dl",
        {},
        kept.map(([key, value]) => [element("dt", {}, key), element("dd", {}, value)]),
    );
}
