// A view of a table that can be searched, filtered and sorted, and that draws only its first rows.
// Its controls only amend the state, and `update` draws what the state says.

import { filterKeys } from "./address.js";
import { placeOf, report } from "./data.js";
import { element, hex, number } from "./elements.js";
import { focusItem, itemNamed, markCurrent } from "./focus.js";
import { codeAddress } from "./links.js";
import { columnName, queryRows, sortingOf, usualOrder } from "./query.js";
import { amend, currentState } from "./state.js";
import { rowSelection, tableBodies, tableHead } from "./table.js";

/**
 * @typedef {object} Filter A menu.
 * @property {string} key Its key in the state.
 * @property {string} label
 * @property {string} all The text of the choice that hides nothing.
 * @property {string[][]} choices The others, as `[value, text]`.
 * @property {Function} choiceOf Gives the value that a row is shown for.
 *
 * @typedef {object} ListContent
 * @property {string} noun What the rows are, in the plural.
 * @property {object[]} rows
 * @property {Function} text Gives the texts of a row that a search looks in, in nested arrays.
 * @property {Filter[]} filters
 * @property {string} sortedBy The name of the default column. Only its order has groups.
 * @property {Node} [preface] Goes above the controls.
 * @property {object} [checks] Those of further keys of the state.
 *
 * @typedef {ListContent & import("./table.js").RowLayout} ListSpec
 */

const pageSize = 100;

function placeLine(place) {
    const { module, offset, holder } = place;
    const attributes = { href: codeAddress(place), "data-control": `found-${placeOf(place)}` };
    const link = element("a", attributes, `${report.modules[module].label}+${hex(offset)}`);
    return element(
        "p",
        {},
        "Go to ",
        link,
        `, which is ${holder.label}+${hex(offset - holder.offset)}`,
    );
}

/** @implements {import("./views.js").View} */
export class List {
    selection = rowSelection;

    /** @param {ListSpec} spec */
    constructor(spec) {
        this.spec = spec;
        this.search = element("input", {
            type: "search",
            placeholder: `Search ${spec.noun}`,
            "aria-label": `Search ${spec.noun}`,
            "data-control": "search",
            input: () => this.rearrange({ search: this.search.value }),
        });
        this.menus = new Map(spec.filters.map((filter) => [filter.key, this.menu(filter)]));
        this.status = element("span", { class: "muted", role: "status" });
        this.found = element("div", { class: "found" });
        this.head = tableHead(spec.columns, (column) => this.heading(column));
        this.table = element("table", {}, this.head);
        const more = { type: "button", "data-control": "more", click: () => this.showMore() };
        this.more = element("button", more, "Show more");
        this.element = element(
            "section",
            {},
            spec.preface,
            element(
                "div",
                { class: "controls" },
                this.search,
                [...this.menus.values()],
                this.status,
            ),
            this.found,
            element("div", { class: "panel" }, this.table),
            element("div", { class: "controls" }, this.more),
        );
    }

    get checks() {
        const { columns, filters, checks } = this.spec;
        const isChoice = ({ key, choices }) => [
            key,
            (value) => choices.some(([each]) => each === value),
        ];
        return {
            ...checks,
            ...Object.fromEntries(filters.map(isChoice)),
            search: () => true,
            sort: (name) => columns.some((each) => each.key && columnName(each) === name),
            order: (order) => ["ascending", "descending"].includes(order),
            rows: (count) => /^[1-9]\d*$/.test(count),
            row: (id, state) => this.positionOf(id, state) >= 0,
        };
    }

    menu({ key, label, all, choices }) {
        const options = [["", all], ...choices].map(([value, text]) =>
            element("option", { value }, text),
        );
        const change = ({ target }) => this.rearrange({ [key]: target.value });
        return element("select", { "aria-label": label, "data-control": key, change }, options);
    }

    heading(column) {
        if (!column.key) return column.title;
        const click = () => this.sortBy(column);
        const name = `sort-${columnName(column)}`;
        return element("button", { type: "button", "data-control": name, click }, column.title);
    }

    /** The result of `queryRows`, which is one object for as long as its question is the same. */
    query(state) {
        const question = JSON.stringify(
            [...filterKeys, "sort", "order"].map((key) => state[key] || ""),
        );
        if (this.answer?.question !== question)
            this.answer = { question, ...queryRows(this.spec, state) };
        return this.answer;
    }

    positionOf(id, state) {
        return id ? this.query(state).rows.findIndex((row) => this.spec.idOf(row) === id) : -1;
    }

    /** Goes back to the first page of rows. The selection stays if it is among them. */
    rearrange(changes) {
        const { row } = currentState();
        const position = this.positionOf(row, { ...currentState(), ...changes });
        const isKept = position >= 0 && position < pageSize;
        amend({ ...changes, rows: undefined, row: isKept ? row : undefined });
    }

    sortBy(column) {
        const now = sortingOf(this.spec, currentState());
        const reversed = now.order === "ascending" ? "descending" : "ascending";
        const order = column === now.column ? reversed : usualOrder(column, this.spec.rows);
        this.rearrange({ sort: columnName(column), order });
    }

    /** The focus goes to the first new row, which is where the button was. */
    showMore() {
        const next = this.spec.idOf(this.drawn.answer.rows[this.drawn.count]);
        amend({ rows: String(this.drawn.count + pageSize) });
        focusItem(itemNamed(this.table, next));
    }

    update(state) {
        const answer = this.query(state);
        let wanted = Number(state.rows ?? pageSize);
        const selected = this.positionOf(state.row, state);
        if (selected >= wanted) wanted = (Math.floor(selected / pageSize) + 1) * pageSize;
        const count = Math.min(wanted, answer.rows.length);
        if (answer !== this.drawn?.answer || count < this.drawn.count)
            this.startOver(state, answer);

        const isGrouped = (state.sort ?? this.spec.sortedBy) === this.spec.sortedBy;
        const layout = isGrouped ? this.spec : { ...this.spec, groupOf: undefined };
        for (const body of tableBodies(
            layout,
            answer.rows.slice(0, count),
            this.drawn.count,
            answer.places,
        ))
            this.table.append(body);
        this.drawn.count = count;
        this.more.hidden = count === answer.rows.length;
        markCurrent(this.table, itemNamed(this.table, state.row));
        // Otherwise selecting an earlier row would take away the rows that were drawn for this one.
        if (count > Number(state.rows ?? pageSize)) amend({ rows: String(wanted) });
    }

    /** Sets the controls for a new answer, and empties the table. No control is made anew. */
    startOver(state, answer) {
        const { noun, columns, rows } = this.spec;
        // Setting a value, even the same one, would end the composition of a character.
        if (this.search.value !== (state.search ?? "")) this.search.value = state.search ?? "";
        for (const [key, menu] of this.menus) menu.value = state[key] ?? "";
        const { column, order } = sortingOf(this.spec, state);
        for (const [index, heading] of [...this.head.rows[0].cells].entries())
            heading.ariaSort = columns[index] === column ? order : null;
        this.status.textContent = `${number(answer.rows.length)} of ${number(rows.length)} ${noun}`;
        this.found.replaceChildren(...answer.places.slice(0, 10).map(placeLine));
        while (this.head.nextSibling) this.head.nextSibling.remove();
        this.drawn = { answer, count: 0 };
    }
}
