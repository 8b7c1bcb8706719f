import * as vscode from "vscode";
import type { DebugBuild } from "./protocol";
import { findProgram } from "./settings";

type Launch = (build: DebugBuild) => Record<string, unknown>;

/** What each debug type wants besides a working folder, the most preferred first. */
const launches: Record<string, Launch> = {
  // Microsoft's C/C++
  cppdbg: (build) => ({ program: build.program, args: build.arguments, MIMode: "gdb" }),
  // CodeLLDB
  lldb: (build) => ({ program: build.program, args: build.arguments }),
  "lldb-dap": (build) => ({ program: build.program, args: build.arguments }),
  // Native Debug. Our arguments are C identifiers, so they need no quoting.
  gdb: (build) => ({ target: build.program, arguments: build.arguments.join(" ") }),
};

interface Manifest {
  contributes?: { debuggers?: { type?: string }[] };
}

/** The program stops itself with a signal where it fails, so no breakpoint is needed. */
export async function startDebugger(build: DebugBuild): Promise<void> {
  const name = "Debug failure";
  const installed = vscode.extensions.all
    .flatMap((extension) => (extension.packageJSON as Manifest).contributes?.debuggers ?? [])
    .map(({ type }) => type);
  const [type, launch] = Object.entries(launches).find(([type]) => installed.includes(type)) ?? [];
  if (type !== undefined && launch) {
    await vscode.debug.startDebugging(undefined, { type, name, request: "launch", cwd: build.folder, ...launch(build) });
    return;
  }
  const gdb = findProgram("gdb");
  if (gdb === undefined) {
    throw new Error("No debugger was found. Install gdb, or a C debug extension such as CodeLLDB.");
  }
  const options = { name, shellPath: gdb, shellArgs: build.gdbArguments, cwd: build.folder, isTransient: true };
  vscode.window.createTerminal(options).show();
}
