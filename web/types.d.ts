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
  load(id: string, status: GatewayStatus): Promise<Data>;
  render(data: Data, id: string): Content;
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
  stranded_gpus: number;
  gpus_by_model: Record<string, { total: number; free: number; stranded: number }>;
  refreshed_at?: string;
}

interface Offers {
  agents: Agent[];
  totals: Totals;
  cordons: string[];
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
  status: StateCounts & {
    done: number;
    revision: number;
    outdated: number;
    moving: number;
    rollout_halted: boolean;
    failures: number;
    last_failure: string;
    last_output?: string;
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

interface PoolWorker {
  id: string;
  pool: string;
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
  waiting: { count: number; reasons: Reason[] }[];
}
