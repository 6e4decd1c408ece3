// The body's aria-busy tells whether the page is still changing.
let busy = 0;
let waiting: (() => void) | undefined;

// An answer may start further requests as it is shown, so the page is idle only after that.
export function countBusy(change: number): void {
  busy += change;
  queueMicrotask(() => document.body.setAttribute("aria-busy", String(busy > 0)));
}

/** Once all answers are shown. It takes the place of an earlier action that still waits. */
export function whenShown(action: (() => void) | undefined): void {
  countBusy(Number(Boolean(action)) - Number(Boolean(waiting)));
  waiting = action;
  const look = (): void => {
    if (action && waiting === action && busy > 1) {
      requestAnimationFrame(look);
    } else if (action && waiting === action) {
      action();
      whenShown(undefined);
    }
  };
  requestAnimationFrame(look);
}
