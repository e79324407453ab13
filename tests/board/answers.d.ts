// What the gateway answers the page's calls with. The Rust side is in `services/lib/view/src/board` and
// `services/web/src/calls`, whose comments say what each field means.

export interface Offer {
  action: string;
  target: string;
  seen: number;
  label: string;
  style: string;
  subject: string;
  effect: string;
  confirm: boolean;
  text_prompt: string | null;
  takes_text: boolean;
  done: string;
}

export interface Home {
  runs: {
    id: string;
    title: string;
    state: string;
    tone: string;
    started_ms: number;
    spending: string;
    needs: string;
  }[];
  needs: number;
  needs_words: string;
  totals: string;
}

export interface Span {
  kind: "work" | "waiting" | "person" | "outage";
  what: string;
  host: string;
  start_ms: number;
  end_ms: number;
  length: string;
  open: boolean;
  cut_short: boolean;
}
export type Row = { name: string; cells: string[] };
export type Track = { spans: Span[]; totals: Row };

export interface Head {
  id: string;
  title: string;
  state: string;
  tone: string;
  running: boolean;
  totals: string;
  shares: [string, number][];
  reason: string;
  pull_request: { words: string; url: string; tone: string } | null;
  columns: string[];
  offers: Offer[];
  vacancy: string;
  asks: string[];
  path: { words: string; tasks: string[] } | null;
  time: { heads: string[]; stages: Row[]; own: Track } | null;
}

export interface Card {
  id: string;
  key: string;
  title: string;
  tone: string;
  stage: string;
  state: string;
  status: string;
  working: boolean;
  detail: string;
  fixes: number;
  weak_tests: boolean;
  facts: string[];
  rank: number;
  words: string;
  seq: number;
  after: string[] | null;
  track: Track | null;
}

type Quote = { words: string; text: string };
export interface Item {
  id: string;
  kind: string;
  tone: string;
  run: string;
  run_title: string;
  node: string;
  name: string;
  question: string;
  risks: string[];
  offers: Offer[];
  plan_blob: string;
  returned: Quote | null;
  diffs: { title: string; blob: string; before: string; paths: string[] }[];
  settled: Quote | null;
}

export type Tree = string | { tag: string; start?: number; children: Tree[] };
export type Piece = { text: string; style: string };
export type Entry = { title: string; result: string; tone: string; time_ms: number; text: string; output_blob: string };

export interface Story {
  id: string;
  title: string;
  run: string;
  brief: Tree[];
  offers: Offer[];
  remark: Offer | null;
  way: [string, string, boolean][];
  after: string[];
  before: string[];
  files: string[];
  checks: Entry[];
  evidence: Entry[];
  history: Entry[];
}

export type Finding = { severity: string; tone: string; by: string; text: string; void: boolean };
export interface Line {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before: number;
  after: number;
  ending: string;
  findings: Finding[];
}
export type File = { path: string; notes: string[]; lines: Line[]; findings: Finding[] };
export type Diff = { files: File[]; notice: string; findings: Finding[] };

export interface Changes {
  versions: { commit: string; short: string; label: string; findings: number }[];
  chosen: number;
  reply: Tree[];
  reviews: { by: string; verdict: string; tone: string; reply: string }[];
  diff: Diff | null;
}

export interface Answers {
  ListProjects: { id: string; remote: string }[];
  ListRuns: { seq: number; actor: string; may_steer: boolean; home: Home | null };
  Inbox: { items: Item[]; more: number };
  Overview: { goal: Tree[]; branch: string | null; report: Tree[]; plan_blob: string };
  Plan: { path: string; text: Tree[] }[];
  Story: Story;
  Changes: Changes | null;
  Diff: Diff;
  Output: Piece[];
  ListMessages: { author: string; time_ms: number; body: Tree[] }[];
  CreateMessage: object;
  Decide: object;
}

export interface Streams {
  Watch: { head: Head; order: string[]; cards: Card[] };
  Transcript: { lease: number; who: string; round: number; pieces: Piece[] | null };
}
