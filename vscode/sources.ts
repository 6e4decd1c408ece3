import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { plain } from "./executable";

/** A recording has the paths of the machine that built the program. The workspace may have the file elsewhere. */
export function findSource(path: string): vscode.Uri | undefined {
  const parts = path.split(/[\\/]/).filter((part) => part && part !== "..");
  const inWorkspace = parts.flatMap((_, first) =>
    (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => vscode.Uri.joinPath(uri, ...parts.slice(first))),
  );
  // Windows would log in to the host that a path with two leading slashes names.
  const isLocal = /^(\/(?![\\/])|[a-z]:[\\/])/i.test(path);
  return [...(isLocal ? [vscode.Uri.file(path)] : []), ...inWorkspace].find((uri) => existsSync(uri.fsPath));
}

/** In another column than the page, which keeps the focus. */
export async function showSource(path: string, line: number, page?: vscode.ViewColumn): Promise<void> {
  const uri = findSource(path);
  if (!uri) {
    vscode.window.setStatusBarMessage(plain(`clrscope: ${path} is not in the workspace.`), 5000);
    return;
  }
  const place = new vscode.Position(Math.max(line - 1, 0), 0);
  await vscode.window.showTextDocument(uri, {
    selection: new vscode.Range(place, place),
    viewColumn: page === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One,
    preserveFocus: true,
  });
}
