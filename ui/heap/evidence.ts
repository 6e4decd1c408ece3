import type { Evidence, Finding } from "../parts/Findings";

export function heapEvidence({ kind, object, about }: Finding): Evidence[] {
  if (kind === "duplicate-strings") {
    return [["Strings", { view: "strings" }]];
  }
  if (object) {
    return [
      ["Inspect it", { view: "object", subject: object }],
      ["Paths to roots", { view: "paths", subject: object }],
      ["What it retains", { view: "treemap", root: object }],
    ];
  }
  if (kind.includes("native")) {
    return [["Resident memory", { view: "resident" }]];
  }
  if (/fragment|pinn|free/.test(kind)) {
    return [["Free space", { view: "space" }]];
  }
  return about === "program" ? [["Dominators", { view: "treemap" }]] : [];
}
