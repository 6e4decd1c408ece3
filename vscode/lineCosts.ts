import { realpathSync } from "node:fs";
import * as vscode from "vscode";
import { amount, share, type Unit } from "../ui/format";
import type { Parameters, Viewer } from "./viewer";

interface Lines {
  title: string;
  unit: Unit;
  total: number;
  /** `found` is where this machine has the very version that was compiled, or empty. */
  files: { found: string; lines: { line: number; total: number; text: string }[] }[];
}

// The least share of the total for each colour.
const LEVELS = [0.2, 0.05, 0.001];

function isSameFile(one: string, other: string): boolean {
  try {
    return realpathSync(one) === realpathSync(other);
  } catch {
    return false;
  }
}

/** Shows beside each line what it costs in the recording that was looked at last. */
export class LineCosts implements vscode.Disposable {
  private shown?: { viewer: Viewer; lines: Lines };
  private readonly styles = LEVELS.map((_, level) =>
    vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: `rgba(255, 110, 0, ${[0.28, 0.15, 0.05][level]})`,
      overviewRulerColor: level < 2 ? "rgba(255, 110, 0, 0.8)" : undefined,
      after: { margin: "0 0 0 2em", color: new vscode.ThemeColor("editorCodeLens.foreground") },
    }),
  );
  private readonly listeners = [
    vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
    vscode.workspace.onDidChangeTextDocument(() => this.draw()),
  ];

  async show(viewer: Viewer, selection: Parameters, isCurrent: () => boolean): Promise<void> {
    const lines = await viewer.ask<Lines>("recording/lines", selection);
    if (isCurrent()) {
      this.shown = lines && { viewer, lines };
      this.draw();
    }
  }

  forget(viewer: Viewer): void {
    this.shown = this.shown?.viewer === viewer ? undefined : this.shown;
    this.draw();
  }

  dispose(): void {
    [...this.styles, ...this.listeners].forEach((each) => each.dispose());
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const marks = this.shown ? marksIn(editor.document, this.shown.lines) : [];
      this.styles.forEach((style, level) =>
        editor.setDecorations(
          style,
          marks.filter((mark) => mark.level === level),
        ),
      );
    }
  }
}

// A line that has been edited or moved since has no cost.
function marksIn(
  document: vscode.TextDocument,
  { files, title, unit, total }: Lines,
): (vscode.DecorationOptions & { level: number })[] {
  return files
    .filter(({ found }) => found && isSameFile(found, document.uri.fsPath))
    .flatMap((file) => file.lines)
    .filter(({ line, text }) => line <= document.lineCount && document.lineAt(line - 1).text === text)
    .map((each) => ({
      level: LEVELS.findIndex((least) => each.total >= least * total),
      range: document.lineAt(each.line - 1).range,
      renderOptions: { after: { contentText: `${share(each.total, total)}  ${amount(unit, each.total)}  ${title}` } },
    }));
}
