// The one tooltip of the page. It has no links, as it follows the pointer.
const GAP = 14;

const tip = Object.assign(document.createElement("div"), { id: "tooltip", hidden: true });
tip.setAttribute("role", "status");

/** Nothing to say hides it. The position is in the window. */
export function showTip(lines: string[] | undefined, x: number, y: number): void {
  if (!tip.isConnected) {
    document.body.append(tip);
  }
  tip.hidden = !lines;
  tip.textContent = lines?.filter(Boolean).join("\n") ?? "";
  const left = Math.max(Math.min(x + GAP, innerWidth - tip.offsetWidth - GAP), 0);
  const top = y + GAP + tip.offsetHeight > innerHeight ? y - GAP - tip.offsetHeight : y + GAP;
  tip.style.translate = `${left}px ${top}px`;
}

export function hideTip(): void {
  tip.hidden = true;
}

// What it was about may be gone without the pointer having left it.
for (const name of ["hashchange", "pointerdown", "wheel"]) {
  addEventListener(name, hideTip, { passive: true });
}
addEventListener("keydown", hideTip, true);

interface Handlers {
  onPointerMove: (event: PointerEvent) => void;
  onPointerLeave: () => void;
  onBlur: () => void;
  onKeyDown: (event: KeyboardEvent) => void;
}

const lastSteps = new WeakMap<Element, number>();

/** For an element that is divided into equal steps between two margins. The arrow keys go through them too. */
export function tipsOfSteps(count: number, linesOf: (step: number) => string[], left = 0, right = 0): Handlers {
  const show = (event: Event, stepFrom: (last: number, x: number, width: number) => number, y?: number): void => {
    const element = event.currentTarget as Element;
    const box = element.getBoundingClientRect();
    const width = (box.width - left - right) / count;
    const step = stepFrom(lastSteps.get(element) ?? -1, box.left + left, width);
    lastSteps.set(element, step);
    showTip(
      step >= 0 && step < count ? linesOf(step) : undefined,
      box.left + left + (step + 0.5) * width,
      y ?? box.top,
    );
  };
  return {
    onPointerMove: (event) => show(event, (_, x, width) => Math.floor((event.clientX - x) / width), event.clientY),
    onPointerLeave: hideTip,
    onBlur: hideTip,
    onKeyDown: (event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1, Home: -count, End: count }[event.key];
      if (by && !event.altKey) {
        event.preventDefault();
        show(event, (last) => Math.min(Math.max(last + by, 0), count - 1));
      }
    },
  };
}
