// The editor's half of the server's commands.

import * as vscode from "vscode";
import { startDebugger } from "./debug";
import type { DebugBuild, Subject } from "./protocol";
import type { Server } from "./server";

const aboutEverything = ["disprove.checkWorkspace", "disprove.cancel"];

/** A lens or a quick fix gives a subject. From the palette or a key, the subject is the cursor. */
export async function runCommand(server: Server, command: string, given: unknown): Promise<void> {
  try {
    const subject = (given as Subject | undefined) ?? (aboutEverything.includes(command) ? {} : cursor());
    if (command.startsWith("disprove.check") && subject.uri !== undefined) {
      await openDocument(subject.uri).then((document) => document.isDirty && document.save());
    }
    if (command === "disprove.addTest" || command === "disprove.writeDriver") {
      const { uri } = await server.execute<{ uri: string }>(command, subject);
      await (await openDocument(uri)).save();
    } else if (command === "disprove.debug") {
      await startDebugger(await server.execute<DebugBuild>(command, subject));
    } else {
      await server.execute(command, subject);
    }
  } catch (error) {
    void vscode.window.showWarningMessage(`disprove: ${(error as Error).message}`);
  }
}

function openDocument(uri: string): Thenable<vscode.TextDocument> {
  return vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
}

function cursor(): Subject {
  const editor = vscode.window.activeTextEditor;
  return editor ? { uri: editor.document.uri.toString(), line: editor.selection.active.line } : {};
}

/** Checks run on saved files, so the example goes where the user says. */
export async function openExample(server: Server, extension: vscode.Uri): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const defaultUri = folder && vscode.Uri.joinPath(folder, "calendar.c");
  const uri = await vscode.window.showSaveDialog({ defaultUri, title: "Save the example as" });
  if (uri) {
    const example = await vscode.workspace.fs.readFile(vscode.Uri.joinPath(extension, "media", "example.c"));
    await vscode.workspace.fs.writeFile(uri, example);
    await vscode.window.showTextDocument(uri);
    await runCommand(server, "disprove.checkFile", undefined);
  }
}
