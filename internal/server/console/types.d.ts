// Browsers have these, but TypeScript's library for ES2023 does not. An older one lacks rawJSON, and gives no context.
interface JSON {
  parse(text: string, reviver: (key: string, value: unknown, context?: { source?: string }) => unknown): unknown;
  rawJSON?(text: string): unknown;
}

// The replies of the HTTP API, as far as the console reads them. /openapi.json has them in full.

interface Status {
  version: string;
  user: { name: string; role: "read" | "write" | "admin"; signed_in: boolean };
  resp: { port: number; tls: boolean };
  tiles?: { url: string; attribution?: string };
  replication?: { role: string; leader?: string; lag_ms?: number };
  writes_refused?: ("queue_full" | "disk_full")[];
}

type Box = [west: number, south: number, east: number, north: number];

interface Collection {
  key: string;
  objects: number;
  bbox?: Box;
}

type ObjectFeature = GeoJSON.Feature<GeoJSON.Geometry, Record<string, unknown>> & { id: string; at?: string; text?: string };

type FenceFeature = GeoJSON.Feature<
  GeoJSON.Geometry,
  { fence: string; kind: "hook" | "channel"; revision: string; zone?: string; radius_m?: number; buffer_m?: number; bearings?: [number, number] }
>;

interface Survey<Feature> {
  features: Feature[];
  count: number;
  cells?: number[];
  bbox?: Box;
}

interface Condition {
  field?: string;
  min?: string | number;
  max?: string | number;
  op?: string;
  value?: string | number;
  in?: (string | number)[];
  expression?: string;
  script?: string;
}

interface Geofence {
  mode: string;
  detect?: string[];
  match?: string[];
  where?: Condition[];
  margin_m?: number;
  margin_field?: string;
  dwell_s?: number;
  silent_s?: number;
  buffer_m?: number;
  buffer_property?: string;
  zones_from?: string;
  zones?: GeoJSON.FeatureCollection;
}

interface FenceDefinition {
  endpoint?: string;
  failover?: string[];
  expires_at?: string;
  geofence: Geofence;
}

type TrackFeature = GeoJSON.Feature<GeoJSON.LineString | GeoJSON.Point | null, { times: string[]; distance_m: number; fixes: number }>;

interface Visit {
  id: string;
  zone: string;
  entered: string;
  left: string | null;
  duration: number;
  under_way: boolean;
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
  duration?: number;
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
  number: number;
  hook: string;
  endpoint: string;
  deleted: boolean;
  paused: boolean;
  paused_at?: string;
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
  paused: boolean;
  enqueued_at: string;
  next_retry_at?: string;
  failures: number;
  attempts: Attempt[];
  payload?: string;
}
