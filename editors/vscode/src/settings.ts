import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

export const keySecret = "disprove.apiKey";

/** The server reads these when it starts. */
export const startupSettings = ["disprove.serverPath", "disprove.model"];

const serverNames = {
  timeout: "timeout",
  branches: "branches",
  mallocMayFail: "malloc-may-fail",
  ignoreKinds: "ignore-kinds",
  idleSeconds: "idle-seconds",
  checkOpeningAsserts: "check-opening-asserts",
};

/** Only what the user has set, so that our defaults never override `disprove.toml`. */
export function checkSettings(): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration("disprove");
  const entries = Object.entries(serverNames).map(([name, serverName]): [string, unknown] => {
    const values = settings.inspect(name);
    return [serverName, values?.workspaceValue ?? values?.globalValue];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** These settings have `machine` scope, so VS Code ignores a workspace's values for them. */
function usersOwn(name: "serverPath" | "model.baseUrl" | "model.name"): string {
  const value = vscode.workspace.getConfiguration("disprove").get(name);
  return typeof value === "string" ? value.trim() : "";
}

export async function serverEnvironment(secrets: vscode.SecretStorage): Promise<NodeJS.ProcessEnv> {
  const model = {
    DISPROVE_BASE_URL: usersOwn("model.baseUrl"),
    DISPROVE_MODEL: usersOwn("model.name"),
    DISPROVE_API_KEY: await secrets.get(keySecret),
  };
  return { ...process.env, ...Object.fromEntries(Object.entries(model).filter(([, value]) => value)) };
}

/** Throws a sentence that says how to get a server. */
export async function serverPath(extensionPath: string): Promise<string> {
  const named = usersOwn("serverPath").replace(/^~(?=\/)/, os.homedir());
  const usual = [path.join(extensionPath, "server"), ...pathFolders(), path.join(os.homedir(), ".cargo", "bin")];
  const found = path.isAbsolute(named) ? [named].find(isProgram) : findProgram(named || "disprove", named ? pathFolders() : usual);
  if (found !== undefined && (!named || (await isDisprove(found)))) {
    return found;
  }
  throw new Error(
    named
      ? `The setting disprove.serverPath is "${named}", which is not ${found ? "disprove" : "a program"}. Correct it or clear it.`
      : "The disprove program was not found. Install the extension from a release, or set disprove.serverPath.",
  );
}

/** Another program would start, end and be restarted, with errors that name neither it nor the setting. */
function isDisprove(program: string): Promise<boolean> {
  return promisify(execFile)(program, ["--version"], { timeout: 10_000 }).then(
    ({ stdout }) => stdout.startsWith("disprove "),
    () => false,
  );
}

export function findProgram(name: string, folders = pathFolders()): string | undefined {
  return folders.map((folder) => path.join(folder, name)).find(isProgram);
}

/** A relative entry would find a program of the workspace's. */
function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

export async function askForKey(secrets: vscode.SecretStorage): Promise<void> {
  const prompt = "The API key for disprove's model. Leave it empty to remove the stored key.";
  const key = (await vscode.window.showInputBox({ prompt, password: true, ignoreFocusOut: true }))?.trim();
  if (key !== undefined) {
    await (key ? secrets.store(keySecret, key) : secrets.delete(keySecret));
  }
}
