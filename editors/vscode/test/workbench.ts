// A real VS Code (code-server) in Chromium, with the packaged extension installed.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { type Browser, type Locator, type Page, chromium, errors } from "playwright-core";

export const patience = 120_000;

const tools = path.join(process.env.XDG_DATA_HOME ?? path.join(os.homedir(), ".local/share"), "disprove/bin");

export function program(name: string): string {
  const folders = [tools, ...(process.env.PATH ?? "").split(path.delimiter)];
  const found = folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
  if (found === undefined) {
    throw new Error(`${name} was not found. Run scripts/setup --dev`);
  }
  return found;
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: program("chromium"), args: ["--disable-gpu"] });
}

export async function eventually(awaited: string, isSo: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + patience;
  while (!(await isSo())) {
    if (Date.now() > deadline) {
      throw new Error(`It never happened that ${awaited}`);
    }
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

export interface Setup {
  files: Record<string, string>;
  settings?: Record<string, unknown>;
  asksForTrust?: boolean;
  size?: { width: number; height: number };
  scale?: number;
}

const quietSettings = {
  "workbench.startupEditor": "none",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "security.workspace.trust.startupPrompt": "never",
  "files.autoSave": "off",
  "terminal.integrated.gpuAcceleration": "off",
  "disprove.timeout": 120,
};

export class Workbench {
  private constructor(
    readonly page: Page,
    readonly project: string,
    /** Installs a package, which the page takes up a moment later. */
    readonly install: (vsix: string) => void,
    private readonly folder: string,
    private readonly browser: Browser,
    private readonly codeServer: ChildProcess,
  ) {}

  /** Opens the first of the files. */
  static async open(setup: Setup): Promise<Workbench> {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "vscode-test-"));
    const project = path.join(folder, "calendar");
    const files = Object.entries(setup.files).map(([name, text]) => [path.join(project, name), text] as const);
    const settings = JSON.stringify({ ...quietSettings, ...setup.settings });
    for (const [file, text] of [...files, [path.join(folder, "user/User/settings.json"), settings] as const]) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, text);
    }
    // With DEBUGINFOD_URLS, a debugger would wait for downloads.
    const inherited = Object.entries(process.env).filter(([name]) => !/^(DISPROVE|DEBUGINFOD)_/.test(name));
    const own = { XDG_CONFIG_HOME: `${folder}/config`, XDG_CACHE_HOME: `${folder}/cache`, EXTENSIONS_GALLERY: "{}" };
    const env = { ...Object.fromEntries(inherited), ...own };
    const folders = ["--user-data-dir", `${folder}/user`, "--extensions-dir", `${folder}/extensions`];
    const install = (vsix: string): void => {
      execFileSync(program("code-server"), [...folders, "--install-extension", path.resolve(vsix)], { env });
    };
    install("disprove.vsix");

    const flags = ["--auth", "none", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    flags.push("--bind-addr", "127.0.0.1:0", ...(setup.asksForTrust ? [] : ["--disable-workspace-trust"]));
    const codeServer = spawn(program("code-server"), [...folders, ...flags], { env, detached: true });
    process.on("exit", () => {
      endGroup(codeServer);
    });
    let log = "";
    for (const stream of [codeServer.stdout, codeServer.stderr]) {
      stream.on("data", (chunk: Buffer) => (log += chunk.toString()));
    }
    const address = (): string | undefined => /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(log)?.[1];
    await eventually("code-server listens", () => address() !== undefined);

    const browser = await launchBrowser();
    const viewport = setup.size ?? { width: 1200, height: 800 };
    const page = await browser.newPage({ viewport, deviceScaleFactor: setup.scale ?? 1 });
    page.setDefaultTimeout(patience);
    const payload = JSON.stringify([["openFile", `vscode-remote://${address() ?? ""}${files[0]?.[0] ?? ""}`]]);
    await page.goto(`http://${address() ?? ""}/?${new URLSearchParams({ folder: project, payload }).toString()}`);
    return new Workbench(page, project, install, folder, browser, codeServer);
  }

  async close(): Promise<void> {
    await this.browser.close();
    const ended = once(this.codeServer, "exit");
    endGroup(this.codeServer);
    await ended;
    await eventually("the language server ends", () => this.servers().length === 0);
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  /** The environment of each running language server that came out of this workbench's extension. */
  servers(): string[][] {
    return fs.readdirSync("/proc").flatMap((id) => {
      try {
        const isOurs = fs.readlinkSync(`/proc/${id}/exe`).startsWith(this.folder);
        return isOurs ? [fs.readFileSync(`/proc/${id}/environ`, "utf8").split("\0")] : [];
      } catch {
        return [];
      }
    });
  }

  /** Sets what only the user can, which a remote VS Code keeps on the machine that it runs on. */
  configure(settings: Record<string, unknown>): void {
    fs.writeFileSync(path.join(this.folder, "user/Machine/settings.json"), JSON.stringify(settings));
  }

  /** Waits for a visible element that holds the text. */
  async sees(selector: string, text: string | RegExp): Promise<Locator> {
    const element = this.page.locator(selector).filter({ hasText: text, visible: true }).first();
    await element.waitFor();
    return element;
  }

  /**
   * A palette, a menu or a hover closes when anything takes the focus, as a terminal that ends or an extension that
   * starts does at a time of its own. So the steps that use one begin again, as a user's would.
   */
  async persists(steps: () => Promise<unknown>): Promise<void> {
    const deadline = Date.now() + patience;
    try {
      for (let wait = 5000; ; wait *= 2) {
        this.page.setDefaultTimeout(wait);
        try {
          await steps();
          return;
        } catch (error) {
          if (!(error instanceof errors.TimeoutError) || Date.now() > deadline) {
            throw error;
          }
        }
      }
    } finally {
      this.page.setDefaultTimeout(patience);
    }
  }

  /** The command is given again if `then` does not get what it waits for. */
  async command(title: string, then?: () => Promise<unknown>): Promise<void> {
    await this.persists(async () => {
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(`>${title}`);
      await (await this.sees(".quick-input-list .monaco-list-row", title)).click();
      await then?.();
    });
  }

  async openFile(file: string): Promise<void> {
    await this.command("File: Focus on Files Explorer");
    await (await this.sees(".explorer-item", file)).dblclick();
  }

  /** Lines and columns count from 1. */
  async goTo(file: string, line: number, column: number): Promise<void> {
    await this.persists(async () => {
      await (await this.sees(".tab", file)).click();
      await this.sees(".tab.active", file);
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(`:${line}:${column}`);
      await (await this.sees(".quick-input-list .monaco-list-row", `line ${line}`)).click();
      await this.sees(".statusbar-item", `Ln ${line}, Col ${column}`);
      await this.page.locator(".editor-instance .monaco-editor.focused").waitFor();
    });
  }

  /** The gutter's marks, from the top down. */
  async seesMarks(...marks: string[]): Promise<void> {
    const shown = (): Promise<string[]> =>
      this.page.locator(".glyph-margin-widgets > div").evaluateAll((glyphs) =>
        glyphs
          .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
          .flatMap((glyph) => /(\w+)\.svg/.exec(decodeURIComponent(getComputedStyle(glyph).backgroundImage))?.[1] ?? []),
      );
    await eventually(`the gutter shows ${marks.join()}`, async () => (await shown()).join() === marks.join());
  }
}

function endGroup(leader: ChildProcess): void {
  if (leader.pid !== undefined && leader.exitCode === null && leader.signalCode === null) {
    process.kill(-leader.pid, "SIGTERM");
  }
}
