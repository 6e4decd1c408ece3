import type { VNode } from "preact";
import { share } from "../format";
import { Legend } from "./controls";

export interface Part {
  colour: string;
  label: string;
  total: number;
}

/** A bar that is divided into the parts of a whole. */
export function Split({ parts, format }: { parts: Part[]; format: (total: number) => string }): VNode {
  const shown = parts.filter((part) => part.total > 0);
  const whole = shown.reduce((sum, part) => sum + part.total, 0);
  return (
    <>
      <div class="split">
        {shown.map(({ colour, label, total }) => (
          <i title={`${label}: ${format(total)}`} style={{ flexGrow: total / whole, background: `var(--${colour})` }} />
        ))}
      </div>
      <Legend items={shown.map(({ colour, label, total }) => [colour, `${label} ${share(total, whole)}`])} />
    </>
  );
}
