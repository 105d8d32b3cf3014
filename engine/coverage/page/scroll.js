// Scrolls a view that has just been shown. How far it is scrolled depends on the window, so that is
// no part of the address: it is remembered for the history, and otherwise follows from the focus.

/** For each address that the reader left, how far down the window its anchor was. */
const anchorTops = new Map();

/** The blocks out of sight have guessed heights, so a distance from the top would not do. */
function anchorOf(root) {
    return root.querySelector(".current") ?? root;
}

/** Scrolls so that `anchor` is `top` pixels down the window. */
export function scrollAnchorTo(anchor, top) {
    window.scrollBy(0, anchor.getBoundingClientRect().top - top);
}

export function rememberScroll(root, address) {
    anchorTops.set(address, anchorOf(root).getBoundingClientRect().top);
}

/** Scrolls to where the reader left `address`, and says whether that is known. */
export function restoreScroll(root, address) {
    if (anchorTops.has(address)) scrollAnchorTo(anchorOf(root), anchorTops.get(address));
    return anchorTops.has(address);
}

/** Scrolls to the top, or as far as it takes to bring `target` to the middle of the window. */
export function revealTarget(target) {
    window.scrollTo(0, 0);
    // A block can be taller than the window, and then its selected instruction is what matters.
    const shown = target?.querySelector(".marked") ?? target;
    if (shown?.getBoundingClientRect().bottom > window.innerHeight / 2)
        shown.scrollIntoView({ block: "center" });
}
