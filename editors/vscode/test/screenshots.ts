// Makes the pictures in docs/images from the real editors. scripts/screenshots runs it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import type { Terminal } from "@xterm/xterm";
import { Workbench, launchBrowser, patience, program } from "./workbench";

const images = path.resolve("../../docs/images");
const source = fs.readFileSync("media/example.c", "utf8");
const font = "DejaVu Sans Mono";

async function vscode(): Promise<void> {
  const settings = {
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.activityBar.location": "hidden",
    "window.commandCenter": false,
    "editor.fontFamily": font,
    "editor.fontSize": 14,
    "editor.minimap.enabled": false,
    "editor.scrollBeyondLastLine": false,
    "editor.occurrencesHighlight": "off",
    "editor.hover.above": false,
    "editor.lightbulb.enabled": "off",
    "breadcrumbs.enabled": false,
  };
  const size = { width: 960, height: 470 };
  const bench = await Workbench.open({ files: { "calendar.c": source }, settings, size, scale: 2 });
  try {
    await bench.sees(".statusbar-item", "disprove: 1 failing, 1 proved");
    await bench.command("View: Toggle Primary Side Bar Visibility");
    await bench.sees(".codelens-decoration", /proved/);
    await bench.goTo("calendar.c", 11, 14);
    await bench.command("Show or Focus Hover");
    await bench.sees(".monaco-hover", /int\smonth\s=\s12/);
    await bench.page.mouse.move(size.width - 40, size.height - 60);
    await bench.page.waitForTimeout(1500);
    await bench.page.screenshot({ path: path.join(images, "vscode.png") });
  } finally {
    await bench.close();
  }
}

declare const window: { Terminal: typeof Terminal; terminal: Terminal };

/** Neovim runs on a pseudo-terminal from `script`, and xterm.js draws what it prints. */
async function neovim(): Promise<void> {
  const [cols, rows] = [108, 21];
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "nvim-picture-"));
  fs.writeFileSync(path.join(folder, "calendar.c"), source);
  const browser = await launchBrowser();
  const page = await browser.newPage({ deviceScaleFactor: 2 });
  page.setDefaultTimeout(patience);
  await page.setContent('<div id="screen" style="display: inline-block; padding: 10px; background: #14161b"></div>');
  await page.addStyleTag({ path: require.resolve("@xterm/xterm/css/xterm.css") });
  await page.addScriptTag({ path: require.resolve("@xterm/xterm") });
  await page.evaluate(
    (options) => {
      window.terminal = new window.Terminal(options);
      window.terminal.open(document.getElementById("screen") ?? document.body);
    },
    { cols, rows, fontFamily: font, fontSize: 15, theme: { background: "#14161b" } },
  );
  const env = {
    ...process.env,
    NVIM_NOTTYFAST: "1",
    TERM: "xterm-256color",
    XDG_STATE_HOME: folder,
    NVIM_PROGRAM: program("nvim"),
    PLUGIN: path.resolve("../nvim"),
  };
  const start = `stty cols ${cols} rows ${rows}; "$NVIM_PROGRAM" --clean -n -u "$PLUGIN/test/screenshot.lua" calendar.c`;
  const nvim = spawn("script", ["-qfec", start, "/dev/null"], { cwd: folder, env });
  nvim.stdout.setEncoding("utf8").on("data", (output: string) => {
    void page.evaluate((text) => { window.terminal.write(text); }, output).catch(() => undefined);
  });
  const sees = (text: RegExp): Promise<void> => page.locator(".xterm-rows", { hasText: text }).waitFor();
  try {
    await sees(/:Disprove\strust/);
    nvim.stdin.write(":Disprove trust\r");
    await sees(/proved.*fails\sfor/);
    nvim.stdin.write(":echo\r11G14|K");
    await sees(/on\sthis\sinput/);
    await page.waitForTimeout(1500);
    await page.locator("#screen").screenshot({ path: path.join(images, "neovim.png") });
  } finally {
    nvim.stdin.write("\x1b:qall!\r");
    await once(nvim, "exit");
    await browser.close();
    fs.rmSync(folder, { recursive: true });
  }
}

fs.mkdirSync(images, { recursive: true });
void Promise.all([neovim(), vscode()]);
