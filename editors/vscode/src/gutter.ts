import * as vscode from "vscode";
import type { Mark } from "./protocol";
import type { Statuses } from "./statuses";

const shownMarks: Mark[] = ["proved", "violated", "open", "checking"];

export function showGutterMarks(context: vscode.ExtensionContext, statuses: Statuses): void {
  const decorations = shownMarks.map((mark) => {
    const gutterIconPath = context.asAbsolutePath(`media/${mark}.svg`);
    return { mark, type: vscode.window.createTextEditorDecorationType({ gutterIconPath, gutterIconSize: "75%" }) };
  });
  const draw = (): void => {
    for (const editor of vscode.window.visibleTextEditors) {
      const functions = statuses.of(editor.document.uri)?.functions ?? [];
      for (const { mark, type } of decorations) {
        const lines = functions.filter((status) => status.mark === mark).map(({ line }) => line);
        editor.setDecorations(type, lines.map((line) => new vscode.Range(line, 0, line, 0)));
      }
    }
  };
  context.subscriptions.push(
    ...decorations.map(({ type }) => type),
    statuses.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
  );
}
