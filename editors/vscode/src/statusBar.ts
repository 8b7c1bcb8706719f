import * as vscode from "vscode";
import type { FileStatus, Mark } from "./protocol";
import type { Statuses } from "./statuses";

interface Look {
  text: string;
  tooltip: string;
  command: string;
}

export function showStatusBar(context: vscode.ExtensionContext, statuses: Statuses): void {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "disprove";
  const draw = (): void => {
    const look = lookFor(statuses, vscode.window.activeTextEditor?.document);
    if (look) {
      Object.assign(item, look).show();
    } else {
      item.hide();
    }
  };
  context.subscriptions.push(item, statuses.onDidChange(draw), vscode.window.onDidChangeActiveTextEditor(draw));
}

function lookFor(statuses: Statuses, document: vscode.TextDocument | undefined): Look | undefined {
  if (!document || !/\.[chi]$/.test(document.fileName)) {
    return undefined;
  }
  switch (statuses.server) {
    case "untrusted":
      return {
        text: "$(shield) disprove: off in Restricted Mode",
        tooltip: "disprove runs this workspace's code. Trust the workspace to turn it on.",
        command: "workbench.trust.manage",
      };
    case "stopped":
      return { text: "$(warning) disprove: not running", tooltip: "Start the server", command: "disprove.restart" };
    case "running": {
      const status = statuses.of(document.uri);
      return status && ofFile(status, document.isDirty);
    }
  }
}

function ofFile({ checking, functions }: FileStatus, isEdited: boolean): Look {
  const count = (mark: Mark): number => functions.filter((status) => status.mark === mark).length;
  const counts: [number, string][] = [
    [count("violated"), "failing"],
    [count("proved"), "proved"],
    [count("open"), "open"],
    [count("checking"), "to go"],
  ];
  const words = counts.filter(([number]) => number > 0).map(([number, word]) => `${number} ${word}`);
  if (checking) {
    const text = `$(sync~spin) disprove: ${words.join(", ") || "checking"}`;
    return { text, tooltip: "Checking. Click to cancel.", command: "disprove.cancel" };
  }
  const isAllProved = count("proved") > 0 && count("open") === 0;
  const icon = count("violated") > 0 ? "error" : isAllProved ? "pass" : "circle-large-outline";
  const text = `$(${icon}) disprove: ${words.join(", ") || (isEdited ? "save to check" : "no verdicts")}`;
  return { text, tooltip: "Check this file again", command: "disprove.checkFile" };
}
