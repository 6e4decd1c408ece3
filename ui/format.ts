// Numbers as the terminal's reports write them.

export type Unit = "nanoseconds" | "bytes" | "count";

export function count(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function counted(value: number, noun: string, ending = "s"): string {
  return `${count(value)} ${noun}${value === 1 ? "" : ending}`;
}

export function seconds(value: number): string {
  if (value >= 1) {
    return `${value.toFixed(value < 100 ? 2 : 0)} s`;
  }
  if (value !== 0 && value < 1e-6) {
    return `${Math.round(value * 1e9)} ns`;
  }
  if (value !== 0 && value < 999.5e-6) {
    return `${(value * 1e6).toFixed(value < 1e-5 ? 1 : 0)} µs`;
  }
  return `${(value * 1000).toFixed(value === 0 || value >= 0.01 ? 0 : 1)} ms`;
}

export function time(nanoseconds: number): string {
  return seconds(nanoseconds / 1e9);
}

export function bytes(value: number): string {
  let unit = 0;
  for (; value >= 999.5; value /= 1000) {
    unit++;
  }
  const digits = unit === 0 || value >= 99.95 ? 0 : value < 9.995 ? 2 : 1;
  return `${value.toFixed(digits)} ${["B", "kB", "MB", "GB", "TB", "PB", "EB"][unit]}`;
}

export function amount(unit: Unit, value: number): string {
  return unit === "count" ? count(value) : unit === "bytes" ? bytes(value) : time(value);
}

/** A mean need not be whole. */
export function mean(unit: Unit, value: number): string {
  return unit === "count" ? String(Number(value.toPrecision(3))) : amount(unit, Math.round(value));
}

export function moment(at: number): string {
  return `${at.toFixed(3)} s`;
}

export function share(part: number, whole: number): string {
  return `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(1)}%`;
}

export function signed(value: number, format: (size: number) => string): string {
  return value === 0 ? "0" : (value < 0 ? "−" : "+") + format(Math.abs(value));
}

export function sentence(text: string): string {
  return text.startsWith("clrscope") ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

export function fileName(path: string): string {
  return path.replace(/^.*[/\\]/, "");
}

/** A type's name without any namespace, where there is little room. */
export function shortType(name: string): string {
  return name.replace(/(\w+\.)+/g, "");
}

/** "Type.Method". */
export function shortMethod(name: string): string {
  if (name.startsWith("[") || /!\?$|\.dll$|\.so/.test(name)) {
    return name.startsWith("[type] ") ? shortType(name) : name;
  }
  let bare = name;
  while (/<[^<>]*>/.test(bare)) {
    bare = bare.replace(/<[^<>]*>/g, "");
  }
  const plain = bare.split(".");
  return plain.slice(/^(get|set|lambda.*|MoveNext)$/.test(plain.at(-1) ?? "") ? -3 : -2).join(".");
}

/** Its end, where that says more than its start. */
export function clippedStart(text: string, most: number): string {
  return text.length <= most ? text : `…${text.slice(1 - most)}`;
}

export function clipped(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, Math.max(most - 1, 0))}…`;
}
