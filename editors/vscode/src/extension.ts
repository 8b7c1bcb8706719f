import * as vscode from "vscode";
import { openExample } from "./commands";
import { dimUnreachedLines } from "./dimming";
import { showGutterMarks } from "./gutter";
import { Server } from "./server";
import { askForKey, keySecret, startupSettings } from "./settings";
import { showStatusBar } from "./statusBar";
import { Statuses } from "./statuses";
import { showTests } from "./testing";

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const statuses = new Statuses();
  const server = new Server(context, statuses);
  running = server;
  showGutterMarks(context, statuses);
  dimUnreachedLines(context, statuses);
  showStatusBar(context, statuses);
  showTests(context, server);
  context.subscriptions.push(
    vscode.commands.registerCommand("disprove.restart", () => server.restart()),
    vscode.commands.registerCommand("disprove.setModelKey", () => askForKey(context.secrets)),
    vscode.commands.registerCommand("disprove.openExample", () => openExample(server, context.extensionUri)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    context.secrets.onDidChange(({ key }) => key === keySecret && server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (startupSettings.some((name) => event.affectsConfiguration(name))) {
        await server.restart();
      } else if (event.affectsConfiguration("disprove")) {
        await server.sendSettings();
      }
    }),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
