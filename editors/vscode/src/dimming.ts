import * as vscode from "vscode";
import type { Statuses } from "./statuses";

const setting = "disprove.dimUnreached";
const hoverMessage = "disprove: no run reached this line.";

export function dimUnreachedLines(context: vscode.ExtensionContext, statuses: Statuses): void {
  const dimmed = vscode.window.createTextEditorDecorationType({ opacity: "0.5" });
  const draw = (): void => {
    const isOn = vscode.workspace.getConfiguration().get(setting) === true;
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const lines = isOn ? (statuses.of(document.uri)?.unreached ?? []) : [];
      // The buffer may have lost lines since the server wrote this.
      const present = lines.filter((line) => line < document.lineCount);
      editor.setDecorations(dimmed, present.map((line) => ({ range: document.lineAt(line).range, hoverMessage })));
    }
  };
  context.subscriptions.push(
    dimmed,
    statuses.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.workspace.onDidChangeConfiguration(draw),
  );
}
