import type { VNode } from "preact";
import { useAbout } from "./about";
import { DumpOverview } from "./dump/DumpOverview";
import { HeapOverview } from "./heap/HeapOverview";
import { RecordingOverview } from "./recording/RecordingOverview";

export function Overview(): VNode {
  const { recording, heap, dump } = useAbout();
  return (
    <div class="page">
      {dump?.taken && <DumpOverview />}
      {recording && <RecordingOverview />}
      {heap?.taken && <HeapOverview />}
    </div>
  );
}
