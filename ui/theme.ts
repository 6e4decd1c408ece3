import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { useUrl } from "./url";

export const Theme = createContext("light");

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** The one in the URL, or else the system's. It is applied before anything is drawn. */
export function useChosenTheme(): string {
  const [isDark, setDark] = useState(systemIsDark.matches);
  useLayoutEffect(() => systemIsDark.addEventListener("change", (event) => setDark(event.matches)), []);
  const theme = useUrl().theme ?? (isDark ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  return theme;
}

type Colours = (name: string) => string;
const byTheme = new Map<string, Colours>();

/** The style sheet's colours, for what is drawn on a canvas. The function changes with the theme. */
export function useColours(): Colours {
  const theme = useContext(Theme);
  const known = new Map<string, string>();
  const colours =
    byTheme.get(theme) ??
    ((name) => {
      const colour = known.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
      known.set(name, colour);
      return colour;
    });
  byTheme.set(theme, colours);
  return colours;
}
