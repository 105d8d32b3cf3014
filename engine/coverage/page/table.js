// A table that can be searched, filtered and sorted, and that draws only its first rows.

import { element, number } from "./elements.js";

/**
 * A column has a `title` and `cell(row)`, and may have a `help` text and a `kind`, which is its CSS
 * class. `key(row)` is what it sorts by: numbers start with the largest, unless it is `ascending`.
 */
function tableRow(columns, row) {
    const cells = columns.map(({ kind, cell }) => element("td", { class: kind }, cell(row)));
    return element("tr", {}, cells);
}

export function plainTable(columns, rows) {
    const headings = columns.map(({ title, kind, help }) =>
        element("th", { class: kind, scope: "col", title: help }, title),
    );
    const body = element(
        "tbody",
        {},
        rows.map((row) => tableRow(columns, row)),
    );
    const table = element("table", {}, element("thead", {}, element("tr", {}, headings)), body);
    return element("div", { class: "panel" }, table);
}

export class Table {
    static pageSize = 100;

    /**
     * `text(row)` is what a search looks in. Each of `filters` is a menu: a `label`, and `choices`
     * of `[text, test]`. `sortedBy` is a column's title.
     */
    constructor({ noun, columns, rows, text, filters = [], sortedBy }) {
        Object.assign(this, { noun, columns, text, rows: [...rows] });
        this.search = element("input", {
            type: "search",
            placeholder: `Search ${noun}`,
            "aria-label": `Search ${noun}`,
            input: () => this.filter(),
        });
        this.menus = filters.map(({ label, choices }) => {
            const options = choices.map(([name]) => element("option", {}, name));
            const change = () => this.filter();
            return { choices, select: element("select", { "aria-label": label, change }, options) };
        });
        this.status = element("span", { class: "muted", role: "status" });
        this.headings = columns.map((column) => this.heading(column));
        this.body = element("tbody");
        this.more = element(
            "button",
            { type: "button", click: () => this.showMore() },
            "Show more",
        );

        const selects = this.menus.map(({ select }) => select);
        const head = element("thead", {}, element("tr", {}, this.headings));
        this.element = element(
            "section",
            {},
            element("div", { class: "controls" }, this.search, selects, this.status),
            element("div", { class: "panel" }, element("table", {}, head, this.body)),
            element("div", { class: "controls" }, this.more),
        );
        this.sort(columns.find(({ title }) => title === sortedBy));
    }

    /** Searches for `query`. The first menu goes to the choice of that text, and the others to all. */
    select(query, choice) {
        this.search.value = query;
        for (const { select } of this.menus) select.selectedIndex = 0;
        const [{ select, choices }] = this.menus;
        select.selectedIndex = Math.max(
            0,
            choices.findIndex(([text]) => text === choice),
        );
        this.filter();
    }

    heading(column) {
        const { title, kind, help, key } = column;
        const click = () => this.sort(column);
        const content = key ? element("button", { type: "button", click }, title) : title;
        return element("th", { class: kind, scope: "col", title: help }, content);
    }

    sort(column) {
        const { key } = column;
        const isText = this.rows.length > 0 && typeof key(this.rows[0]) === "string";
        const usually = isText || column.ascending === true;
        this.ascending = column === this.sortedBy ? !this.ascending : usually;
        this.sortedBy = column;
        const sign = this.ascending ? 1 : -1;
        this.rows.sort((one, other) => sign * ((key(one) > key(other)) - (key(one) < key(other))));
        for (const heading of this.headings) heading.removeAttribute("aria-sort");
        const order = this.ascending ? "ascending" : "descending";
        this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", order);
        this.filter();
    }

    filter() {
        const words = this.search.value.toLowerCase().split(" ").filter(Boolean);
        const tests = this.menus.map(({ choices, select }) => choices[select.selectedIndex][1]);
        if (words.length > 0) {
            tests.push((row) => {
                row.searched ??= this.text(row).toLowerCase();
                return words.every((word) => row.searched.includes(word));
            });
        }
        this.matches = this.rows.filter((row) => tests.every((test) => test(row)));
        this.status.textContent = `${number(this.matches.length)} of ${number(this.rows.length)} ${this.noun}`;
        this.body.replaceChildren();
        this.draw();
    }

    draw() {
        const first = this.body.rows.length;
        const page = this.matches.slice(first, first + Table.pageSize);
        this.body.append(...page.map((row) => tableRow(this.columns, row)));
        this.more.hidden = this.body.rows.length === this.matches.length;
    }

    showMore() {
        const first = this.body.rows.length;
        this.draw();
        this.body.rows[first].querySelector("a")?.focus();
    }
}
