import * as vscode from "vscode";
import type { FileStatus } from "./protocol";

export type ServerState = "untrusted" | "stopped" | "running";

/** What the server last said about each open file. */
export class Statuses {
  server: ServerState = "stopped";
  private readonly files = new Map<string, FileStatus>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  of(uri: vscode.Uri): FileStatus | undefined {
    return this.files.get(uri.toString());
  }

  set(status: FileStatus): void {
    const key = vscode.Uri.parse(status.uri).toString();
    if (status.checking || status.functions.length > 0) {
      this.files.set(key, status);
    } else {
      this.files.delete(key);
    }
    this.changed.fire();
  }

  reset(server: ServerState): void {
    this.server = server;
    this.files.clear();
    this.changed.fire();
  }
}
