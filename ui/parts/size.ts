import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Size {
  width: number;
  height: number;
}

/** The inner size of the element that gets the ref. Zero until it is laid out. */
export function useSize(): [RefObject<HTMLDivElement | null>, Size] {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const own = element.current;
    if (!own) {
      return;
    }
    const measure = (): void =>
      setSize((old) =>
        old.width === own.clientWidth && old.height === own.clientHeight
          ? old
          : { width: own.clientWidth, height: own.clientHeight },
      );
    const observer = new ResizeObserver(measure);
    observer.observe(own);
    measure();
    return () => observer.disconnect();
  }, []);
  return [element, size];
}

/** Clears the canvas, and makes it sharp at this size in CSS pixels. */
export function prepareCanvas(
  canvas: HTMLCanvasElement | null,
  { width, height }: Size,
): CanvasRenderingContext2D | undefined {
  const context = canvas?.getContext("2d");
  if (!canvas || !context || width === 0) {
    return undefined;
  }
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
