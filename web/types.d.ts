// The types that the JSDoc comments name. api/openapi.yaml describes the replies in full.

interface Described {
  tag: string;
  props: Record<string, any>;
  children: Content[];
}
type Content = Described | string | number | false | null | undefined | Content[];

interface View<Data> {
  /** The navigation entry that it belongs to. */
  tab: string;
  /** `before` is what the last load of this page gave. */
  load(id: string, status: GatewayStatus, before?: Data): Promise<Data>;
  render(data: Data, id: string): Content;
}

interface Page {
  view: View<any>;
  /** What follows `#/`. */
  address: string;
  id: string;
  scroll: number;
  data?: unknown;
}

interface Answer {
  status: number;
  reply: any;
  etag?: string;
}

/** Of a pool or an application. */
type Spec = Record<string, any>;

/** The request that a form sends. */
interface Change {
  method: 'POST' | 'PUT';
  url: string;
  body: Spec;
  etag?: string;
}

interface Listing<Item> {
  items: Item[];
  /** False when the list was too long to read to its end. */
  complete: boolean;
}

type Scalars = Record<string, number>;
type StateCounts = Record<'pending' | 'launching' | 'running' | 'unreachable' | 'stopping', number>;

interface MaintenanceWindow {
  start: string;
  end?: string;
}

interface GatewayStatus {
  version: string;
  framework_id: string;
  master: { address: string; state: string; since: string; connected: boolean; built_in: boolean };
  storage: { writable: boolean; problem: string };
  stale?: { source: 'master' | 'storage'; age_seconds: number };
  ready: boolean;
  problem: string;
  roles: string[];
  pools: number;
  workers: StateCounts;
  orphans: number;
  caller: { name: string; scope: 'read' | 'team' | 'write'; teams?: string[] };
}

interface Agent {
  agent_id: string;
  hostname: string;
  held: boolean;
  scalars: Scalars;
  reserved: Record<string, Scalars>;
  other_resources: { name: string; value: string; role: string }[];
  ports: { begin: number; end: number }[];
  free: Scalars;
  total?: Scalars;
  attributes: Record<string, string>;
  gpu_model: string;
  gpus_seen: number;
  drained_since?: string;
  region?: string;
  zone?: string;
  confirmed: boolean;
  cordoned: boolean;
  stranded: boolean;
  draining: boolean;
  maintenance?: MaintenanceWindow;
  withdrawn?: string;
  earmarked_for?: string;
  avoided: { pool: string; until: string }[];
  last_offer?: { age_seconds: number; fate: string; scalars: Scalars };
}

interface Totals {
  basis: 'capacity' | 'offered';
  agents: number;
  agents_held: number;
  total: Scalars;
  free: Scalars;
  closed: Scalars;
  stranded_gpus: number;
  gpus_by_model: Record<string, { total: number; free: number; closed: number; stranded: number }>;
  refreshed_at?: string;
}

interface Offers {
  agents: Agent[];
  totals: Totals;
  cordons: string[];
  drains: string[];
}

interface Drain {
  hostname: string;
  cordoned: boolean;
  draining: boolean;
  since: string;
  empty: boolean;
  cannot_move: number;
  workers: { id: string; progress: 'moving' | 'waiting' | 'stopping' | 'blocked'; message: string }[];
  doubts: string[];
}

interface LastOutput {
  last_output?: string;
  last_output_problem?: string;
}

interface Reason {
  reason: string;
  agents: number;
  message: string;
}

interface Pool {
  id: string;
  count: number;
  flink?: object;
  command?: { argv: string[] };
  application?: string;
  preemptible?: boolean;
  placement: { gang?: boolean; restart_together?: boolean };
  managed_by: 'gateway' | 'owner';
  status: StateCounts & LastOutput & {
    done: number;
    finished: boolean;
    timed_out: number;
    failed_claims: number;
    revision: number;
    outdated: number;
    moving: number;
    rollout_halted: boolean;
    waits_for_room: string;
    failures: number;
    last_failure: string;
    last_failed_worker: string;
    ready: number;
    not_ready: string;
    owner: string;
    reasons: Reason[];
    scalars: Scalars;
    created_at: string;
    waiting_since?: string;
    backoff_until?: string;
  };
}

interface Savepoint {
  number: number;
  cause: string;
  time: string;
  path?: string;
}

interface Application {
  id: string;
  jar?: string;
  parallelism?: number;
  state_dir?: string;
  upgrade: string;
  suspended: boolean;
  status: LastOutput & {
    phase: string;
    activity: string;
    health: 'ok' | 'degraded';
    checkpoints: { completed: number; failed_in_a_row: number; last_completed_at?: string };
    restarts: number;
    last_exception: string;
    parallelism: number;
    jobs: number;
    jar_changed: boolean;
    waits_for_room: string;
    new_operators: string[];
    message: string;
    job_id: string;
    rest_url: string;
    jobmanager: string;
    restored_from: string;
    rolled_back: boolean;
    preempted?: boolean;
    version: number;
    stable: boolean;
    savepoints: Savepoint[];
    savepoint_in_progress?: Savepoint;
    savepoint_error: string;
    taskmanager_pool: string;
    taskmanagers: StateCounts & { ready: number };
    owner: string;
    created_at: string;
  };
}

interface FieldChange {
  path: string;
  from?: unknown;
  to?: unknown;
}

interface ApplicationVersion {
  version: number;
  created_at: string;
  actor: string;
  outcome: string;
  message: string;
  restored_from: string;
  savepoint: string;
  jar_digest: string;
  stable: boolean;
  changes: FieldChange[];
}

interface Team {
  name: string;
  guaranteed_gpus: number;
  max_gpus?: number;
  max_cpus?: number;
  max_memory?: string;
  weight: number;
  used_gpus: number;
  borrowed_gpus: number;
  waiting_gpus: number;
  used_cpus: number;
  used_memory: string;
}

interface LogPage {
  text: string;
  offset: number;
  next: number;
  size: number;
  ended: boolean;
}

interface PoolWorker {
  id: string;
  pool: string;
  application?: string;
  revision: number;
  state: string;
  ready: boolean;
  reason?: string;
  owner: string;
  message: string;
  hostname: string;
  agent_id: string;
  cpus: number;
  mem: number;
  gpus: number;
  wants?: Scalars;
  rank?: number;
  moving: boolean;
  draining: boolean;
  ports: Record<string, number>;
  created_at: string;
  changed_at: string;
  launched_at?: string;
  maintenance?: MaintenanceWindow;
  sandbox_url?: string;
}

interface Orphan {
  id: string;
  agent_id: string;
  hostname: string;
  seen_at: string;
}

interface GatewayEvent {
  id: number;
  time: string;
  type: string;
  pool: string;
  worker: string;
  message: string;
  actor: string;
}

interface Sizes {
  container: Scalars;
  process: { bytes: Scalars; slots: number };
}

interface Plan {
  placements: { agent_id: string; hostname: string }[];
  waiting: { pool: string; count: number; reasons: Reason[] }[];
  victims?: { worker: string }[];
  refusals?: { message: string }[];
  doubts: string[];
}

interface DryRun extends Plan {
  id: string;
  action: 'create' | 'update' | 'none' | 'restart' | 'rollback' | 'delete';
  changes: FieldChange[];
  effect: string;
  stopping: string[];
  stopping_count: number;
  waits: string[];
  losses: string[];
  /** The dashboard's own: the same request with force, where that ends a wait. */
  forcedRun?: DryRun;
}
