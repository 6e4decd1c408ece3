import { execFile } from "node:child_process";
import { chmodSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";

export function setting<T>(name: string): T {
  return vscode.workspace.getConfiguration("clrscope").get(name) as T;
}

/** VS Code makes a link, even to a command, of [text](address) in a message. */
export function plain(text: string): string {
  return text.replaceAll("](", "] (");
}

/** clrscope, on the machine of the workspace. */
export class Executable {
  constructor(private readonly extensionPath: string) {}

  path(): string {
    const named = setting<string>("path");
    if (named) {
      if (!existsSync(named)) {
        throw new Error(`The setting clrscope.path is ${named}, and there is no such file. Correct it, or clear it.`);
      }
      return named;
    }
    const forWindows = join(this.extensionPath, "native", "windows", "bin", "clrscope.exe");
    if (process.platform === "win32" && process.arch === "x64" && existsSync(forWindows)) {
      return forWindows;
    }
    const root = join(this.extensionPath, "native", process.arch);
    if (process.platform !== "linux" || !existsSync(root)) {
      throw new Error(
        `This extension has no clrscope for ${process.platform}-${process.arch}. ` +
          "Open the workspace on Linux, as with WSL, SSH or a dev container, or set clrscope.path.",
      );
    }
    // An installed extension may have lost the modes of its files.
    for (const file of ["bin/clrscope", "lib/clrscope/clrscope"].map((each) => join(root, each))) {
      if ((statSync(file).mode & 0o100) === 0) {
        chmodSync(file, 0o755);
      }
    }
    return join(root, "bin/clrscope");
  }

  json<T>(...words: string[]): Promise<T> {
    return new Promise((resolve, reject) =>
      execFile(this.path(), [...words, "--json"], { maxBuffer: Infinity }, (error, output, messages) =>
        error ? reject(new Error(plain(messages || error.message))) : resolve(JSON.parse(output)),
      ),
    );
  }
}
