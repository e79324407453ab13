//! A run's input (a plan, a goal, a graph or a hand-over), and the roles that it needs.

use std::path::{Path, PathBuf};

use subcrew_plan::{Options, Plan, Source, TaskState, conversion};
use subcrew_proto::{self as pb, Role};

use crate::{
    error::{Error, Result, usage},
    preflight,
};

pub const NOTHING_LEFT: &str =
    "Nothing is left to run: every task of the plan is finished or skipped.";
const TITLE_CHARS: usize = 80;

pub enum RunInput {
    Plan {
        loaded: Box<Loaded>,
        parallelize: bool,
    },
    Goal {
        goal: String,
        plan_only: bool,
    },
    /// A document that the planner turns into a plan, which is not run.
    Document(Source),
    /// One task, with no plan.
    Task(String),
    /// A commit that is only checked and reviewed.
    Review {
        title: String,
        base: String,
        review: pb::BranchReview,
    },
    /// A goal that the forge service has made of an issue.
    Issue(Box<pb::forge_report::listing::Found>),
    /// A graph that was built by hand.
    Root(String),
    HandOver(Box<HandedOver>),
}

/// Another installation's run.
pub struct HandedOver {
    /// The hand-over's file, and what it says.
    pub text: String,
    pub parsed: pb::HandOver,
    /// The message of the hand-over's commit, which names the gates.
    pub message: String,
    /// The last commit that is trusted here. All that follows it is checked and reviewed.
    pub base: String,
}

/// A plan, and what it was read from.
pub struct Loaded {
    path: PathBuf,
    source: Source,
    options: Options,
    pub plan: Plan,
}

impl Loaded {
    pub fn from_file(path: &Path, mut options: Options) -> Result<Self> {
        options.only = options.only.iter().map(|key| key.trim().into()).collect();
        let source = subcrew_plan::load(path)?;
        Ok(Self {
            plan: subcrew_plan::read(&source, &options)?,
            path: path.into(),
            source,
            options,
        })
    }

    pub fn encode(&self) -> pb::PlanSource {
        subcrew_plan::encode(&self.source, &self.options)
    }

    /// Where it is read from, for a run of the checkout at `root`.
    pub fn source(&self, root: &Path) -> pb::RunSource {
        let pb::PlanSource {
            format, tag, only, ..
        } = self.encode();
        pb::RunSource {
            plan_path: from_root(root, &self.path),
            format,
            tag,
            only,
            ..Default::default()
        }
    }
}

/// A path as a `RunSource` has it. Empty for what cannot be read twice, such as a pipe.
pub fn from_root(root: &Path, path: &Path) -> String {
    let path = path
        .canonicalize()
        .ok()
        .filter(|it| it.is_file() || it.is_dir());
    let path = path.unwrap_or_default();
    match path.strip_prefix(root) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
        rest => rest.unwrap_or(&path).to_string_lossy().into(),
    }
}

fn title_of(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    console::truncate_str(line, TITLE_CHARS, "…").into()
}

pub fn has_work(plan: &Plan) -> bool {
    plan.tasks.iter().any(|task| task.state == TaskState::Open)
}

impl RunInput {
    pub fn plan(loaded: Loaded, parallelize: bool) -> Result<Self> {
        let loaded = Box::new(loaded);
        subcrew_domain::check_runnable(&subcrew_plan::tasks(&loaded.plan)).map_err(|why| {
            usage!("{}: {why}", loaded.path.display())
                .hint("change the plan, or pick other tasks with --only")
        })?;
        Ok(Self::Plan {
            loaded,
            parallelize,
        })
    }

    pub fn goal(goal: &str, plan_only: bool) -> Result<Self> {
        match goal.trim() {
            "" => Err(Error::usage("the goal is empty").hint(
                "say what should be true at the end, as in --goal \"Add a --json flag to list\"",
            )),
            goal => Ok(Self::Goal {
                goal: goal.into(),
                plan_only,
            }),
        }
    }

    pub fn document(path: &Path) -> Result<Self> {
        let name = path.display();
        if path.is_dir() {
            return Err(usage!("{name} is a folder").hint("name the document in it"));
        }
        let source = subcrew_plan::load_document(path)?;
        match source.documents[0].text.as_str() {
            text if text.trim().is_empty() => {
                Err(usage!("{name} is empty").hint("name a document that describes the work"))
            }
            text if text.len() > conversion::MAX_BYTES => Err(usage!(
                "{name} is over the limit of {} bytes that the planner converts",
                conversion::MAX_BYTES
            )
            .hint("split it, and convert each part")),
            _ => Ok(Self::Document(source)),
        }
    }

