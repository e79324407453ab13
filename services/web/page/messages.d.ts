// The fields that the board reads of the API's messages, as protobuf's JSON has them: enums by name,
// and 64-bit numbers as strings. `proto/subcrew/v1` says what they mean.

export interface Usage {
  input_tokens: string;
  cached_tokens: string;
  output_tokens: string;
  cost_usd?: number;
}

export interface Task {
  id: string;
  key: string;
  title: string;
  tags: string[];
  stage: string;
  lens: string;
  no_change: boolean;
  outcome: string;
  rounds: number;
  files: string[];
  blocked_by: string[];
  activity: string;
  detail: string;
  retry_at_ms: string;
  since_ms: string;
  usage?: Usage;
}

export interface Ask {
  id: string;
  kind: string;
  node: string;
  question: string;
  risks: string[];
}

export interface Run {
  id: string;
  title: string;
  state: string;
  reason: string;
  branch: string;
  tasks: Task[];
  asks: Ask[];
  warnings: string[];
  usage?: Usage;
  started_ms: string;
  since_ms: string;
  report: string;
  goal: string;
}

export interface Check {
  passed: boolean;
  output_blob: string;
  ending: string;
  duration_ms: number;
}

export interface Finding {
  severity: string;
  text: string;
}

export interface Review {
  kind: string;
  commit: string;
  verdict: string;
  reply: string;
  findings: Finding[];
  void_reason: string;
  lens: string;
}

export interface Event {
  node: string;
  node_created?: { body: string; brief_blob: string };
  node_edited?: { body: string };
  stage_entered?: { round: number };
  job_requested?: { job: number; kind: string };
  job_claimed?: { job: number; host: string; role: string };
  job_ended?: { job: number; cancelled: boolean; setback?: { words: string } };
  implementer_replied?: { reply: string; work?: { commit: string; diff_blob: string } };
  consulted?: { kind: string; reply: string };
  check_finished?: { commit: string; result?: Check; reused: boolean };
  check_repeated?: { commit: string; result?: Check };
  review_finished?: Review;
  merge_failed?: { head: string; conflicts: string[]; check?: Check };
  merge_accepted?: { commit: string; checked_with: string; check?: Check };
}

export interface Logged {
  seq: string;
  time_ms: string;
  event: Event;
}

export interface RunSummary {
  id: string;
  title: string;
}

export interface Message {
  body: string;
  author: string;
  created_ms: string;
}

/** What each call answers. */
export interface Answers {
  GetNode: { node: Task; events: Logged[] };
  ListRuns: { runs: RunSummary[] };
  ListMessages: { messages: Message[] };
  CreateMessage: object;
  SettleAsk: object;
  PauseRun: object;
  ResumeRun: object;
  CancelRun: object;
  RetryNode: object;
  SkipNode: object;
}

/** What each stream is made of. */
export interface Pieces {
  /** `run.tasks` has only those that changed. `order` has the ids of all. */
  WatchRun: { run: Run; order: string[]; events: Logged[] };
  ReadJobEvents: { events: Logged[] };
  ReadBlob: { data: string };
  ReadTranscript: { lease: number; role: string; round: number; data: string };
}
