import type { VNode } from "preact";
import { useAbout } from "./about";
import { DumpOverview } from "./dump/DumpOverview";
import { HeapOverview } from "./heap/HeapOverview";
import { Taken } from "./live";
import { Page } from "./parts/controls";
import { RecordingOverview } from "./recording/RecordingOverview";

export function Overview(): VNode {
  const { recording, heap, dump, is_live: isLive, exported } = useAbout();
  return (
    <Page>
      {dump && (!isLive || dump.times.analyze || !recording) && (
        <>
          <h2>Findings in the threads</h2>
          <Taken part="analyze">
            <DumpOverview />
          </Taken>
        </>
      )}
      {recording && <RecordingOverview />}
      {heap && (heap.taken || !recording) && (
        <>
          <h2>Findings in the heap</h2>
          <Taken part="heap">
            <HeapOverview />
          </Taken>
        </>
      )}
      {exported && (
        <>
          <h2>What this file leaves out</h2>
          <ul id="left-out">
            {exported.left_out.map((text) => (
              <li>{text}</li>
            ))}
          </ul>
          <p>
            For these, open the recording with <code>clrscope view</code>.
          </p>
        </>
      )}
    </Page>
  );
}
