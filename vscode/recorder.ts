import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import * as vscode from "vscode";
import { setting, type Executable } from "./executable";
import type { Pages } from "./pages";
import { isTestProject, projectOf, testArguments, testAt, type Test } from "./projects";
import type { Parameters } from "./viewer";

interface Process {
  pid: number;
  name: string;
  status: string;
  command: string;
}

/** In a terminal, where the user sees its output and can press Ctrl-C. Returns its exit status. */
async function runTask(title: string, program: string, words: string[], cwd?: string): Promise<number | undefined> {
  // VS Code would wait for an earlier task with the same definition.
  const id = `${title} ${Date.now()}`;
  const execution = new vscode.ProcessExecution(program, words, { cwd });
  const task = new vscode.Task({ type: "clrscope", id }, vscode.TaskScope.Workspace, title, "clrscope", execution, []);
  return new Promise((resolve, reject) => {
    const listener = vscode.tasks.onDidEndTaskProcess((event) => {
      if (event.execution.task.definition.id === id) {
        listener.dispose();
        resolve(event.exitCode);
      }
    });
    vscode.tasks.executeTask(task).then(undefined, reject);
  });
}

/** The commands that make a file, and then open it. */
export class Recorder {
  constructor(
    private readonly executable: Executable,
    private readonly storage: vscode.Uri,
    private readonly pages: Pages,
  ) {}

  async profileProject(file = vscode.window.activeTextEditor?.document.uri): Promise<void> {
    const project = await projectOf(file);
    if (project && isTestProject(project)) {
      await this.profileTests(project);
    } else if (project) {
      await this.profile(project, ["run", "--project", project], ["--", ...setting<string[]>("programArguments")]);
    }
  }

  async profileTest(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const test = editor && testAt(editor.document.getText().split(/\r?\n/), editor.selection.active.line);
    if (!test) {
      throw new Error("The cursor is in no C# test method. Put it into one, or use Profile Project for all tests.");
    }
    const project = await projectOf(editor.document.uri);
    return project ? this.profileTests(project, test) : undefined;
  }

  async attach(): Promise<void> {
    const target = await this.pickProcess();
    const duration =
      target &&
      (await vscode.window.showInputBox({
        title: `Record ${target.name}`,
        prompt: "For how long, such as 30s or 5m. Ctrl-C in its terminal ends it sooner.",
        value: "30s",
      }));
    if (target && duration) {
      const words = ["record", String(target.pid), `--duration=${duration}`, ...setting<string[]>("recordOptions")];
      await this.make(target.name, ".clrscope", words);
    }
  }

  async snapshot(): Promise<void> {
    const target = await this.pickProcess();
    return target && this.make(target.name, ".clrheap", ["snapshot", String(target.pid)]);
  }

  private async pickProcess(): Promise<Process | undefined> {
    const all = await this.executable.json<Process[]>("ps");
    if (all.length === 0) {
      throw new Error("No .NET process is running. Start one, or use Profile Project.");
    }
    const choices = all.map((each) => ({
      label: each.name,
      description: `${each.pid}${each.status === "ready" ? "" : `, ${each.status}`}`,
      detail: each.command,
      each,
    }));
    return (await vscode.window.showQuickPick(choices, { title: "Process", matchOnDescription: true }))?.each;
  }

  private profileTests(project: string, test?: Test): Promise<void> {
    return this.profile(project, ["test", ...testArguments(project, test)], [], test && { test: test.method });
  }

  // The build is not recorded.
  private async profile(project: string, command: string[], end: string[], selection?: Parameters): Promise<void> {
    this.executable.path();
    const name = basename(project, extname(project));
    const configuration = ["--configuration", setting<string>("buildConfiguration")];
    if ((await runTask(`build ${name}`, "dotnet", ["build", project, ...configuration], dirname(project))) !== 0) {
      throw new Error(`${name} could not be built. The terminal has the errors.`);
    }
    const program = ["--", "dotnet", ...command, ...configuration, "--no-build", ...end];
    await this.make(
      name,
      ".clrscope",
      ["run", ...setting<string[]>("recordOptions")],
      program,
      dirname(project),
      selection,
    );
  }

  private async make(
    name: string,
    ending: string,
    words: string[],
    end: string[] = [],
    cwd?: string,
    selection?: Parameters,
  ): Promise<void> {
    mkdirSync(this.storage.fsPath, { recursive: true, mode: 0o700 });
    const stem = name.replace(/[^\w.]/g, "_");
    const path = join(
      this.storage.fsPath,
      `${stem}-${new Date().toISOString().replace(/\W/g, "").slice(0, 15)}${ending}`,
    );
    await runTask(`${words[0]} ${stem}`, this.executable.path(), [...words, "--output", path, ...end], cwd);
    // A program or a test that fails has a recording all the same.
    if (!existsSync(path)) {
      throw new Error("clrscope has written no file. The terminal says why.");
    }
    await this.pages.open(vscode.Uri.file(path), selection);
  }
}
