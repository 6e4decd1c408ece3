// The fields of `report --json` that belong to a metric, as far as the page shows them.
import type { Paged } from "../parts/paging";

export interface Site {
  function: string;
  file: string | null;
  line: number | null;
  what?: string;
}

export interface Weighed {
  total: number;
  objects: number;
  error: number | null;
}

export interface Thread {
  tid: number;
  name: string;
}

export interface WaitSite extends Site {
  kind: string;
  total: number;
  count: number;
  longest: number;
  holders: (Thread & { total: number })[];
  holders_were: (Site & { state: string; total: number })[];
}

export interface ThrowSite extends Site {
  total: number;
  messages: { text: string; count: number }[];
  catchers: { function: string | null; count: number }[];
}

export interface Collection {
  number: number;
  start_seconds: number;
  generation: number;
  reason: string;
  kind: string;
  pause_seconds: number;
  before: number | null;
  after: number;
  pinned: number | null;
  site: Site;
  generations: Record<string, { regions: number; used: number; reserved: number }>;
}

export interface Stall extends Thread {
  number: number;
  start_seconds: number;
  duration_seconds: number;
  cause: string | null;
  site: Site | null;
}

export interface Pool {
  pid: number;
  injected: number;
  most_threads: number;
  most_queued: number;
  starved_seconds: number;
  blocked: Paged<Site & { kind: string; seconds: number }>;
}

export interface Method {
  name: string;
  calls: number;
  total_seconds: number;
  self_seconds: number;
  longest_seconds: number;
  p50_seconds: number | null;
  p99_seconds: number | null;
  /** Of a compilation. */
  tier: string;
  total: number;
}

export interface Awaited {
  total: number;
  count: number;
  idle: number;
}

/** A metric has only the tables of its sections. */
export interface Details<OwnSite = Site & Weighed> {
  total: number;
  threads: Paged<Thread & { total: number }>;
  sites: Paged<OwnSite>;
  blocked_sites?: Paged<Site & { kind: string; total: number }>;
  awaited: Paged<Awaited & { kind: string }>;
  types?: Paged<Weighed & { name: string }>;
  sizes?: (Weighed & { up_to: number })[];
  lifetimes?: {
    followed: number;
    alive: number;
    unjudged: number;
    age_limits_seconds: number[];
    died_by_age: number[];
    died_in: Record<string, number>;
  };
  timeline?: { seconds: number[]; total: number[] };
  resident?: { pid: number; seconds: number; total: number; parts: Record<string, number>; limit: number | null }[];
  pauses?: { count: number; p50_seconds: number; p99_seconds: number; p100_seconds: number };
  collections: Paged<Collection>;
  stalls: Paged<Stall>;
  watched: Paged<Thread & { stalls: number; responsiveness: number; longest_seconds: number }>;
  thread_pools: Pool[];
  methods: Paged<Method>;
}
