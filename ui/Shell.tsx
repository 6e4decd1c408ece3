// The header, the menu, and the chosen view in what its part needs around it.
import { Fragment, type VNode } from "preact";
import { useContext, useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { useAbout } from "./about";
import { messageOf } from "./api";
import { DumpGaps } from "./dump/DumpOverview";
import { Gaps } from "./heap/objects";
import { Help, useShortcuts } from "./Help";
import { Following, Taken } from "./live";
import { Link } from "./parts/controls";
import { Empty, Failure } from "./parts/notices";
import { WithSelection } from "./recording/WithSelection";
import { Theme } from "./theme";
import { adjust, go, useUrl } from "./url";
import { viewsOf, type View } from "./views";

function Content({ view }: { view: View }): VNode {
  const { recording } = useAbout();
  const [error] = useErrorBoundary();
  const shown = <view.component />;
  if (error) {
    return <Failure message={`this view failed: ${messageOf(error)}. \`clrscope report\` has the same figures.`} />;
  }
  if (view.part === "heap" || view.part === "dump") {
    return (
      <Taken part={view.part}>
        {view.part === "heap" ? <Gaps /> : <DumpGaps />}
        {shown}
      </Taken>
    );
  }
  return recording ? (
    <WithSelection recording={recording} view={view}>
      {shown}
    </WithSelection>
  ) : (
    shown
  );
}

export function Shell(): VNode {
  const about = useAbout();
  const url = useUrl();
  const views = viewsOf(about);
  const menu = views.filter((each) => !each.under);
  const view = views.find((each) => each.id === (url.view ?? "overview"));
  const place = menu.findIndex((each) => each.id === (view?.under ?? view?.id));
  const help = useRef<HTMLDialogElement>(null);
  const otherTheme = useContext(Theme) === "dark" ? "light" : "dark";
  const step = (by: number) => (): void => go({ view: menu.at((place + by) % menu.length)?.id });
  useShortcuts({
    "[": step(-1),
    "]": step(1),
    "/": () => document.querySelector<HTMLElement>("input[type=search], .search, textarea")?.focus(),
    t: () => adjust({ theme: otherTheme }),
    x: () => go({ from: "", to: "", thread: "" }),
    "?": () => help.current?.showModal(),
  });
  useLayoutEffect(() => {
    document.title = `${about.name} · ${view?.title ?? ""} · clrscope`;
  });
  return (
    <div class="shell">
      <header>
        <b>clrscope</b>
        <h1>{about.name}</h1>
        {about.live && <Following ended={about.live.ended} />}
        <span class="spring" />
        <button id="theme" onClick={() => adjust({ theme: otherTheme })}>
          {otherTheme === "dark" ? "Dark" : "Light"}
        </button>
        <button onClick={() => help.current?.showModal()}>Keys</button>
      </header>
      <nav aria-label="Views">
        {menu.map((each, index) => (
          <Fragment key={each.id}>
            {each.group && each.group !== menu[index - 1].group && <h2>{each.group}</h2>}
            <Link to={{ view: each.id }} current={index === place}>
              {each.title}
            </Link>
          </Fragment>
        ))}
      </nav>
      <main>
        {view ? (
          <Content key={view.id} view={view} />
        ) : (
          <Empty>
            {about.name} has no view “{url.view}”. Choose one from the menu.
          </Empty>
        )}
      </main>
      <Help dialog={help} />
    </div>
  );
}
