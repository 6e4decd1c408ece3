import * as vscode from "vscode";
import { findSource } from "./sources";
import type { Parameters, Viewer } from "./viewer";

interface Finding {
  kind: string;
  message: string;
  about: "program" | "measurement";
  file?: string | null;
  line?: number | null;
}

/** Lists the findings of each open file under Problems. One without a line stands under that file itself. */
export class Problems implements vscode.Disposable {
  private readonly collections = new Map<Viewer, vscode.DiagnosticCollection>();

  async show(viewer: Viewer, route: string, selection: Parameters, isCurrent: () => boolean): Promise<void> {
    const answer = await viewer.ask<{ findings: Finding[] }>(route, selection);
    if (!isCurrent()) {
      return;
    }
    const collection = this.collections.get(viewer) ?? vscode.languages.createDiagnosticCollection();
    this.collections.set(viewer, collection);
    collection.clear();
    collection.set(
      (answer?.findings ?? []).map(({ kind, message, about, file, line }) => {
        const source = file ? findSource(file) : undefined;
        const row = source && line ? line - 1 : 0;
        const { Warning, Information } = vscode.DiagnosticSeverity;
        const range = new vscode.Range(row, 0, row, source ? Number.MAX_SAFE_INTEGER : 0);
        const problem = new vscode.Diagnostic(range, message, about === "measurement" ? Information : Warning);
        return [source ?? viewer.uri, [Object.assign(problem, { source: "clrscope", code: kind })]];
      }),
    );
  }

  forget(viewer: Viewer): void {
    this.collections.get(viewer)?.dispose();
    this.collections.delete(viewer);
  }

  dispose(): void {
    this.collections.forEach((collection) => collection.dispose());
  }
}
