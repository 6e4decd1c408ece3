import { signed } from "../format";
import { useUrl } from "../url";
import { useSelection } from "./selection";

export interface Change {
  amount: number;
  /** From −1 to 1, of the larger side. Zero if sampling alone can explain it. */
  strength: number;
  text: string;
}

export interface Comparison {
  /** What the baseline is multiplied by. */
  scale: number;
  isBiased: boolean;
  change: (now: number, before: number) => Change;
}

export function useComparison(): Comparison | undefined {
  const { summary, format, stacks } = useSelection();
  const mode = useUrl().scale;
  const baseline = summary?.baseline;
  if (!summary || !baseline || !stacks.base) {
    return undefined;
  }
  const ratio =
    mode === "time" ? summary.seconds / baseline.seconds : mode === "share" ? summary.total / baseline.total : 1;
  const scale = Number.isFinite(ratio) ? ratio : 1;
  const change = (now: number, before: number): Change => {
    const amount = now - scale * before;
    // What the error would be if nothing had changed, which holds also where one side has no sample.
    const variance = (summary.variance_per_unit ?? 0) * now + (baseline.variance_per_unit ?? 0) * before;
    const error = 1.96 * Math.sqrt(scale * variance);
    return {
      amount,
      strength: Math.abs(amount) > error ? amount / Math.max(now, scale * before) : 0,
      text: signed(amount, format) + (error > 0 ? ` ± ${format(error)}` : ""),
    };
  };
  return { scale, isBiased: summary.variance_per_unit === null || baseline.variance_per_unit === null, change };
}
