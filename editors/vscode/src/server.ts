import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { runCommand } from "./commands";
import { statusNotification, workspaceProgress } from "./protocol";
import { checkSettings, serverEnvironment, serverPath } from "./settings";
import type { Statuses } from "./statuses";

/** Tells the server that we show its statuses and can start a debugger. */
const ourFeatures: lsp.StaticFeature = {
  fillClientCapabilities: (capabilities) => {
    capabilities.experimental = { disprove: true };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

/** The language server's process. It never starts in an untrusted workspace. */
export class Server {
  private client: lsp.LanguageClient | undefined;
  /** Starts and stops happen one at a time. */
  private transitions: Promise<void> = Promise.resolve();
  private readonly log = vscode.window.createOutputChannel("disprove");

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly statuses: Statuses,
  ) {
    context.subscriptions.push(this.log);
  }

  restart(): Promise<void> {
    this.transitions = this.stop().then(() => this.start());
    return this.transitions;
  }

  stop(): Promise<void> {
    this.transitions = this.transitions.then(async () => {
      const client = this.client;
      this.client = undefined;
      await client?.dispose().catch(() => undefined);
    });
    return this.transitions;
  }

  async sendSettings(): Promise<void> {
    await this.transitions;
    const settings = { disprove: checkSettings() };
    await this.client?.sendNotification(lsp.DidChangeConfigurationNotification.type, { settings });
  }

  async execute<Result>(command: string, subject: object): Promise<Result> {
    await this.transitions;
    if (!this.client?.isRunning()) {
      throw new Error("The disprove server is not running.");
    }
    return this.client.sendRequest<Result>("workspace/executeCommand", { command, arguments: [subject] });
  }

  private async start(): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      this.statuses.reset("untrusted");
      return;
    }
    let command: string;
    try {
      command = await serverPath(this.context.extensionPath);
    } catch (error) {
      this.statuses.reset("stopped");
      void offerSettings((error as Error).message);
      return;
    }
    const options = { env: await serverEnvironment(this.context.secrets) };
    const client = new lsp.LanguageClient("disprove", { command, args: ["lsp"], options }, this.options());
    client.registerFeature(ourFeatures);
    client.onNotification(statusNotification, (status) => {
      this.statuses.set(status);
    });
    client.onDidChangeState(({ newState }) => {
      this.statuses.reset(newState === lsp.State.Stopped ? "stopped" : "running");
    });
    this.client = client;
    // The client has told the user why.
    await client.start().catch(() => undefined);
  }

  private options(): lsp.LanguageClientOptions {
    return {
      // VS Code takes every .h file for C++.
      documentSelector: [
        { scheme: "file", language: "c" },
        { scheme: "file", language: "cpp", pattern: "**/*.h" },
      ],
      initializationOptions: checkSettings,
      outputChannel: this.log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      middleware: {
        executeCommand: (command, [subject]) => runCommand(this, command, subject),
        // Our status bar item shows the progress of a single file.
        handleWorkDoneProgress: (token, step, next) => {
          if (String(token).startsWith(workspaceProgress)) {
            next(token, step);
          }
        },
      },
    };
  }
}

async function offerSettings(message: string): Promise<void> {
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "disprove.serverPath");
  }
}
