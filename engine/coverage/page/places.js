// Reads a search as the address of an instruction, in the forms that `cov --reaches` takes.

import { functionAt, report } from "./data.js";

/** `name` may stop at a dot, as `libxml2` does. */
function isModuleCalled(module, name) {
    return [module.key, module.field, module.name].some((each) =>
        `${each}.`.toLowerCase().startsWith(`${name}.`),
    );
}

/** `name` may leave out the parameters, the return type and the outer scopes. */
function isFunctionCalled({ label }, name) {
    const whole = label.toLowerCase();
    if (!whole.includes(name)) return false;
    return [" ", "::"].some((before) => ` ${whole}(`.includes(`${before}${name}(`));
}

/**
 * The instructions that `search` may mean, as `{ module, offset, holder }`. It is `OFFSET`, in any
 * module, or `MODULE+OFFSET` or `FUNCTION+OFFSET`. The offset is hexadecimal, with or without `0x`.
 */
export function placesMeantBy(search) {
    const parts = search
        .trim()
        .toLowerCase()
        .match(/^(?:(.*\S) *\+ *)?(?:0x)?([\da-f]+)$/);
    if (!parts) return [];
    const [name, offset] = [parts[1], Number.parseInt(parts[2], 16)];
    const inModules = report.modules.flatMap((each, module) => {
        const holder = (!name || isModuleCalled(each, name)) && functionAt(module, offset);
        return holder ? [{ module, offset, holder }] : [];
    });
    // A program and a function often share a name, and then the text is a location.
    if (!name || inModules.length > 0) return inModules;
    return report.functions
        .filter((each) => offset < each.size && isFunctionCalled(each, name))
        .map((holder) => ({ module: holder.module, offset: holder.offset + offset, holder }));
}
