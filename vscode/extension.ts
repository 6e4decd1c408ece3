import * as vscode from "vscode";
import { Executable } from "./executable";
import { LineCosts } from "./lineCosts";
import { Pages } from "./pages";
import { Recorder } from "./recorder";

export function activate(context: vscode.ExtensionContext): void {
  const executable = new Executable(context.extensionPath);
  const costs = new LineCosts();
  const pages = new Pages(context.extensionUri, executable, costs);
  const recorder = new Recorder(executable, context.storageUri ?? context.globalStorageUri, pages);
  const commands: Record<string, (file?: vscode.Uri) => Promise<void>> = {
    profileProject: (file) => recorder.profileProject(file),
    profileTest: () => recorder.profileTest(),
    attach: () => recorder.attach(),
    snapshot: () => recorder.snapshot(),
    open: async (file) => {
      const chosen = file ?? (await vscode.window.showOpenDialog({ title: "Open with clrscope" }))?.[0];
      return chosen && pages.open(chosen);
    },
  };
  context.subscriptions.push(
    costs,
    pages,
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`clrscope.${name}`, run)),
  );
}
