import { spawn, type ChildProcess } from "node:child_process";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import * as vscode from "vscode";
import { plain } from "./executable";

export type Parameters = Record<string, string | undefined>;

export interface Reply {
  status: number;
  text: string;
}

/** `clrscope view` on one file. Only the extension talks to it, so no port needs forwarding. */
export class Viewer implements vscode.CustomDocument {
  private constructor(
    readonly uri: vscode.Uri,
    private readonly child: ChildProcess,
    private readonly address: string,
  ) {}

  static async start(executable: string, uri: vscode.Uri): Promise<Viewer> {
    const sources = (vscode.workspace.workspaceFolders ?? []).map((folder) => `--source=${folder.uri.fsPath}`);
    const child = spawn(executable, ["view", "--no-browser", "--control", ...sources, uri.fsPath]);
    const messages = text(child.stderr);
    const address = await new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).once("line", resolve);
      child.once("error", reject);
      child.once("close", (status) =>
        messages.then((said) => reject(new Error(plain(said) || `clrscope has ended with status ${status}.`))),
      );
    });
    return new Viewer(uri, child, address);
  }

  /** With parameters, it asks a route. Without, it gets a file of the page. */
  send(name: string, parameters?: Parameters): Promise<Reply> {
    return new Promise((resolve, reject) =>
      request(this.address + name, { method: parameters ? "POST" : "GET" }, (response) =>
        text(response).then((body) => resolve({ status: response.statusCode ?? 0, text: body }), reject),
      )
        .on("error", reject)
        .setHeader("Content-Type", "application/json")
        .end(parameters && JSON.stringify(parameters)),
    );
  }

  /** Nothing if it refuses, which the page then explains. */
  async ask<T>(route: string, parameters: Parameters = {}): Promise<T | undefined> {
    const reply = await this.send(`api/${route}`, parameters).catch(() => undefined);
    return reply?.status === 200 ? JSON.parse(reply.text) : undefined;
  }

  dispose(): void {
    this.child.kill();
  }
}
