// Generated tests in the Testing view. The server builds and runs them.

import * as vscode from "vscode";
import type { TestOutcome } from "./protocol";
import type { Server } from "./server";

const testFiles = "**/disprove-tests/*_test.c";

export function showTests(context: vscode.ExtensionContext, server: Server): void {
  const controller = vscode.tests.createTestController("disprove", "disprove");
  const watcher = vscode.workspace.createFileSystemWatcher(testFiles, false, false, true);
  // A folder that goes is announced alone, without the files in it.
  const deletions = vscode.workspace.createFileSystemWatcher("**", true, true, false);
  const load = (uri: vscode.Uri): Promise<void> => loadFile(controller, uri);
  const known = (): vscode.Uri[] => [...controller.items].flatMap(([, file]) => file.uri ?? []);
  const reloadUnder = (gone: vscode.Uri): Promise<unknown> =>
    Promise.all(known().filter((file) => `${file.path}/`.startsWith(`${gone.path}/`)).map(load));
  const discover = async (): Promise<void> => {
    await Promise.all([...known(), ...(await vscode.workspace.findFiles(testFiles))].map(load));
  };
  controller.resolveHandler = discover;
  controller.refreshHandler = discover;
  controller.createRunProfile("Run", vscode.TestRunProfileKind.Run, (request, cancelled) =>
    runTests(controller, server, request, cancelled),
  );
  context.subscriptions.push(
    controller,
    watcher,
    watcher.onDidCreate(load),
    watcher.onDidChange(load),
    deletions,
    deletions.onDidDelete(reloadUnder),
    // The watcher misses files outside the workspace, and those in a folder that has only just been made.
    vscode.workspace.onDidSaveTextDocument((saved) => vscode.languages.match({ pattern: testFiles }, saved) && load(saved.uri)),
    vscode.workspace.onDidDeleteFiles(({ files }) => Promise.all(files.map(reloadUnder))),
  );
}

async function loadFile(controller: vscode.TestController, uri: vscode.Uri): Promise<void> {
  const text = await vscode.workspace.fs.readFile(uri).then(
    (bytes) => new TextDecoder().decode(bytes),
    () => "",
  );
  const tests = text.split("\n").flatMap((content, line) => {
    const name = /^\s*TEST\s*\(\s*(\w+)\s*\)/.exec(content)?.[1];
    const range = new vscode.Range(line, 0, line, 0);
    return name === undefined ? [] : Object.assign(controller.createTestItem(name, name, uri), { range });
  });
  const id = uri.toString();
  if (tests.length === 0) {
    controller.items.delete(id);
    return;
  }
  const file = controller.items.get(id) ?? controller.createTestItem(id, vscode.workspace.asRelativePath(uri), uri);
  file.children.replace([...new Map(tests.map((test) => [test.id, test])).values()]);
  controller.items.add(file);
}

async function runTests(
  controller: vscode.TestController,
  server: Server,
  request: vscode.TestRunRequest,
  cancelled: vscode.CancellationToken,
): Promise<void> {
  const run = controller.createTestRun(request);
  const isWanted = (item: vscode.TestItem): boolean => !request.exclude?.includes(item);
  for (const item of (request.include ?? [...controller.items].map(([, file]) => file)).filter(isWanted)) {
    if (cancelled.isCancellationRequested) {
      break;
    }
    const tests = item.parent ? [item] : [...item.children].map(([, test]) => test).filter(isWanted);
    for (const test of tests) {
      run.started(test);
    }
    try {
      const subject = { uri: item.uri?.toString(), function: item.parent && item.id };
      const outcomes = await server.execute<TestOutcome[]>("disprove.runTest", subject);
      for (const test of tests) {
        report(run, test, outcomes.find(({ name }) => name === test.id));
      }
    } catch (error) {
      for (const test of tests) {
        run.errored(test, new vscode.TestMessage((error as Error).message));
      }
    }
  }
  run.end();
}

function report(run: vscode.TestRun, test: vscode.TestItem, outcome: TestOutcome | undefined): void {
  if (!outcome) {
    run.skipped(test);
    return;
  }
  run.appendOutput(outcome.output.replaceAll("\n", "\r\n"), undefined, test);
  if (outcome.passed) {
    run.passed(test);
  } else {
    const cause = /(?:runtime error|SUMMARY): (.*)|(Assertion .*)/.exec(outcome.output);
    run.failed(test, new vscode.TestMessage(cause?.[1] ?? cause?.[2] ?? outcome.output));
  }
}
