// The header, the menu, and the chosen view in what its part needs around it.
import { Fragment, type VNode } from "preact";
import { useContext, useErrorBoundary, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useAbout } from "./about";
import { messageOf } from "./api";
import { DumpGaps } from "./dump/DumpOverview";
import { Gaps } from "./heap/objects";
import { Help, useShortcuts } from "./Help";
import { Following, LiveStatus, Taken, useLiveStatus } from "./live";
import { Link, Reachable, type Reach } from "./parts/controls";
import { Empty, Failure } from "./parts/notices";
import { WithSelection } from "./recording/WithSelection";
import { Theme } from "./theme";
import { adjust, cleared, FILTER, go, useUrl } from "./url";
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
      <Taken part={view.part === "heap" ? "heap" : (view.reads ?? "analyze")}>
        {view.part === "heap" ? <Gaps /> : !view.reads && <DumpGaps />}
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

function Layout(): VNode {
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
    x: () => go(cleared(FILTER)),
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
        {about.is_live && <Following />}
        {about.exported && (
          <span id="exported" class="muted">
            An exported file{about.exported.selection && `, of ${about.exported.selection}`}. The{" "}
            <Link to={{ view: "overview" }}>overview</Link> says what it leaves out.
          </span>
        )}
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
          <>
            <div class="purpose">
              <h2>{view.title}</h2> <span class="muted">{view.purpose}</span>
            </div>
            <Content key={view.id} view={view} />
          </>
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

export function Shell({ holds }: { holds: Reach }): VNode {
  const about = useAbout();
  const ids = viewsOf(about).map((each) => each.id);
  const metrics = about.recording?.metrics ?? [];
  const reach = useMemo(
    (): Reach => (to) =>
      (!to.view || ids.includes(to.view)) && (!to.metric || metrics.includes(to.metric)) && holds(to),
    [ids.join(), metrics.join()],
  );
  const layout = useMemo(() => <Layout />, []);
  return (
    <Reachable.Provider value={reach}>
      <LiveStatus.Provider value={useLiveStatus()}>{layout}</LiveStatus.Provider>
    </Reachable.Provider>
  );
}
