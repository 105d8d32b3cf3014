// Drives the HTML report in headless Chromium. Screenshots go to screenshots/ in the build folder.
// The subjects are imported, and not run as files of their own, so that they share one browser.
import { after, describe } from "node:test";
import { closeBrowser } from "./driver.js";
import { removeReports } from "./reports.js";
import { addressTests } from "./subjects/address.js";
import { blockerTests } from "./subjects/blockers.js";
import { contentTests } from "./subjects/content.js";
import { inputTests } from "./subjects/inputs.js";
import { keyboardTests } from "./subjects/keyboard.js";
import { layoutTests } from "./subjects/layout.js";
import { searchTests } from "./subjects/search.js";

describe("the page", () => {
    after(async () => {
        await closeBrowser();
        removeReports();
    });

    describe("content", contentTests);
    describe("address", addressTests);
    describe("search", searchTests);
    describe("keyboard", keyboardTests);
    describe("layout", layoutTests);
    describe("blockers", blockerTests);
    describe("inputs", inputTests);
});
