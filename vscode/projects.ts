// Finds the project and the test that the user means.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";

const PROJECT = /\.(cs|fs|vb)proj$/;
const TEST_ATTRIBUTE = /[[,]\s*[\w.]*(Fact|Theory|Test|TestCase|TestCaseSource|TestMethod)(Attribute)?\s*[\](,]/;
const METHOD = /^\s*(?:\[.*\]\s*)?(?:public|internal|private|protected|static)\b[^(=]*?(\w+)\s*(?:<[^(]*>)?\(/;
const CLASS = /^(\s*)(?:\w+\s+)*class\s+(\w+)/;

function foldersFrom(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...foldersFrom(dirname(folder))];
}

/** The one nearest above the file, or else the one that the user picks. */
export async function projectOf(file?: vscode.Uri): Promise<string | undefined> {
  if (file && PROJECT.test(file.fsPath)) {
    return file.fsPath;
  }
  const root = file && vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath;
  for (const folder of file && root ? foldersFrom(dirname(file.fsPath)).filter((each) => each.startsWith(root)) : []) {
    const name = readdirSync(folder).find((each) => PROJECT.test(each));
    if (name) {
      return join(folder, name);
    }
  }
  const all = await vscode.workspace.findFiles("**/*.{csproj,fsproj,vbproj}");
  if (all.length === 0) {
    throw new Error("The workspace has no .NET project. Open the folder of one.");
  }
  const choices = all.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), uri }));
  return (all.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, { title: "Project" }))?.uri.fsPath;
}

export function isTestProject(project: string): boolean {
  return /Microsoft\.NET\.Test\.Sdk|"(xunit[\w.-]*|NUnit3TestAdapter|MSTest[\w./]*)"/i.test(
    readFileSync(project, "utf8"),
  );
}

export interface Test {
  type: string;
  method: string;
}

/** Of C#: the method whose attributes or body the line is in, if that is a test. */
export function testAt(lines: string[], cursor: number): Test | undefined {
  const isAttribute = (index: number): boolean =>
    /^\s*(\[|\/\/)/.test(lines[index] ?? "") && !METHOD.test(lines[index]);
  let last = cursor;
  while (isAttribute(last)) {
    last++;
  }
  const head = lines.slice(0, last + 1).findLastIndex((line) => METHOD.test(line));
  const above = lines.slice(0, Math.max(head, 0));
  const attributes = lines.slice(above.findLastIndex((line) => /^\s*$|[{};]\s*$/.test(line)) + 1, head + 1);
  const indent = lines[head]?.search(/\S/);
  const type = above.map((line) => CLASS.exec(line)).findLast((found) => found && found[1].length < indent)?.[2];
  const method = METHOD.exec(lines[head] ?? "")?.[1];
  return type && method && attributes.some((line) => TEST_ATTRIBUTE.test(line)) ? { type, method } : undefined;
}

/** The words after `dotnet test`, which differ between the two test platforms. */
export function testArguments(project: string, test?: Test): string[] {
  const settings = foldersFrom(dirname(project))
    .map((folder) => join(folder, "global.json"))
    .find(existsSync);
  const isNewPlatform = settings !== undefined && readFileSync(settings, "utf8").includes("Microsoft.Testing.Platform");
  const name = test && `${test.type}.${test.method}`;
  const filter =
    isNewPlatform && readFileSync(project, "utf8").includes('"xunit')
      ? ["--filter-method", `*${name}`]
      : ["--filter", `FullyQualifiedName~${name}`];
  return [...(isNewPlatform ? ["--project"] : []), project, ...(test ? filter : [])];
}
