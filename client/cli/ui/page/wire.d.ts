// What `ampgw` sends. Messages are as `--json` prints them, so 64-bit numbers are strings, and only
// the fields that the page reads are here. Times that are numbers are Unix milliseconds on the
// clock of `ampgw`.

export interface Changes {
  version: number;
  now: number;
  /** By `gateway`, `break/STREAM`, `controller/NAME` or `dataset/CONTROLLER/NAME`. Null: gone. */
  records: Record<string, unknown>;
}

export interface Gateway {
  address: string;
  caller: { caller: string; role: string };
  problem: string;
  /** The problem is the credential. */
  refused: boolean;
  heard_at: number | null;
}

export interface Link {
  name: string;
  /** Both streams are live, and health was judged since they began. */
  current: boolean;
  /** Both streams are live, so a problem is that of the last check. */
  streaming: boolean;
  problem: string;
  heard_at: number | null;
  live_since: number | null;
  judged_at: number | null;
}

export interface Dataset {
  controller: string;
  name: string;
  state: {
    versions: { version: string; manifest_hash: string; updated_at?: string }[];
    latest: string;
    latest_hash: string;
    shortened: boolean;
  };
  manifests: Manifest[];
}

export interface Manifest {
  row: Health;
  /** A stream has told of a change that the verdict has not seen. */
  outdated: boolean;
  advice: { command?: string; sentence?: string }[];
  /** The block that every table has reached. */
  block: number | null;
  read_at: number | null;
}

export interface Health {
  manifest_hash: string;
  versions: string[];
  role: string;
  health: string;
  message: string;
  in_use: boolean;
  trouble: boolean;
  root_cause: string;
  job?: Job;
  progress?: { tables: TableProgress[]; observed_at?: string; fraction?: number };
  pending: boolean;
  sources: string[];
  depth: number;
}

export interface JobError {
  error_code: string;
  summary: string;
  causes: string[];
}

export interface Job {
  controller: string;
  id: string;
  status_text: string;
  node_id: string;
  dataset: string;
  created_at?: string;
  updated_at?: string;
  end_block?: string;
  latest?: boolean;
  behind_head?: string;
  error?: JobError;
}

export interface TableProgress {
  name: string;
  synced_ranges: { network: string; start: string; end: string }[];
  start_block?: string;
  current_block?: string;
  files_count: string;
  total_size_bytes: string;
  lag?: string;
  blocks_per_second?: number;
  time_left?: string;
  watermark?: string;
}

export interface Outcome<Response> {
  at: number;
  response: Response | null;
  problem: string;
  /** Another attempt may succeed. */
  transient: boolean;
}

export interface List {
  unreachable: { controller: string; message: string }[];
}

export interface TableSchema {
  name: string;
  columns: { name: string; type: string; nullable: boolean }[];
  sql: string;
  network: string;
}

export interface Revision {
  controller: string;
  id: string;
  path: string;
  active: boolean;
  metadata?: {
    dataset_namespace: string;
    dataset_name: string;
    manifest_hash: string;
    table_name: string;
  };
  unused?: boolean;
}

export interface Responses {
  CompareDataset: List & { summary: string };
  DescribeDataset: { kind: string; tables: TableSchema[]; dependencies: Record<string, string> };
  DiagnoseSync: { verdict: string; advice: string; commands: string[]; start_problem: string };
  ListJobEvents: {
    events: {
      id: string;
      status_text: string;
      created_at?: string;
      node_id: string;
      error?: JobError;
    }[];
  };
  ListRevisions: List & { revisions: Revision[] };
  ListWorkers: List & {
    workers: { controller: string; node_id: string; heartbeat_at?: string; live: boolean }[];
  };
}
