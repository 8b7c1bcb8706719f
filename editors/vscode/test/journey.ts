// A user's first session, in the packaged extension. Each step builds on the one before.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import { packageLldbDap } from "./lldbDap";
import { Workbench, eventually } from "./workbench";

const workspaceSettings = { "disprove.serverPath": "/bin/false", "disprove.model.baseUrl": "http://model.invalid" };

void test("from a save to a proof in VS Code", async (context) => {
  const bench = await Workbench.open({
    asksForTrust: true,
    files: {
      "calendar.c": fs.readFileSync("media/example.c", "utf8"),
      ".vscode/settings.json": JSON.stringify(workspaceSettings),
    },
  });
  context.after(() => bench.close());
  const { page } = bench;
  let isOnTrack = true;
  const step = async (name: string, body: () => Promise<void>): Promise<void> => {
    assert.ok(isOnTrack, "a step failed: see dist/failure.png");
    await context.test(name, () =>
      body().catch(async (error: unknown) => {
        isOnTrack = false;
        await page.screenshot({ path: "dist/failure.png" });
        throw error;
      }),
    );
  };
  const runsTests = (outcome: string): Promise<void> =>
    bench.command("Test: Run All Tests", () =>
      page.locator(`.test-explorer .monaco-list-row .codicon-testing-${outcome}-icon`).first().waitFor(),
    );

  await step("nothing runs until the workspace is trusted", async () => {
    const item = await bench.sees(".statusbar-item", "disprove: off in Restricted Mode");
    assert.deepEqual(bench.servers(), []);
    await item.click();
    await (await bench.sees(".workspace-trust-editor .monaco-button", /^Trust/)).click();
    await eventually("the server starts", () => bench.servers().length > 0);
    // The trust page is a dialog in newer versions, and a tab in older ones.
    const dialog = page.locator(".monaco-modal-editor-block");
    const trustPage = (await dialog.isVisible()) ? dialog : page.locator(".tab.active");
    await trustPage.locator(".codicon-close").filter({ visible: true }).first().click();
  });

  await step("the workspace chose neither the server nor the model", () => {
    assert.ok(!bench.servers().flat().some((variable) => variable.includes("model.invalid")));
    return Promise.resolve();
  });

  await step("a save shows the failure and its input", async () => {
    await bench.goTo("calendar.c", 11, 14);
    await page.keyboard.press("Control+s");
    await bench.sees(".statusbar-item", "disprove: 1 failing, 1 proved");
    await bench.seesMarks("proved", "violated");
    await page.locator(".squiggly-error").waitFor({ state: "attached" });
    await bench.sees(".codelens-decoration", /fails\sfor\smonth\s=\s12/);
    await bench.sees(".view-line", /int\smonth.?=\s12/);
    await bench.command("Show or Focus Hover", () => bench.sees(".monaco-hover", /int\smonth\s=\s12/));
    await page.keyboard.press("Escape");
  });

  await step("the quick fix writes a test", async () => {
    const action = (): Promise<unknown> =>
      bench.sees(".action-widget .monaco-list-row.focused", "Add failing input to a test");
    await bench.command("Quick Fix", action);
    await page.keyboard.press("Enter");
    await bench.sees(".tab.active", "calendar_test.c");
    const file = path.join(bench.project, "disprove-tests/calendar_test.c");
    await eventually("the test is saved", () => fs.readFileSync(file, "utf8").includes("days_in(12);"));
  });

  await step("the test fails in the Testing view", async () => {
    await bench.command("Testing: Focus on Test Explorer View");
    await bench.sees(".test-explorer .monaco-list-row", "calendar_test.c");
    await runsTests("failed");
  });

  await step("gdb stops on the failing line", async () => {
    await bench.goTo("calendar.c", 11, 14);
    await bench.command("disprove: Debug This Failure");
    await bench.sees(".xterm-rows", /days_in\s\(month=12\).*return\sdays\[month\]/);
    await bench.command("Terminal: Kill All Terminals", () => page.locator(".xterm-rows").waitFor({ state: "hidden" }));
  });

  await step("a debug adapter that is installed takes gdb's place, and shows the input", async () => {
    bench.install(packageLldbDap());
    await bench.sees(".statusbar-item", "LLDB DAP is installed");
    await bench.goTo("calendar.c", 11, 14);
    await bench.command("disprove: Debug This Failure");
    const frame = await bench.sees(".debug-call-stack .monaco-list-row", /days_in.*calendar\.c.?11/);
    const input = page.locator(".debug-variables .monaco-list-row").filter({ hasText: /month\s?[=:]\s?12/ });
    // VS Code chooses a frame too, perhaps after the first click.
    await eventually("the frame shows the input", () => frame.click().then(() => input.isVisible()));
    await bench.command("Debug: Stop");
    await page.locator(".debug-toolbar").waitFor({ state: "hidden" });
    await bench.command("Testing: Focus on Test Explorer View");
  });

  await step("the fix turns the mark to proved, and the test passes", async () => {
    await bench.goTo("calendar.c", 11, 22);
    await page.keyboard.type(" - 1");
    await page.keyboard.press("Control+s");
    await bench.sees(".statusbar-item", "disprove: 2 proved");
    await bench.seesMarks("proved", "proved");
    assert.equal(await page.locator(".squiggly-error").count(), 0);
    await runsTests("passed");
  });

  await step("the tests of a deleted folder leave the Testing view", async () => {
    fs.rmSync(path.join(bench.project, "disprove-tests"), { recursive: true });
    await eventually("they go", async () => (await page.locator(".test-explorer .monaco-list-row").count()) === 0);
  });

  await step("a check of the workspace shows its progress and its end", async () => {
    fs.writeFileSync(path.join(bench.project, "ratio.c"), "unsigned ratio(unsigned n) { return 100 / n; }\n");
    // No prover takes this one, so its search lasts until it is cancelled.
    const slow = "long double same(long double x) {\n    if (x < 0 && x > 1)\n        return 0;\n    return x;\n}\n";
    fs.writeFileSync(path.join(bench.project, "slow.c"), slow);
    await bench.command("disprove: Check the Workspace");
    await bench.sees(".statusbar-item", "Checking the workspace: 2 of 3 files");
    await bench.command("disprove: Cancel All Checks");
    await bench.sees(".notification-list-item", "cancelled after 2 of 3 files: 1 error, 0 hints, 2 functions proved.");
    fs.rmSync(path.join(bench.project, "slow.c"));
  });

  await step("the line that no run reaches is dimmed", async () => {
    bench.configure({ "disprove.branches": ["search"], "disprove.timeout": 4 });
    const code = "int digit(unsigned n) {\n    if (n % 10 > 9)\n        return -1;\n    return n % 10;\n}\n";
    fs.writeFileSync(path.join(bench.project, "digit.c"), code);
    await bench.openFile("digit.c");
    const dimmed = (): Promise<string> =>
      page.locator(".view-line span").evaluateAll((spans) => {
        const faint = spans.filter((span) => getComputedStyle(span).opacity === "0.5");
        return faint.map((span) => span.textContent).join("").replace(/\s/g, "");
      });
    await eventually("it is dimmed", async () => (await dimmed()) === "return-1;");
  });

  await step("a checked fix is shown, and applied", async () => {
    bench.configure({ "disprove.branches": ["bmc", "scale", "search"] });
    await bench.openFile("ratio.c");
    await bench.goTo("ratio.c", 1, 42);
    await page.locator(".squiggly-error").first().waitFor({ state: "attached" });
    // The new settings start another check when they arrive, and that ends a search for a fix.
    await bench.command("disprove: Find a Checked Fix", async () => {
      const offer = await bench.sees(".notification-list-item", /Fix \(proved\): add .if \(n == 0\) return 0;/);
      await offer.locator(".monaco-button").filter({ hasText: "Apply" }).click();
    });
    await bench.sees(".view-line", /if\s\(n\s==\s0\)\sreturn\s0;/);
  });

  await step("the model's key goes from secret storage to the server", async () => {
    await bench.command("disprove: Set or Remove the Model's API Key", async () => {
      const key = page.locator(".quick-input-box input[type=password]");
      await key.fill("made-up-key");
      await key.press("Enter");
    });
    await eventually("the server has it", () => bench.servers().flat().includes("DISPROVE_API_KEY=made-up-key"));
  });

  await step("a server path that is another program is named", async () => {
    bench.configure({ "disprove.serverPath": "/bin/true" });
    await bench.sees(".notification-list-item", 'disprove.serverPath is "/bin/true", which is not disprove');
  });
});
