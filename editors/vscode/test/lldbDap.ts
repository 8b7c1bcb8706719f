// LLVM's debug adapter, as an extension. Only the marketplace has LLVM's own, so this one declares the same debug type.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { program } from "./workbench";

/** Returns the path of the package. The status bar says when VS Code has taken it up. */
export function packageLldbDap(): string {
  const folder = path.resolve("dist/lldb-dap");
  const manifest = {
    name: "lldb-dap",
    publisher: "test",
    version: "1.0.0",
    engines: { vscode: "^1.90.0" },
    extensionKind: ["workspace"],
    contributes: { debuggers: [{ type: "lldb-dap", label: "LLDB DAP", program: program("lldb-dap-19") }] },
    main: "main.js",
    activationEvents: ["onStartupFinished"],
    files: ["main.js"],
  };
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify(manifest));
  const main = 'exports.activate = () => require("vscode").window.setStatusBarMessage("LLDB DAP is installed");';
  fs.writeFileSync(path.join(folder, "main.js"), main);
  const flags = ["--no-dependencies", "--allow-missing-repository", "--skip-license", "--out", "adapter.vsix"];
  execFileSync(path.resolve("node_modules/.bin/vsce"), ["package", ...flags], { cwd: folder });
  return path.join(folder, "adapter.vsix");
}
