export interface Answers { ListProjects: ListProjectsResponse; ListHosts: ListHostsResponse; ListQueues: ListQueuesResponse; DrainHost: DrainHostResponse; ListJobs: ListJobsResponse; RetryJob: RetryJobResponse; CancelJob: CancelJobResponse; RebuildProjection: RebuildProjectionResponse; CreateToken: CreateTokenResponse; ListTokens: ListTokensResponse; RevokeToken: RevokeTokenResponse; }
export interface ListProjectsRequest { limit: number; page_token: string; }
export interface ListProjectsResponse { projects: Project[]; next_page_token: string; }
export interface Project { id: string; remote: string; runs: string; unfinished_runs: string; open_asks: string; seq: string; updated_ms: string; }
export interface ListHostsRequest {  }
export interface ListHostsResponse { hosts: Host[]; }
export interface Host { name: string; drained: boolean; workers: HostWorker[]; disk_full: boolean; }
export interface HostWorker { pool: string; version: string; slots: number; jobs: HostHeldJob[]; }
export interface HostHeldJob { project: string; job: number; run: string; node: string; activity: string; since_ms: string; }
export interface ListQueuesRequest {  }
export interface ListQueuesResponse { queues: Queue[]; }
export interface Queue { pool: string; host: string; waiting: string; taken: string; }
export interface DrainHostRequest { host: string; undo: boolean; }
export interface DrainHostResponse { host?: Host; }
export interface ListJobsRequest { project: string; limit: number; page_token: string; }
export interface ListJobsResponse { jobs: OpenJob[]; next_page_token: string; }
export interface OpenJob { job: number; kind: JobKind; run: string; node: string; host: string; since_ms: string; }
export interface RetryJobRequest { write?: Write; job: number; }
export interface RetryJobResponse {  }
export interface CancelJobRequest { write?: Write; job: number; }
export interface CancelJobResponse {  }
export interface RebuildProjectionRequest {  }
export interface RebuildProjectionResponse { position: string; end: string; done: boolean; repaired: string[]; }
export interface CreateTokenRequest { owner: string; role: TokenRole; projects: string[]; expires_ms: string; actor: string; }
export interface CreateTokenResponse { token?: Token; secret: string; }
export interface ListTokensRequest { limit: number; page_token: string; }
export interface ListTokensResponse { tokens: Token[]; next_page_token: string; }
export interface RevokeTokenRequest { id: string; actor: string; }
export interface RevokeTokenResponse { token?: Token; }
export interface Token { id: string; owner: string; role: TokenRole; projects: string[]; node: string; issued_by: string; issued_ms: string; expires_ms: string; revoked_by: string; revoked_ms: string; }
export interface Answers { GetInfo: GetInfoResponse; StartRun: StartRunResponse; CancelRun: CancelRunResponse; SettleAsk: SettleAskResponse; RetryNode: RetryNodeResponse; SkipNode: SkipNodeResponse; PauseRun: PauseRunResponse; ResumeRun: ResumeRunResponse; AllowRisks: AllowRisksResponse; FinishRun: FinishRunResponse; RunErrand: RunErrandResponse; TellNode: TellNodeResponse; AmendRun: AmendRunResponse; ReviseRun: ReviseRunResponse; TakeNode: TakeNodeResponse; SubmitWork: SubmitWorkResponse; SyncRun: SyncRunResponse; InspectForge: InspectForgeResponse; ProposeRun: ProposeRunResponse; AddSchedule: AddScheduleResponse; RemoveSchedule: RemoveScheduleResponse; ListSchedules: ListSchedulesResponse; ListRuns: ListRunsResponse; FindProject: FindProjectResponse; GetRun: GetRunResponse; WatchRun: WatchRunResponse; GetUsage: GetUsageResponse; GetNode: GetNodeResponse; ReadEvents: ReadEventsResponse; ReadBlob: ReadBlobResponse; ReadTranscript: ReadTranscriptResponse; }
export interface Write { project: string; id: string; actor: string; by_agent: boolean; }
export interface GetInfoRequest {  }
export interface GetInfoResponse { version: string; }
export interface StartRunRequest { write?: Write; remote: string; base: string; config?: Config; plan?: PlanSource; title: string; accept_plan: boolean; environment: StartRunRequestVariable[]; goal: string; root: string; parallelize: boolean; plan_only: boolean; issue?: ForgeIssue; allow: string[]; inherited_head: string; hand_over_message: string; source?: RunSource; task: string; review?: BranchReview; another: boolean; }
export interface StartRunRequestVariable { name: string; value: string; }
export interface StartRunResponse { run: string; attached: boolean; edited: boolean; }
export interface TellNodeRequest { write?: Write; node: string; text: string; now: boolean; }
export interface TellNodeResponse { run: string; node: string; }
export interface AmendRunRequest { write?: Write; run: string; config?: Config; plan?: PlanSource; source?: RunSource; revise: boolean; dry: boolean; seen?: Amendment; environment: StartRunRequestVariable[]; }
export interface AmendRunResponse { run: string; amendment?: Amendment; }
export interface ReviseRunRequest { write?: Write; run: string; text: string; title: string; environment: StartRunRequestVariable[]; }
export interface ReviseRunResponse { run: string; node: string; }
export interface TakeNodeRequest { write?: Write; node: string; environment: StartRunRequestVariable[]; }
export interface TakeNodeResponse { run: string; node: string; }
export interface SubmitWorkRequest { write?: Write; node: string; commit: string; }
export interface SubmitWorkResponse { run: string; node: string; }
export interface SyncRunRequest { write?: Write; run: string; branch: string; onto: string; environment: StartRunRequestVariable[]; }
export interface SyncRunResponse { run: string; node: string; }
export interface FindProjectRequest { id: string; near: string; }
export interface FindProjectResponse { project: string; remote: string; checkout: string; }
export interface CancelRunRequest { write?: Write; run: string; }
export interface CancelRunResponse { run: string; }
export interface SettleAskRequest { write?: Write; ask: string; settlement: Settlement; text: string; unseen: boolean; }
export interface SettleAskResponse { run: string; ask: string; }
export interface RetryNodeRequest { write?: Write; node: string; environment: StartRunRequestVariable[]; }
export interface RetryNodeResponse { run: string; node: string; }
export interface SkipNodeRequest { write?: Write; node: string; environment: StartRunRequestVariable[]; }
export interface SkipNodeResponse { run: string; node: string; }
export interface PauseRunRequest { write?: Write; run: string; }
export interface PauseRunResponse { run: string; }
export interface ResumeRunRequest { write?: Write; run: string; }
export interface ResumeRunResponse { run: string; }
export interface AllowRisksRequest { write?: Write; run: string; classes: string[]; }
export interface AllowRisksResponse { run: string; }
export interface FinishRunRequest { write?: Write; run: string; disposal: Disposal; target: string; dry: boolean; commit: string; }
export interface FinishRunResponse { run: string; }
export interface RunErrandRequest { write?: Write; run: string; errand: Errand; onto: string; environment: StartRunRequestVariable[]; arrived: string; }
export interface RunErrandResponse { run: string; job: number; seq: string; }
export interface InspectForgeRequest { project: string; forge?: Forge; issue: string; environment: StartRunRequestVariable[]; }
export interface InspectForgeResponse { answer?: ForgeAnswer; }
export interface ProposeRunRequest { write?: Write; run: string; spec?: PullRequestSpec; environment: StartRunRequestVariable[]; }
export interface ProposeRunResponse { run: string; }
export interface AddScheduleRequest { write?: Write; name: string; cron: string; time_zone: string; branch: string; start?: StartRunRequest; search?: LabelSearch; }
export interface AddScheduleResponse { schedule?: ScheduleState; }
export interface RemoveScheduleRequest { write?: Write; name: string; }
export interface RemoveScheduleResponse {  }
export interface ListSchedulesRequest { project: string; }
export interface ListSchedulesResponse { schedules: ScheduleState[]; }
export interface ScheduleState { schedule?: Schedule; next_ms: string; last_run: string; last_started_ms: string; last_state: RunState; passed: number; fault: string; }
export interface ListRunsRequest { project: string; limit: number; page_token: string; }
export interface ListRunsResponse { runs: RunSummary[]; next_page_token: string; }
export interface RunSummary { id: string; title: string; state: RunState; branch: string; started_ms: string; open_asks: number; usage?: Usage; }
export interface GetRunRequest { project: string; run: string; }
export interface GetRunResponse { run?: Run; }
export interface WatchRunRequest { project: string; run: string; after_seq?: string; }
export interface WatchRunResponse { run: Run; events: LoggedEvent[]; }
export interface GetUsageRequest { project: string; since_ms: string; by: UsageGrouping; }
export type UsageGrouping = "USAGE_GROUPING_UNSPECIFIED" | "USAGE_GROUPING_ROLE" | "USAGE_GROUPING_MODEL" | "USAGE_GROUPING_RUN";
export interface GetUsageResponse { rows: UsageRow[]; total?: UsageRow; }
export interface UsageRow { name: string; title: string; turns: number; input_tokens: string; cached_tokens: string; output_tokens: string; cost_usd?: number; unpriced_turns: number; agents_ms: string; checks_ms: string; waiting_ms: string; }
export interface GetNodeRequest { project: string; node: string; }
export interface GetNodeResponse { node: Node; events: LoggedEvent[]; }
export interface ReadEventsRequest { project: string; after_seq: string; follow: boolean; run: string; }
export interface ReadEventsResponse { events: LoggedEvent[]; }
export interface ReadBlobRequest { blob: string; }
export interface ReadBlobResponse { data: string; }
export interface ReadTranscriptRequest { project: string; node: string; follow: boolean; }
export interface ReadTranscriptResponse { lease: number; role: Role; round: number; data: string; }
export interface Run { id: string; title: string; state: RunState; reason: string; base: string; head: string; branch: string; tasks: Node[]; asks: Ask[]; warnings: string[]; usage?: Usage; started_ms: string; seq: string; updated_ms: string; plan_blob: string; report: string; goal: string; allowed: string[]; disposal: Disposal; target: string; schedule: string; forge?: ForgeStatus; since_ms: string; stages: Stage[]; view: RunView; source?: RunSource; reviews: string; }
export interface RunView { tone: Tone; tally: string; columns: string[]; code_stages: string[]; }
export type Tone = "TONE_UNSPECIFIED" | "TONE_IDLE" | "TONE_BUSY" | "TONE_GOOD" | "TONE_WARN" | "TONE_BAD";
export interface Node { id: string; run: string; key: string; title: string; tags: string[]; stage: Stage; outcome: Outcome; rounds: number; files: string[]; blocked_by: string[]; activity: Activity; detail: string; retry_at_ms: string; since_ms: string; usage?: Usage; lens: Lens; no_change: boolean; flow: Flow; parent: string; wait_cause: WaitCause; job_since_ms: string; queued_ms: string; ran_ms: string; view: NodeView; origin: Origin; }
export interface NodeView { tone: Tone; stage: string; state: string; wait?: string; why?: string; counted: boolean; can_retry: boolean; can_skip: boolean; }
export type Activity = "ACTIVITY_UNSPECIFIED" | "ACTIVITY_QUEUED" | "ACTIVITY_WORKING" | "ACTIVITY_BACKING_OFF" | "ACTIVITY_ASKING" | "ACTIVITY_HELD_UP";
export interface Ask { id: string; kind: AskKind; node: string; question: string; risks: string[]; gate: Risk[]; view: AskView; }
export interface AskView { prompt: string; choices: Choice[]; }
export interface Choice { settlement: Settlement; word: string; label: string; effect: string; text_prompt?: string; }
export interface LoggedEvent { seq: string; position: string; time_ms: string; actor: string; event: Event; }
export interface Config { check: string; workspace?: Workspace; agents: Agent[]; limits?: Limits; prompts: Record<string, string>; gates: GatePattern[]; history: History; prices: Record<string, Price>; }
export type History = "HISTORY_UNSPECIFIED" | "HISTORY_TASKS" | "HISTORY_SQUASH" | "HISTORY_MERGES";
export interface Price { input: number; cached: number; output: number; }
export interface GatePattern { class: string; pattern: string; }
export interface Workspace { setup: string; copy: string[]; cache: string[]; checkout: string; sandbox: SandboxMode; writable: string[]; author_name: string; author_email: string; check_timeout_ms: number; shared: string[]; ignored: string[]; directory: string; untracked: string[]; readable: string[]; network: string[]; open_network: boolean; env: string[]; format: string; }
export type SandboxMode = "SANDBOX_MODE_UNSPECIFIED" | "SANDBOX_MODE_AUTO" | "SANDBOX_MODE_REQUIRED" | "SANDBOX_MODE_OFF";
export interface Agent { role: Role; program: Program; command: string[]; strong_model: string; standard_model: string; small_model: string; is_fallback: boolean; web: boolean; }
export type Program = "PROGRAM_UNSPECIFIED" | "PROGRAM_CLAUDE" | "PROGRAM_CODEX" | "PROGRAM_COMMAND" | "PROGRAM_ACP";
export type Role = "ROLE_UNSPECIFIED" | "ROLE_PLANNER" | "ROLE_RESEARCHER" | "ROLE_SYNTHESIZER" | "ROLE_IMPLEMENTER" | "ROLE_SPEC_REVIEWER" | "ROLE_QUALITY_REVIEWER" | "ROLE_FINAL_REVIEWER" | "ROLE_OPS";
export type Tier = "TIER_UNSPECIFIED" | "TIER_STRONG" | "TIER_STANDARD" | "TIER_SMALL";
export interface Limits { agents: number; fix_rounds: number; merge_rounds: number; crash_retries: number; backoff_ms: number; turn_timeout_ms: number; starts_per_minute: number; spend_usd: number; stall_timeout_ms: number; }
export interface Entry { project: string; command_id: string; actor: string; time_ms: string; traceparent: string; events: Event[]; joined: EntryJoined[]; }
export interface EntryJoined { first_event: number; command_id: string; actor: string; traceparent: string; }
export interface Event { run: string; node: string; run_started?: RunStarted; plan_read?: PlanRead; plan_accepted?: PlanAccepted; run_ending?: RunEnding; branch_published?: BranchPublished; run_state_changed?: RunStateChanged; run_reopened?: RunReopened; plan_returned?: PlanReturned; phase_ended?: PhaseEnded; report_delivered?: ReportDelivered; node_created?: NodeCreated; edge_added?: EdgeAdded; node_ready?: NodeReady; node_started?: NodeStarted; stage_entered?: StageEntered; node_closed?: NodeClosed; node_reopened?: NodeReopened; job_requested?: JobRequested; job_claimed?: JobClaimed; job_ended?: JobEnded; retry_scheduled?: RetryScheduled; retry_due?: RetryDue; implementer_replied?: ImplementerReplied; work_submitted?: WorkSubmitted; check_finished?: CheckFinished; review_finished?: ReviewFinished; fix_needed?: FixNeeded; round_started?: RoundStarted; merge_failed?: MergeFailed; merge_accepted?: MergeAccepted; consulted?: Consulted; join_started?: JoinStarted; ask_opened?: AskOpened; ask_settled?: AskSettled; node_edited?: NodeEdited; node_claimed?: NodeClaimed; node_adopted?: NodeAdopted; edge_removed?: EdgeRemoved; parent_changed?: ParentChanged; status_changed?: StatusChanged; message_posted?: MessagePosted; token_issued?: TokenIssued; node_held_up?: NodeHeldUp; token_revoked?: TokenRevoked; run_located?: RunLocated; run_paused?: RunPaused; run_resumed?: RunResumed; risks_allowed?: RisksAllowed; gate_lifted?: GateLifted; errand_ended?: ErrandEnded; run_finished?: RunFinished; run_warned?: RunWarned; risks_raised?: RisksRaised; schedule_added?: ScheduleAdded; schedule_removed?: ScheduleRemoved; schedule_fired?: ScheduleFired; issue_taken?: IssueTaken; issues_listed?: IssuesListed; progress_posted?: ProgressPosted; pull_request_wanted?: PullRequestWanted; pull_request_published?: PullRequestPublished; commit_judged?: CommitJudged; feedback_taken?: FeedbackTaken; feedback_answered?: FeedbackAnswered; conflict_taken?: ConflictTaken; pull_request_ended?: PullRequestEnded; forge_faulted?: ForgeFaulted; forge_attention?: ForgeAttention; check_repeated?: CheckRepeated; check_flaked?: CheckFlaked; base_check_abandoned?: BaseCheckAbandoned; no_change_confirmed?: NoChangeConfirmed; hosts_allowed?: HostsAllowed; sandbox_blocked?: SandboxBlocked; usage_recorded?: UsageRecorded; ruling_given?: RulingGiven; config_changed?: ConfigChanged; task_amended?: TaskAmended; run_amended?: RunAmended; task_taken?: TaskTaken; work_handed_out?: WorkHandedOut; work_handed_in?: WorkHandedIn; base_synced?: BaseSynced; }
export interface RunStarted { remote: string; base: string; config?: Config; plan_blob: string; accept_plan: boolean; goal: string; parallelize: boolean; plan_only: boolean; schedule: string; base_branch: string; inherited_head: string; hand_over_message: string; stages: Stage[]; source?: RunSource; task: string; review?: BranchReview; }
export interface RunWarned { warning: string; }
export interface HostsAllowed { hosts: string[]; by_person: boolean; }
export interface SandboxBlocked { hosts: string[]; unreadable: string[]; unwritable: string[]; variables: string[]; }
export interface RunLocated { base: string; head: string; tree: string; check?: CheckResult; risks: Risk[]; }
export interface RunPaused { reason: string; }
export interface RunResumed {  }
export interface RisksAllowed { classes: string[]; }
export interface RisksRaised { risks: Risk[]; }
export interface GateLifted { commit: string; risks: Risk[]; }
export type Errand = "ERRAND_UNSPECIFIED" | "ERRAND_MERGE" | "ERRAND_DISCARD" | "ERRAND_HAND_OVER";
export interface ErrandEnded { job: number; errand: Errand; fault: string; commit: string; branch: string; check?: CheckResult; environment: string; tree: string; onto: string; head: string; }
export interface RunFinished { disposal: Disposal; target: string; commit: string; }
export type Disposal = "DISPOSAL_UNSPECIFIED" | "DISPOSAL_KEEP" | "DISPOSAL_MERGE" | "DISPOSAL_PULL_REQUEST" | "DISPOSAL_DISCARD";
export interface Schedule { name: string; cron: string; time_zone: string; title: string; run?: RunStarted; allow: string[]; search?: LabelSearch; }
export interface ScheduleAdded { schedule?: Schedule; next_ms: string; }
export interface ScheduleRemoved { name: string; }
export interface ScheduleFired { name: string; due_ms: string; next_ms: string; run: string; looks_for_issues: boolean; }
export interface PlanRead { title: string; warnings: string[]; source_blob: string; written_depth: number; depth: number; goal: string; closes: string[]; }
export interface PlanReturned {  }
export interface PhaseEnded { phase: string; head: string; summary: string; }
export interface ReportDelivered { report: string; }
export interface PlanAccepted { seen: boolean; }
export interface RunEnding { state: RunState; reason: string; }
export interface BranchPublished { branch: string; head: string; }
export interface RunStateChanged { state: RunState; reason: string; wait?: Wait; }
export interface RunReopened {  }
export type RunState = "RUN_STATE_UNSPECIFIED" | "RUN_STATE_RUNNING" | "RUN_STATE_WAITING" | "RUN_STATE_PAUSED" | "RUN_STATE_SUCCEEDED" | "RUN_STATE_FAILED" | "RUN_STATE_CANCELLED";
export interface NodeCreated { parent: string; title: string; body: string; tags: string[]; priority: number; key: string; phase: string; files: string[]; risks: string[]; brief_blob: string; path_length: number; flow: Flow; lens: Lens; progress?: Progress; origin: Origin; sync?: Sync; }
export type Flow = "FLOW_UNSPECIFIED" | "FLOW_ROOT" | "FLOW_ASK" | "FLOW_CODE" | "FLOW_RESEARCH" | "FLOW_SYNTHESIS" | "FLOW_JOIN" | "FLOW_FINAL_REVIEW" | "FLOW_SUMMARY" | "FLOW_SYNC";
export interface NodeAdopted { flow: Flow; files: string[]; risks: string[]; }
export interface NodeEdited { title: string; body: string; tags: string[]; priority: number; status: Status; outcome: Outcome; }
export interface NodeClaimed {  }
export interface ParentChanged { parent: string; }
export interface EdgeRemoved { blocker: string; }
export interface StatusChanged { status: Status; outcome: Outcome; ready: boolean; }
export type Status = "STATUS_UNSPECIFIED" | "STATUS_OPEN" | "STATUS_IN_PROGRESS" | "STATUS_CLOSED";
export interface MessagePosted { topic: string; body: string; author: string; scoped: boolean; milestone?: Milestone; }
export interface Milestone { kind: MilestoneKind; node?: NodeLabel; phase: string; run_title: string; closed: number; total: number; next?: NodeLabel; plan_accepted: boolean; branch?: string; }
export type MilestoneKind = "MILESTONE_KIND_UNSPECIFIED" | "MILESTONE_KIND_WORK_BEGUN" | "MILESTONE_KIND_PHASE_ENDED" | "MILESTONE_KIND_TASK_MERGED" | "MILESTONE_KIND_TASK_UNCHANGED" | "MILESTONE_KIND_TASK_REPORTED" | "MILESTONE_KIND_TASK_DIVIDED" | "MILESTONE_KIND_TASK_FAILED" | "MILESTONE_KIND_REVIEW_APPROVED" | "MILESTONE_KIND_ASK_OPENED" | "MILESTONE_KIND_RUN_SUCCEEDED" | "MILESTONE_KIND_RUN_FAILED" | "MILESTONE_KIND_RUN_CANCELLED";
export interface NodeLabel { id: string; key: string; title: string; flow: Flow; lens: Lens; }
export interface TokenIssued { hash: string; owner: string; role: TokenRole; projects: string[]; expires_ms: string; }
export type TokenRole = "TOKEN_ROLE_UNSPECIFIED" | "TOKEN_ROLE_VIEWER" | "TOKEN_ROLE_OPERATOR" | "TOKEN_ROLE_ADMIN";
export interface TokenRevoked { hash: string; }
export interface EdgeAdded { blocker: string; }
export interface NodeReady {  }
export interface NodeHeldUp { reason: string; wait?: Wait; }
export interface Wait { cause: WaitCause; node?: NodeLabel; agents: number; blocker: string; faults: string[]; }
export type WaitCause = "WAIT_CAUSE_UNSPECIFIED" | "WAIT_CAUSE_PAUSED" | "WAIT_CAUSE_SPEND_CAP" | "WAIT_CAUSE_AGENTS" | "WAIT_CAUSE_MERGE_QUEUE" | "WAIT_CAUSE_BASE_CHECK" | "WAIT_CAUSE_NO_FILES" | "WAIT_CAUSE_OTHER_RUNS_ALONE" | "WAIT_CAUSE_SHARED_FILES" | "WAIT_CAUSE_INVALID_NODE" | "WAIT_CAUSE_OUTSIDE_BLOCKER" | "WAIT_CAUSE_INCOMPLETE_GRAPH" | "WAIT_CAUSE_ADDED" | "WAIT_CAUSE_TASKS_UNDER_WAY";
export interface NodeStarted { base: string; }
export interface StageEntered { stage: Stage; round: number; }
export type Stage = "STAGE_UNSPECIFIED" | "STAGE_PENDING" | "STAGE_IMPLEMENT" | "STAGE_CHECK" | "STAGE_SPEC_REVIEW" | "STAGE_QUALITY_REVIEW" | "STAGE_GATE" | "STAGE_MERGE" | "STAGE_CLOSED" | "STAGE_FINAL_REVIEW" | "STAGE_RESEARCH" | "STAGE_SYNTHESIS" | "STAGE_JOIN_REVIEW" | "STAGE_SUMMARY";
export interface NodeClosed { outcome: Outcome; reason: string; withdrawn: boolean; }
export type Outcome = "OUTCOME_UNSPECIFIED" | "OUTCOME_SUCCESS" | "OUTCOME_FAILURE" | "OUTCOME_NEEDS_WORK" | "OUTCOME_SKIPPED" | "OUTCOME_EXPANDED";
export interface NodeReopened {  }
export interface JobRequested { job: number; kind: JobKind; host: string; deadline_ms: string; errand: Errand; onto: string; environment: string; first_job: number; failed_check?: CheckResult; arrived: string; time_ms: string; }
export interface JobClaimed { job: number; lease: number; host: string; message: string; delivery: string; role: Role; conversation: string; supersedes: number; time_ms: string; }
export interface JobEnded { job: number; lease: number; cancelled: boolean; setback?: Setback; usage?: Usage; transcript_blob: string; queued_ms: string; ran_ms: string; usage_recorded: boolean; agent: string; }
export interface UsageRecorded { lease: number; model: string; usage?: Usage; role: Role; }
export interface RetryScheduled { due_ms: string; }
export interface RetryDue {  }
export interface ImplementerReplied { status: ImplementerStatus; reply: string; work?: Work; by_person: string; }
export type ImplementerStatus = "IMPLEMENTER_STATUS_UNSPECIFIED" | "IMPLEMENTER_STATUS_DONE" | "IMPLEMENTER_STATUS_DONE_WITH_CONCERNS" | "IMPLEMENTER_STATUS_NEEDS_CONTEXT" | "IMPLEMENTER_STATUS_BLOCKED" | "IMPLEMENTER_STATUS_EXPAND" | "IMPLEMENTER_STATUS_NO_CHANGE";
export interface WorkSubmitted { commit: string; risks: Risk[]; no_change: boolean; }
export interface NoChangeConfirmed { commit: string; }
export interface JoinStarted { base: string; }
export interface Consulted { kind: JobKind; advice: Advice; reply: string; citations: Citation[]; fault: string; }
export type Advice = "ADVICE_UNSPECIFIED" | "ADVICE_UNUSABLE" | "ADVICE_PLANNED" | "ADVICE_RESEARCH" | "ADVICE_NEEDS_CONTEXT" | "ADVICE_ANSWERED" | "ADVICE_ASK_HUMAN" | "ADVICE_DONE";
export interface CheckFinished { commit: string; result?: CheckResult; reused: boolean; }
export interface CheckRepeated { commit: string; result?: CheckResult; }
export interface CheckFlaked { commit: string; failures: CheckResult[]; }
export interface BaseCheckAbandoned {  }
export interface ReviewFinished { kind: ReviewKind; commit: string; verdict: Verdict; reply: string; findings: Finding[]; citations: Citation[]; void_reason: string; risks: Risk[]; gate: Risk[]; lens: Lens; merged: boolean; }
export type Verdict = "VERDICT_UNSPECIFIED" | "VERDICT_APPROVE" | "VERDICT_REJECT" | "VERDICT_ESCALATE";
export interface FixNeeded { fix?: Fix; base: string; }
export interface RoundStarted { round: number; escalated: boolean; }
export interface MergeFailed { head: string; conflicts: string[]; tree: string; check?: CheckResult; others: number; }
export interface MergeAccepted { commit: string; tree: string; previous_head: string; reviewed: string; check?: CheckResult; checked_with: string; base: string; }
export interface AskOpened { kind: AskKind; about: string; question: string; risks: string[]; cause: StuckCause; hosts: string[]; options: Settlement[]; hand_made: boolean; }
export type AskKind = "ASK_KIND_UNSPECIFIED" | "ASK_KIND_PLAN" | "ASK_KIND_QUESTION" | "ASK_KIND_GATE" | "ASK_KIND_STUCK" | "ASK_KIND_BUDGET";
export type StuckCause = "STUCK_CAUSE_UNSPECIFIED" | "STUCK_CAUSE_ROUND_LIMIT" | "STUCK_CAUSE_NO_CHANGE" | "STUCK_CAUSE_BLOCKED" | "STUCK_CAUSE_ESCALATED" | "STUCK_CAUSE_SETBACKS" | "STUCK_CAUSE_NO_VERDICT" | "STUCK_CAUSE_NO_STATUS" | "STUCK_CAUSE_UNUSABLE" | "STUCK_CAUSE_RESEARCH_BUDGET" | "STUCK_CAUSE_RED_BASE" | "STUCK_CAUSE_TOO_LARGE" | "STUCK_CAUSE_TAKEN";
export interface AskSettled { settlement: Settlement; text: string; }
export type Settlement = "SETTLEMENT_UNSPECIFIED" | "SETTLEMENT_APPROVE" | "SETTLEMENT_ANSWER" | "SETTLEMENT_DENY";
export interface Forge { kind: ForgeKind; url: string; repository: string; head_repository: string; }
export type ForgeKind = "FORGE_KIND_UNSPECIFIED" | "FORGE_KIND_GITHUB" | "FORGE_KIND_GITEA";
export interface PullRequestSpec { forge?: Forge; base: string; branch: string; title: string; draft: boolean; watch: boolean; rounds: number; poll_ms: number; history: History; moves_base: boolean; no_verify: boolean; }
export interface ForgeIssue { forge?: Forge; number: string; url: string; }
export interface LabelSearch { label: string; pull_request?: PullRequestSpec; }
export interface Feedback { kind: FeedbackKind; id: string; author: string; url: string; thread: string; }
export type FeedbackKind = "FEEDBACK_KIND_UNSPECIFIED" | "FEEDBACK_KIND_COMMENT" | "FEEDBACK_KIND_REVIEW" | "FEEDBACK_KIND_LINE_COMMENT" | "FEEDBACK_KIND_RED_CHECK";
export interface ForgeFault { cause: ForgeFaultCause; words: string; }
export type ForgeFaultCause = "FORGE_FAULT_CAUSE_UNSPECIFIED" | "FORGE_FAULT_CAUSE_DOWN" | "FORGE_FAULT_CAUSE_RATE_LIMIT" | "FORGE_FAULT_CAUSE_NO_TOKEN" | "FORGE_FAULT_CAUSE_WEAK_TOKEN" | "FORGE_FAULT_CAUSE_NOT_FOUND" | "FORGE_FAULT_CAUSE_REFUSED" | "FORGE_FAULT_CAUSE_PUSH_REFUSED" | "FORGE_FAULT_CAUSE_BRANCH_DELETED" | "FORGE_FAULT_CAUSE_FOREIGN_COMMIT" | "FORGE_FAULT_CAUSE_GIT";
export interface IssueProgress { step: IssueStep; closed: number; total: number; pull_request_url: string; }
export type IssueStep = "ISSUE_STEP_UNSPECIFIED" | "ISSUE_STEP_PLANNING" | "ISSUE_STEP_WORKING" | "ISSUE_STEP_WAITING" | "ISSUE_STEP_PROPOSED" | "ISSUE_STEP_MERGED" | "ISSUE_STEP_CLOSED" | "ISSUE_STEP_NO_CHANGE" | "ISSUE_STEP_FAILED" | "ISSUE_STEP_STOPPED";
export interface IssueTaken { issue?: ForgeIssue; reports_progress: boolean; }
export interface IssuesListed { schedule: string; fault?: ForgeFault; }
export interface ProgressPosted { comment: string; progress?: IssueProgress; }
export interface PullRequestWanted { spec?: PullRequestSpec; }
export interface PullRequestPublished { number: string; url: string; head: string; commit: string; conflicts: string[]; }
export interface CommitJudged { commit: string; verified: boolean; }
export interface FeedbackTaken { feedback: Feedback[]; task: string; ask: string; }
export interface FeedbackAnswered { feedback?: Feedback; }
export interface ConflictTaken { commit: string; is_pushed: boolean; }
export interface PullRequestEnded { state: PullRequestState; }
export type PullRequestState = "PULL_REQUEST_STATE_UNSPECIFIED" | "PULL_REQUEST_STATE_WANTED" | "PULL_REQUEST_STATE_OPEN" | "PULL_REQUEST_STATE_MERGED" | "PULL_REQUEST_STATE_CLOSED" | "PULL_REQUEST_STATE_BRANCH_DELETED" | "PULL_REQUEST_STATE_LEFT";
export interface ForgeFaulted { fault?: ForgeFault; }
export interface ForgeAttention { needed: boolean; }
export interface ProposeRun { run: string; spec?: PullRequestSpec; }
export interface ReadForgeWork { run: string; schedule: string; }
export interface ForgeReport { run: string; schedule: string; published?: PullRequestPublished; judged?: CommitJudged; feedback?: ForgeReportItems; answered?: FeedbackAnswered; conflict?: ConflictTaken; ended?: PullRequestEnded; faulted?: ForgeFaulted; progress?: ProgressPosted; listing?: ForgeReportListing; unchecked?: ForgeReportUnchecked; request: number; }
export interface ForgeReportItem { feedback?: Feedback; place: string; text: string; excerpt: string; }
export interface ForgeReportItems { items: ForgeReportItem[]; }
export interface ForgeReportListing { found: ForgeReportListingFound[]; base: string; fault?: ForgeFault; }
export interface ForgeReportListingFound { issue?: ForgeIssue; title: string; goal: string; is_unseen: boolean; }
export interface ForgeReportUnchecked { commit: string; arrived: string; }
export interface ForgeWork { runs: RunWork[]; schedules: ScheduleWork[]; }
export interface RunWork { run: string; remote: string; schedule: string; issue?: ForgeIssue; progress?: ProgressPosted; spec?: PullRequestSpec; request: number; published?: PullRequestPublished; publish: string; judge: boolean; replies: RunWorkReply[]; watch: boolean; takes_feedback: boolean; taken: Feedback[]; has_fault: boolean; is_wanted: boolean; }
export interface RunWorkReply { feedback?: Feedback; kind: ReplyKind; task: string; item: number; }
export type ReplyKind = "REPLY_KIND_UNSPECIFIED" | "REPLY_KIND_FIXED" | "REPLY_KIND_NO_CHANGE" | "REPLY_KIND_SKIPPED" | "REPLY_KIND_FAILED" | "REPLY_KIND_TOO_LATE";
export interface ScheduleWork { name: string; remote: string; search?: LabelSearch; taken: string[]; }
export interface ForgeStatus { issue_url: string; pull_request_url: string; state: PullRequestState; branch: string; commit: string; attended: boolean; fault?: ForgeFault; }
export interface ForgeQuestion { forge?: Forge; issue: string; variables: ForgeQuestionVariable[]; }
export interface ForgeQuestionVariable { name: string; value: string; }
export interface ForgeAnswer { fault?: ForgeFault; forge?: Forge; default_branch: string; may_push: boolean; issue?: ForgeReportListingFound; comments_left_out: number; }
export type JobKind = "JOB_KIND_UNSPECIFIED" | "JOB_KIND_READ_PLAN" | "JOB_KIND_IMPLEMENT" | "JOB_KIND_CHECK" | "JOB_KIND_REVIEW" | "JOB_KIND_MERGE" | "JOB_KIND_PUBLISH" | "JOB_KIND_PLAN" | "JOB_KIND_ANSWER" | "JOB_KIND_RESEARCH" | "JOB_KIND_SYNTHESIZE" | "JOB_KIND_SUMMARIZE" | "JOB_KIND_LOCATE" | "JOB_KIND_HAND_OVER" | "JOB_KIND_HAND_OUT" | "JOB_KIND_HAND_IN" | "JOB_KIND_SYNC";
export interface Ticket { project: string; job: number; }
export interface Job { project: string; run: string; node: string; key: string; title: string; id: number; lease: number; round: number; remote: string; config?: Config; schedule: string; environment: string; reach?: Reach; allowance_usd?: number; read_plan?: ReadPlanJob; implement?: ImplementJob; check?: CheckJob; review?: ReviewJob; merge?: MergeJob; publish?: PublishJob; consult?: ConsultJob; locate?: LocateJob; hand_over?: HandOverJob; hand_out?: HandOutJob; hand_in?: HandInJob; sync?: SyncJob; }
export interface Reach { base: string; awaits_base_check: boolean; project_hosts: string[]; allowed_hosts: string[]; commands: string; }
export interface ReadPlanJob { source_blob: string; expansion: string; parent_text: string; parent_files: string[]; parent_brief_blob: string; }
export interface Turn { role: Role; tier: Tier; conversation: string; brief_blob: string; body: string; rulings: Ruling[]; base: string; upstream: Upstream[]; summary: string; program: Program; model: string; thinking: string; overview_blob: string; addendum: string; }
export interface ConsultJob { turn?: Turn; kind: JobKind; commit: string; goal: string; source_blob: string; question: string; may_research: boolean; last_reply: string; fault: string; }
export interface ImplementJob { turn?: Turn; start: string; interrupted: number[]; conflicts: string[]; resumed: boolean; occasion: Occasion; fix?: Fix; last_reply: string; most_parts: number; hand_off: string; inherited: boolean; files: string[]; may_be_large: boolean; refused_hosts: string[]; told: string[]; by_person: boolean; unmarked: string; }
export type Occasion = "OCCASION_UNSPECIFIED" | "OCCASION_START" | "OCCASION_FIX" | "OCCASION_ANSWER" | "OCCASION_REMINDER" | "OCCASION_TOLD";
export interface CheckJob { commit: string; head: string; }
export interface ReviewJob { turn?: Turn; kind: ReviewKind; commit: string; check?: CheckResult; concerns: string; earlier?: ReviewJobEarlier; void_reason: string; notes: string[]; lens: Lens; no_change: boolean; known_risks: Risk[]; approved: string; }
export interface ReviewJobEarlier { commit: string; reply: string; }
export interface MergeJob { head: string; commit: string; message: string; passed_trees: string[]; followers: MergeJobFollower[]; arrived: string; second_parent: string; }
export interface MergeJobFollower { node: string; commit: string; message: string; }
export interface HandOutJob { start: string; interrupted: number[]; }
export interface HandInJob { commit: string; base: string; conflicts: string[]; unmarked: string; }
export interface SyncJob { head: string; base: string; onto: string; branch: string; message: string; passed_trees: string[]; delivered: string; arrived: string; }
export interface PublishJob { branch: string; head: string; expected: string; }
export interface LocateJob { branch: string; base: string; head: string; }
export interface HandOverJob { branch: string; message: string; note: string; hand_over?: HandOver; brief_blobs: Record<string, string>; overview_blob: string; cut_off: HandOverJobCutOff[]; }
export interface HandOverJobCutOff { key: string; node: string; leases: number[]; }
export interface Report { usage?: Usage; transcript_blob: string; notices: Notice[]; usage_recorded: boolean; agent: string; setback?: Setback; plan?: PlanReport; implement?: ImplementReport; check?: CheckResult; review?: ReviewReport; merge?: MergeReport; publish?: PublishReport; consult?: ConsultReport; locate?: LocateReport; hand_over?: HandOverReport; hand_out?: HandOutReport; hand_in?: ImplementReport; sync?: SyncReport; }
export interface PlanReport { title: string; tasks: PlanReportTask[]; warnings: string[]; overview_blob: string; fault: string; source_blob: string; written_depth: number; goal: string; closes: string[]; }
export interface PlanReportTask { key: string; title: string; text: string; brief_blob: string; phase: string; files: string[]; blocked_by: string[]; risks: string[]; finished: boolean; research: boolean; progress?: Progress; }
export interface ConsultReport { reply: string; citations: Citation[]; plan?: PlanReport; }
export interface ImplementReport { reply: string; work?: Work; edits: FileEdit[]; }
export interface ReviewReport { reply: string; citations: Citation[]; tree_changed: boolean; }
export interface MergeReport { head: string; conflicts: string[]; commit: string; tree: string; check?: CheckResult; followers: MergeReportFollower[]; }
export interface MergeReportFollower { node: string; reviewed: string; commit: string; tree: string; }
export interface PublishReport {  }
export interface LocateReport { commit: string; tree: string; edits: FileEdit[]; check?: CheckResult; }
export interface HandOverReport { commit: string; }
export interface HandOutReport { commit: string; }
export interface SyncReport { head: string; onto: string; commit: string; tree: string; conflicts: string[]; check?: CheckResult; }
export interface PlanSource { documents: PlanSourceDocument[]; format: string; tag: string; only: string[]; }
export interface PlanSourceDocument { path: string; text: string; }
export interface Work { commit: string; tree: string; base_tree: string; descends_from_base: boolean; markers: string[]; diff_blob: string; unsaved: Unsaved[]; }
export interface Unsaved { path: string; cause: UnsavedCause; bytes: string; files: number; line: string; kind: string; }
export type UnsavedCause = "UNSAVED_CAUSE_UNSPECIFIED" | "UNSAVED_CAUSE_IGNORED" | "UNSAVED_CAUSE_SUBMODULE" | "UNSAVED_CAUSE_COPIED" | "UNSAVED_CAUSE_NO_FILTER" | "UNSAVED_CAUSE_TOO_LARGE" | "UNSAVED_CAUSE_SECRET" | "UNSAVED_CAUSE_SECRET_IN_HISTORY" | "UNSAVED_CAUSE_REFUSED";
export interface Notice { kind: NoticeKind; names: string[]; }
export type NoticeKind = "NOTICE_KIND_UNSPECIFIED" | "NOTICE_KIND_BRANCHES_MOVED" | "NOTICE_KIND_CHECKOUT_CHANGED" | "NOTICE_KIND_WORK_SET_ASIDE" | "NOTICE_KIND_PROJECT_HOSTS" | "NOTICE_KIND_REFUSED_HOSTS" | "NOTICE_KIND_UNREADABLE_PATHS" | "NOTICE_KIND_UNWRITABLE_PATHS" | "NOTICE_KIND_WITHHELD_VARIABLES" | "NOTICE_KIND_FORMAT_FAILED" | "NOTICE_KIND_HOOK_REFUSED";
export interface CheckResult { passed: boolean; output_blob: string; ending: string; duration_ms: number; excerpt: string; fingerprint: number[]; in_setup: boolean; }
export interface Citation { path: string; first: number; last: number; exists: boolean; in_change: boolean; unread: boolean; }
export interface Finding { severity: Severity; text: string; names_severity: boolean; }
export type Severity = "SEVERITY_UNSPECIFIED" | "SEVERITY_LOW" | "SEVERITY_MEDIUM" | "SEVERITY_HIGH" | "SEVERITY_CRITICAL";
export type ReviewKind = "REVIEW_KIND_UNSPECIFIED" | "REVIEW_KIND_SPEC" | "REVIEW_KIND_QUALITY" | "REVIEW_KIND_FINAL" | "REVIEW_KIND_JOIN";
export interface Fix { cause: FixCause; review: string; checks: CheckResult[]; files: string[]; fault: string; fails_on_base: boolean; unsaved: Unsaved[]; }
export type FixCause = "FIX_CAUSE_UNSPECIFIED" | "FIX_CAUSE_RED_CHECK" | "FIX_CAUSE_SPEC_REVIEW" | "FIX_CAUSE_QUALITY_REVIEW" | "FIX_CAUSE_CONFLICT" | "FIX_CAUSE_RED_MERGE" | "FIX_CAUSE_MARKERS" | "FIX_CAUSE_OFF_BASE" | "FIX_CAUSE_NO_CHANGE" | "FIX_CAUSE_BLOCKED" | "FIX_CAUSE_NO_STATUS" | "FIX_CAUSE_BAD_EXPANSION" | "FIX_CAUSE_GATE" | "FIX_CAUSE_MENDED_BASE" | "FIX_CAUSE_UNSAVED" | "FIX_CAUSE_LARGE_ALLOWED" | "FIX_CAUSE_TOLD" | "FIX_CAUSE_SYNCED";
export interface Ruling { question: string; answer: string; by_planner: boolean; by_agent: boolean; }
export interface Upstream { name: string; report: string; }
export interface Usage { input_tokens: string; cached_tokens: string; output_tokens: string; cost_usd?: number; duration_ms: string; }
export interface Setback { kind: SetbackKind; words: string; resets_at_ms: string; has_fallback: boolean; }
export type SetbackKind = "SETBACK_KIND_UNSPECIFIED" | "SETBACK_KIND_CRASH" | "SETBACK_KIND_RATE_LIMIT" | "SETBACK_KIND_NEEDS_PERSON" | "SETBACK_KIND_INTERRUPTED" | "SETBACK_KIND_THROTTLED" | "SETBACK_KIND_OUTAGE" | "SETBACK_KIND_SPEND_CAP";
export interface FileEdit { path: string; old_path: string; deleted: boolean; hunks: FileEditHunk[]; cut: boolean; check_change: string; }
export interface FileEditHunk { old_line: number; new_line: number; removed: string[]; added: string[]; }
export interface Risk { class: string; path: string; why: string; lines: string; node: string; explained: boolean; }
export type Lens = "LENS_UNSPECIFIED" | "LENS_SPEC" | "LENS_OVER_ENGINEERING" | "LENS_SECURITY";
export interface Progress { merge: string; saved: string; report: string; rulings: Ruling[]; }
export interface HandOver { run: string; title: string; base: string; head: string; tasks: HandOverTask[]; overview: string; }
export interface HandOverTask { key: string; title: string; text: string; brief: string; phase: string; files: string[]; blocked_by: string[]; risks: string[]; finished: boolean; research: boolean; progress?: Progress; }
export interface ProviderState { starts_ms: string[]; cools_until_ms: string; cool_down_ms: string; }
export interface RunSource { plan_path: string; format: string; tag: string; only: string[]; config_path: string; branch: string; directory: string; }
export type Origin = "ORIGIN_UNSPECIFIED" | "ORIGIN_REVISION" | "ORIGIN_SYNC" | "ORIGIN_REVIEW" | "ORIGIN_ADDED";
export interface BranchReview { commit: string; spec: string; }
export interface Sync { branch: string; onto: string; merge: string; head: string; conflicts: string[]; }
export interface BaseSynced { commit: string; tree: string; previous_head: string; base: string; branch: string; check?: CheckResult; }
export interface RulingGiven { text: string; by_agent: boolean; posted: boolean; }
export interface ConfigChanged { config?: Config; new_check: boolean; }
export interface TaskAmended { key: string; title: string; body: string; phase: string; files: string[]; risks: string[]; brief_blob: string; path_length: number; new_brief: boolean; }
export interface RunAmended { amendment?: Amendment; source?: RunSource; plan_blob: string; title: string; overview_blob: string; kept: string[]; }
export interface Amendment { tasks: TaskChange[]; settings: SettingChange[]; }
export interface TaskChange { kind: TaskChangeKind; key: string; title: string; removed: string[]; added: string[]; restarts: boolean; }
export type TaskChangeKind = "TASK_CHANGE_KIND_UNSPECIFIED" | "TASK_CHANGE_KIND_ADDED" | "TASK_CHANGE_KIND_REMOVED" | "TASK_CHANGE_KIND_REWORDED" | "TASK_CHANGE_KIND_REORDERED" | "TASK_CHANGE_KIND_NEW_CONTEXT" | "TASK_CHANGE_KIND_DONE";
export interface SettingChange { name: string; before: string; after: string; }
export interface TaskTaken { by: string; }
export interface WorkHandedOut { by: string; commit: string; base: string; }
export interface WorkHandedIn { commit: string; by: string; }
export interface Command { project: string; id: string; actor: string; time_ms: string; seed: string; scope: string; by_agent: boolean; host_wait_ms: number; start_run?: StartRun; cancel_run?: CancelRun; settle_ask?: SettleAsk; retry_node?: RetryNode; skip_node?: SkipNode; pause_run?: PauseRun; resume_run?: ResumeRun; allow_risks?: AllowRisks; finish_run?: FinishRun; run_errand?: RunErrand; claim_job?: ClaimJob; report_job?: ReportJob; release_host?: ReleaseHost; tick?: Tick; retry_job?: RetryJob; cancel_job?: CancelJob; propose_run?: ProposeRun; read_forge_work?: ReadForgeWork; forge_report?: ForgeReport; create_node?: CreateNode; edit_node?: EditNode; claim_node?: ClaimNode; open_node?: OpenNode; close_node?: CloseNode; link_nodes?: LinkNodes; post_message?: PostMessage; validate_node?: ValidateNode; issue_token?: IssueToken; revoke_token?: RevokeToken; add_schedule?: AddSchedule; remove_schedule?: RemoveSchedule; record_usage?: RecordUsage; tell_node?: TellNode; amend_run?: AmendRun; revise_run?: ReviseRun; take_node?: TakeNode; submit_work?: SubmitWork; sync_run?: SyncRun; }
export interface StartRun { run: string; remote: string; base: string; config?: Config; plan_blob: string; title: string; accept_plan: boolean; goal: string; parallelize: boolean; plan_only: boolean; issue?: ForgeIssue; allow: string[]; inherited_head: string; hand_over_message: string; source?: RunSource; task: string; review?: BranchReview; another: boolean; }
export interface TellNode { node: string; text: string; now: boolean; }
export interface AmendRun { run: string; config?: Config; plan?: PlanReport; plan_blob: string; source?: RunSource; revise: boolean; dry: boolean; seen?: Amendment; }
export interface ReviseRun { run: string; text: string; title: string; }
export interface TakeNode { node: string; }
export interface SubmitWork { node: string; commit: string; }
export interface SyncRun { run: string; branch: string; onto: string; }
export interface PauseRun { run: string; }
export interface ResumeRun { run: string; }
export interface AllowRisks { run: string; classes: string[]; }
export interface FinishRun { run: string; disposal: Disposal; target: string; dry: boolean; commit: string; }
export interface RunErrand { run: string; errand: Errand; onto: string; environment: string; arrived: string; }
export interface AddSchedule { name: string; cron: string; time_zone: string; start?: StartRun; branch: string; search?: LabelSearch; }
export interface RemoveSchedule { name: string; }
export interface CancelRun { run: string; }
export interface SettleAsk { ask: string; settlement: Settlement; text: string; unseen: boolean; }
export interface RetryNode { node: string; }
export interface SkipNode { node: string; }
export interface ClaimJob { job: number; host: string; message: string; delivery: string; }
export interface ReportJob { job: number; lease: number; report?: Report; }
export interface RecordUsage { node: string; used?: UsageRecorded; }
export interface ReleaseHost { host: string; }
export interface RetryJob { job: number; }
export interface CancelJob { job: number; }
export interface Tick { dead_hosts: string[]; held_leases: number[]; }
export interface CreateNode { title: string; body: string; parent: string; tags: string[]; priority: number; }
export interface EditNode { node: string; title?: string; body?: string; priority?: number; status?: Status; outcome?: Outcome; tags?: EditNodeTags; add_tags: string[]; remove_tags: string[]; }
export interface EditNodeTags { tags: string[]; }
export interface ClaimNode { node: string; }
export interface OpenNode { node: string; }
export interface CloseNode { node: string; outcome: Outcome; }
export interface LinkNodes { source: string; link: Link; target: string; remove: boolean; }
export type Link = "LINK_UNSPECIFIED" | "LINK_BLOCKS" | "LINK_PARENT";
export interface PostMessage { topic: string; body: string; author: string; }
export interface ValidateNode { node: string; strict: boolean; }
export interface Validation { is_final: boolean; reason: string; faults: ValidationFault[]; }
export interface ValidationFault { node: string; fault: string; }
export interface IssueToken { node: string; hash: string; owner: string; role: TokenRole; projects: string[]; expires_ms: string; }
export interface RevokeToken { hash: string; }
export interface Answer { accepted?: Accepted; refusal?: Refusal; busy?: Refusal; }
export interface Accepted { position: string; job?: Job; node: string; forge_work?: ForgeWork; unchanged: boolean; validation?: Validation; allowance_usd?: number; amendment?: Amendment; }
export interface Refusal { code: RefusalCode; message: string; run: string; }
export type RefusalCode = "REFUSAL_CODE_UNSPECIFIED" | "REFUSAL_CODE_INVALID" | "REFUSAL_CODE_NOT_FOUND" | "REFUSAL_CODE_WRONG_STATE" | "REFUSAL_CODE_UNFINISHED_RUN" | "REFUSAL_CODE_JOB_OVER" | "REFUSAL_CODE_SUPERSEDED" | "REFUSAL_CODE_OUT_OF_SCOPE" | "REFUSAL_CODE_BUSY" | "REFUSAL_CODE_EDITED_PLAN";
export interface Answers { CreateIssue: CreateIssueResponse; UpdateIssue: UpdateIssueResponse; ClaimIssue: ClaimIssueResponse; OpenIssue: OpenIssueResponse; CloseIssue: CloseIssueResponse; LinkIssues: LinkIssuesResponse; CreateMessage: CreateMessageResponse; CreateScopedToken: CreateScopedTokenResponse; GetIssue: GetIssueResponse; ListIssues: ListIssuesResponse; ValidateIssue: ValidateIssueResponse; ListMessages: ListMessagesResponse; ListTopics: ListTopicsResponse; }
export interface CreateIssueRequest { write?: Write; create?: CreateNode; }
export interface CreateIssueResponse { issue?: Issue; faults: string[]; }
export interface UpdateIssueRequest { write?: Write; edit?: EditNode; }
export interface UpdateIssueResponse { issue?: Issue; }
export interface ClaimIssueRequest { write?: Write; issue: string; }
export interface ClaimIssueResponse { issue?: Issue; }
export interface OpenIssueRequest { write?: Write; issue: string; }
export interface OpenIssueResponse { issue?: Issue; }
export interface CloseIssueRequest { write?: Write; issue: string; outcome: Outcome; }
export interface CloseIssueResponse { issue?: Issue; }
export interface LinkIssuesRequest { write?: Write; link?: LinkNodes; }
export interface LinkIssuesResponse { source: string; target: string; unchanged: boolean; }
export interface CreateMessageRequest { write?: Write; post?: PostMessage; }
export interface CreateMessageResponse { message?: ForumMessage; }
export interface CreateScopedTokenRequest { write?: Write; issue: string; }
export interface CreateScopedTokenResponse { issue: string; token: string; }
export interface GetIssueRequest { project: string; issue: string; }
export interface GetIssueResponse { issue?: Issue; }
export interface ListIssuesRequest { project: string; order: IssueOrder; limit: number; omit_bodies: boolean; status: Status; ready: boolean; tags: string[]; root?: string; parent?: string; contains: string; page_token: string; }
export interface ListIssuesResponse { issues: Issue[]; next_page_token: string; }
export type IssueOrder = "ISSUE_ORDER_UNSPECIFIED" | "ISSUE_ORDER_PRIORITY_THEN_ID" | "ISSUE_ORDER_PRIORITY_THEN_CREATION";
export interface ValidateIssueRequest { project: string; issue: string; strict: boolean; }
export interface ValidateIssueResponse { issue: string; validation?: Validation; }
export interface ListMessagesRequest { project: string; topic: string; limit: number; page_token: string; }
export interface ListMessagesResponse { topic: string; messages: ForumMessage[]; next_page_token: string; }
export interface ListTopicsRequest { project: string; prefix: string; limit: number; page_token: string; }
export interface ListTopicsResponse { topics: Topic[]; next_page_token: string; }
export interface Issue { id: string; title: string; body: string; status: Status; outcome: Outcome; tags: string[]; deps: IssueDep[]; priority: number; created_ms: string; updated_ms: string; ready: boolean; run: string; }
export interface IssueDep { link: Link; target: string; }
export interface ForumMessage { topic: string; body: string; author: string; created_ms: string; }
export interface Topic { topic: string; messages: string; last_ms: string; }
export interface WorktreeRequest { job?: Job; step: WorktreeStep; }
export type WorktreeStep = "WORKTREE_STEP_UNSPECIFIED" | "WORKTREE_STEP_LEASE" | "WORKTREE_STEP_RELEASE" | "WORKTREE_STEP_FORMAT";
export interface WorktreeReply { leased?: Leased; released?: Released; setback?: Setback; }
export interface Leased { path: string; lock: string; borrowed: string[]; slot: number; recovered: boolean; failed_setup?: CheckResult; change?: Change; changed_by_hand: boolean; notices: Notice[]; }
export interface Change { files: ChangeFile[]; diff_blob: string; since_blob: string; base: string; }
export interface ChangeFile { path: string; deleted: boolean; base_lines: number; }
export interface Released { work?: Work; tree_changed: boolean; edits: FileEdit[]; notices: Notice[]; }