    pub fn task(text: &str) -> Result<Self> {
        match text.trim() {
            "" => Err(Error::usage("the task is empty")
                .hint("say what to do, as in --task \"Rename --dir to --folder\"")),
            text => Ok(Self::Task(text.into())),
        }
    }

    pub fn root(id: &str) -> Result<Self> {
        match id.trim() {
            "" => {
                Err(Error::usage("--root names no node")
                    .hint("`subcrew issues list` shows the ids"))
            }
            id => Ok(Self::Root(id.into())),
        }
    }

    /// The roles that the run will call. For a goal, those that it is likely to call.
    pub fn roles(&self) -> Vec<Role> {
        let research = [Role::Researcher, Role::Synthesizer];
        let mut roles = Vec::new();
        match self {
            Self::Plan {
                loaded,
                parallelize,
            } => {
                let tasks = loaded.plan.tasks.iter();
                let open: Vec<_> = tasks.filter(|t| t.is_open() && !t.manual).collect();
                if open.iter().any(|task| !task.research) {
                    roles.extend(preflight::ROLES);
                }
                if open.iter().any(|task| task.research) {
                    roles.extend(research);
                }
                if open.iter().any(|task| task.phase != open[0].phase) {
                    roles.push(Role::Ops);
                }
                roles.extend(parallelize.then_some(Role::Planner));
            }
            Self::Goal { .. } | Self::Issue(_) => {
                let plan_only = matches!(
                    self,
                    Self::Goal {
                        plan_only: true,
                        ..
                    }
                );
                roles.push(Role::Planner);
                roles.extend(research);
                roles.extend(preflight::ROLES.iter().filter(|_| !plan_only));
            }
            Self::Task(_) | Self::Root(_) | Self::HandOver(_) => roles.extend(preflight::ROLES),
            Self::Document(_) => roles.push(Role::Planner),
            Self::Review { .. } => roles.extend([Role::SpecReviewer, Role::QualityReviewer]),
        }
        roles
    }

    pub fn runs_the_check(&self) -> bool {
        self.roles().contains(&Role::SpecReviewer)
    }

    pub fn warnings(&self) -> Vec<String> {
        match self {
            Self::Plan { loaded, .. } => loaded.plan.warnings.clone(),
            _ => Vec::new(),
        }
    }

    /// The fields of the request that say what the run is to do.
    pub fn request(&self) -> pb::StartRunRequest {
        let mut request = pb::StartRunRequest::default();
        match self {
            Self::Plan {
                loaded,
                parallelize,
            } => {
                request.plan = Some(loaded.encode());
                request.title.clone_from(&loaded.plan.title);
                request.parallelize = *parallelize;
            }
            Self::Goal { goal, plan_only } => {
                request.title = title_of(goal);
                request.goal.clone_from(goal);
                request.plan_only = *plan_only;
            }
            Self::Document(source) => {
                request.title = title_of(&format!("Convert {}", source.documents[0].path));
                request.plan = Some(subcrew_plan::encode(source, &Options::default()));
                request.plan_only = true;
            }
            Self::Task(text) => (request.title, request.task) = (title_of(text), text.clone()),
            Self::Review { title, review, .. } => {
                (request.title, request.review) = (title.clone(), Some(review.clone()));
            }
            Self::Issue(found) => {
                request.title.clone_from(&found.title);
                request.goal.clone_from(&found.goal);
                request.issue.clone_from(&found.issue);
            }
            Self::Root(id) => request.root.clone_from(id),
            Self::HandOver(over) => {
                let file = pb::plan_source::Document {
                    path: pb::HAND_OVER_FILE.into(),
                    text: over.text.clone(),
                };
                request.plan = Some(pb::PlanSource {
                    documents: vec![file],
                    format: subcrew_plan::HAND_OVER_FORMAT.into(),
                    ..Default::default()
                });
                request.title.clone_from(&over.parsed.title);
                request.inherited_head.clone_from(&over.parsed.head);
                request.hand_over_message.clone_from(&over.message);
            }
        }
        request
    }
}
