// The replies of the HTTP API, as far as the console reads them. /openapi.json has them in full.

interface Status {
  version: string;
  user: { name: string; role: "read" | "write" | "admin"; signed_in: boolean };
  tiles?: { url: string; attribution?: string };
  replication?: { role: string; leader?: string; lag_ms?: number };
  writes_refused?: ("queue_full" | "disk_full")[];
}

interface Collection {
  key: string;
  objects: number;
  bbox?: [west: number, south: number, east: number, north: number];
}

type ObjectFeature = GeoJSON.Feature<GeoJSON.Geometry, Record<string, unknown>> & { id: string };

type FenceFeature = GeoJSON.Feature<
  GeoJSON.Geometry,
  { fence: string; kind: "hook" | "channel"; zone?: string; radius_m?: number; bearings?: [number, number] }
>;

interface Survey<Feature> {
  features: Feature[];
  count: number;
  cells?: number[];
}

interface FenceEvent {
  command: string;
  detect?: string;
  hook: string;
  id?: string;
  time: string;
  event_id: string;
  zone?: { id: string };
  object?: GeoJSON.GeoJSON;
  expired?: boolean;
}

interface Counts {
  pending: number;
  retrying: number;
  leased: number;
  dead_letter: number;
  oldest_pending_age_ms: number;
}

interface Attempt {
  time: string;
  duration_ms: number;
  status_code?: number;
  error?: string;
  reply?: string;
}

interface Outage {
  down: boolean;
  since: string;
  reason: string;
  recovered_at?: string;
}

interface HookQueue extends Counts {
  hook: string;
  endpoint: string;
  deleted: boolean;
  paused: boolean;
  pause_reason?: string;
  last_success_at?: string;
  last_error?: Attempt;
  outage?: Outage;
}

interface EndpointQueue extends Counts {
  endpoint: string;
  lane: string;
  health: "unknown" | "healthy" | "failing" | "stalled";
  hooks: number;
  last_success_at?: string;
  last_error?: Attempt;
  outage?: Outage;
}

interface Job {
  job_id: string;
  event_id: string;
  hook: string;
  status: "pending" | "error" | "exhausted" | "success";
  endpoint: string;
  key?: string;
  id?: string;
  enqueued_at: string;
  next_retry_at?: string;
  failures: number;
  attempts: Attempt[];
  payload?: string;
}
