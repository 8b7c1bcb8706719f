// What disprove adds to LSP. docs/editors.md describes it.

import { NotificationType } from "vscode-languageclient/node";

export type Mark = "proved" | "violated" | "open" | "checking" | "unchecked";

export interface FunctionStatus {
  name: string;
  line: number;
  mark: Mark;
  summary: string;
}

export interface FileStatus {
  uri: string;
  checking: boolean;
  functions: FunctionStatus[];
  /** The lines that no run reached. An older server sends none. */
  unreached?: number[];
}

export const statusNotification = new NotificationType<FileStatus>("disprove/status");

/** How the progress token of a check of the workspace starts. */
export const workspaceProgress = "disprove/workspace/";

/** The argument of every command. */
export interface Subject {
  uri?: string;
  line?: number;
  function?: string;
}

/** A program that fails as the finding did. */
export interface DebugBuild {
  program: string;
  arguments: string[];
  folder: string;
  /** All the arguments with which gdb runs it and stops on the failing line. */
  gdbArguments: string[];
}

export interface TestOutcome {
  name: string;
  passed: boolean;
  output: string;
}
