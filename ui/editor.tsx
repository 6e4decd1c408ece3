// What the page does when an editor shows it, as the VS Code extension does.
import type { ComponentChildren, VNode } from "preact";
import type { State } from "./url";

interface Editor {
  /** In place of a request to the server. */
  ask(route: string, parameters: State): Promise<{ status: number; text: string }>;
  open(file: string, line: number): void;
}

/** The editor has put it there before this script runs. */
export const editor = (globalThis as { clrscopeEditor?: Editor }).clrscopeEditor;

interface Props {
  file: string;
  line: number;
  children: ComponentChildren;
}

/** Plain text, unless an editor can show the line. */
export function InSource({ file, line, children }: Props): VNode {
  const open = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
    editor?.open(file, line);
  };
  return editor ? (
    <a href="#" class="in-source" title="Open in the editor" onClick={open}>
      {children}
    </a>
  ) : (
    <>{children}</>
  );
}
