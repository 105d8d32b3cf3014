// Names where the focus is, so that the state can hold it, and finds that element again.
// An item is a row or a block, and has `data-item`. The selected one has the class `current`.
// All that can take the focus outside of the items has a name in `data-control`.

function elementWith(root, attribute, value) {
    return value ? root.querySelector(`[${attribute}="${CSS.escape(value)}"]`) : null;
}

export function controlNamed(root, name) {
    return elementWith(root, "data-control", name);
}

export function itemNamed(root, id) {
    return elementWith(root, "data-item", id);
}

/** Makes `item`, if there is one, the only selected item in `root`. */
export function markCurrent(root, item) {
    root.querySelector(".current")?.classList.remove("current");
    item?.classList.add("current");
}

/** What can take the focus in an item. The first stands for the item as a whole. */
function focusablesOf(item) {
    const focusable = "a, button, [tabindex]";
    return [item, ...item.querySelectorAll(focusable)].filter((each) => each.matches(focusable));
}

export function focusItem(item) {
    if (item) focusablesOf(item)[0].focus();
}

/** The changes to the state that say that `focused`, an element of `view`, has the focus. */
export function focusChanges(view, focused) {
    const item = focused.closest("[data-item]");
    if (!item) return { focus: focused.dataset.control };
    const position = focusablesOf(item).indexOf(focused);
    const focus = position > 0 ? String(position) : undefined;
    return { ...view.selection(item, focused), focus };
}

/** The element of `root` that the state gives the focus to, if any. */
export function focusTarget(root, { focus }) {
    const item = root.querySelector(".current");
    const inItem = item ? focusablesOf(item) : [];
    return controlNamed(root, focus) ?? inItem[Number(focus)] ?? inItem[0];
}
