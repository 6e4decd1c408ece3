import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import type { FromPage, ToPage } from "./bridge";
import type { Executable } from "./executable";
import type { LineCosts } from "./lineCosts";
import { Problems } from "./problems";
import { showSource } from "./sources";
import { Viewer, type Parameters } from "./viewer";

const VIEW_TYPE = "clrscope.page";

interface About {
  recording: object | null;
  dump: object | null;
}

/** Shows a recording, a snapshot or a core dump in clrscope's own page. */
export class Pages implements vscode.CustomReadonlyEditorProvider<Viewer>, vscode.Disposable {
  private readonly problems = new Problems();
  private readonly firstSelections = new Map<string, Parameters>();
  private readonly registration = vscode.window.registerCustomEditorProvider(VIEW_TYPE, this, {
    webviewOptions: { retainContextWhenHidden: true },
  });

  constructor(
    private readonly extension: vscode.Uri,
    private readonly executable: Executable,
    private readonly costs: LineCosts,
  ) {}

  async open(file: vscode.Uri, selection: Parameters = {}): Promise<void> {
    this.firstSelections.set(file.fsPath, selection);
    await vscode.commands.executeCommand("vscode.openWith", file, VIEW_TYPE, vscode.ViewColumn.Beside);
  }

  openCustomDocument(uri: vscode.Uri): Promise<Viewer> {
    return Viewer.start(this.executable.path(), uri);
  }

  async resolveCustomEditor(viewer: Viewer, panel: vscode.WebviewPanel): Promise<void> {
    let selection: Parameters | undefined;
    let isClosed = false;
    // The editor follows the page. An answer for an earlier selection is dropped.
    const follow = async (own: Parameters): Promise<void> => {
      const isCurrent = (): boolean => selection === own && !isClosed;
      selection = own;
      await this.costs.show(viewer, own, isCurrent);
      await this.problems.show(viewer, "recording/findings", own, isCurrent);
    };
    panel.webview.onDidReceiveMessage(async (message: FromPage) => {
      if ("file" in message) {
        return showSource(message.file, message.line, panel.viewColumn);
      }
      const reply = await viewer.send(`api/${message.route}`, message.parameters).catch(() => undefined);
      await panel.webview.postMessage({ id: message.id, reply } satisfies ToPage);
      if (message.route === "recording/summary") {
        await follow(message.parameters);
      }
    });
    panel.onDidChangeViewState(() => panel.active && selection && follow(selection));
    panel.onDidDispose(() => {
      isClosed = true;
      this.costs.forget(viewer);
      this.problems.forget(viewer);
    });
    panel.webview.options = { enableScripts: true, localResourceRoots: [] };
    panel.webview.html = await this.htmlOf(viewer);
    const about = await viewer.ask<About>("about");
    if (about && !about.recording) {
      void this.problems.show(viewer, about.dump ? "dump/findings" : "heap/findings", {}, () => !isClosed);
    }
  }

  dispose(): void {
    this.registration.dispose();
    this.problems.dispose();
  }

  private async htmlOf(viewer: Viewer): Promise<string> {
    const { Dark, HighContrast } = vscode.ColorThemeKind;
    const theme = [Dark, HighContrast].includes(vscode.window.activeColorTheme.kind) ? "dark" : "light";
    const state = new URLSearchParams({ theme, ...this.firstSelections.get(viewer.uri.fsPath) });
    const nonce = randomBytes(16).toString("hex");
    const script = (code: string): string =>
      `<script nonce="${nonce}">${code.replaceAll("</script", "<\\/script")}</script>`;
    const [bridge, page, style] = await Promise.all([
      readFile(join(this.extension.fsPath, "bridge.js"), "utf8"),
      viewer.send("app.js"),
      viewer.send("app.css"),
    ]);
    return `<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; script-src 'nonce-${nonce}'; style-src 'unsafe-inline'; img-src data:">
      <style>body { padding: 0 } ${style.text}</style></head>
      <body aria-busy="true" data-state="${String(state).replaceAll("&", "&amp;")}">${script(bridge)}${script(page.text)}</body></html>`;
  }
}
