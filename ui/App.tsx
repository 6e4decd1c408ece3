import "uplot/dist/uPlot.min.css";
import "./style/base.css";
import "./style/parts.css";
import "./style/views.css";

import { render, type VNode } from "preact";
import { useState } from "preact/hooks";
import { AboutContext, type About } from "./about";
import { Editions, useAnswer } from "./api";
import { Renew } from "./live";
import { Loaded } from "./parts/notices";
import type { Reach } from "./parts/controls";
import { Shell } from "./Shell";
import { Theme, useChosenTheme } from "./theme";

function App({ holds }: { holds: Reach }): VNode {
  const theme = useChosenTheme();
  const [editions, setEditions] = useState<Record<string, number>>({});
  const renew = (part: string): void => setEditions((old) => ({ ...old, [part]: (old[part] ?? 0) + 1 }));
  const about = useAnswer<About>("about", { edition: Object.entries(editions).join() });
  return (
    <Theme.Provider value={theme}>
      <Editions.Provider value={editions}>
        <Renew.Provider value={renew}>
          <Loaded answer={{ ...about, pending: false }} what="Opening">
            {(data) => (
              <AboutContext.Provider value={data}>
                <Shell holds={holds} />
              </AboutContext.Provider>
            )}
          </Loaded>
        </Renew.Provider>
      </Editions.Provider>
    </Theme.Provider>
  );
}

/** `holds` tells what the source of the answers can show. */
export function showApp(holds: Reach): void {
  render(<App holds={holds} />, document.body.appendChild(document.createElement("div")));
}
