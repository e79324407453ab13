//! subcrew's side of the protocol: greet, open or resume a session, choose the model, send the prompt.
//!
//! Each message is dealt with before the next is read, so the history that an agent replays cannot pass
//! for this turn's, and what it says just before it exits is not lost.

use std::io;
use std::sync::OnceLock;

use agent_client_protocol::JsonRpcMessage;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    self as acp, CLIENT_METHOD_NAMES, ErrorCode, PermissionOptionKind, RequestPermissionOutcome,
    SessionConfigOptionCategory, SessionId, StopReason, ToolKind,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use super::programs::{KnownProgram, Setup};
use super::updates::{Updates, add_usage};
use crate::adapter::events::{Dialect, Progress, text};
use crate::adapter::start::Start;
use crate::adapter::{BILLING_REMEDY, failure};
use crate::{Access, Agent, Ending, Seen, TurnRequest};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It ends after the greeting, with the program's name and version as its reply.
    Greeting,
    Turn,
}

/// What the last request was for.
#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    Greeting,
    Session,
    Model,
    Thinking,
    Reply,
}

pub(super) struct Dialogue<'a> {
    turn: &'a TurnRequest,
    program: Option<&'static dyn KnownProgram>,
    setup: Box<dyn Setup>,
    purpose: Purpose,
    /// Set once the program has shown that it speaks the protocol.
    greeted: &'a OnceLock<()>,
    /// Dropping it tells the program to exit.
    input: Option<UnboundedSender<Vec<u8>>>,
    /// The id of the last request.
    requests: u64,
    awaited: Awaited,
    prompt: String,
    session: Option<SessionId>,
    can_resume: bool,
    options: Vec<acp::SessionConfigOption>,
    is_interrupted: bool,
    updates: Updates,
}

/// What the answers that open, load and resume a session have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    session_id: Option<SessionId>,
}

pub(super) fn does_not_speak(agent: &Agent) -> String {
    format!(
        "`{}` does not speak the Agent Client Protocol (most programs need an argument for that, such as `acp` or `--acp`)",
        agent.command_line()
    )
}

impl<'a> Dialogue<'a> {
    pub fn new(
        turn: &'a TurnRequest,
        program: Option<&'static dyn KnownProgram>,
        setup: Box<dyn Setup>,
        purpose: Purpose,
        greeted: &'a OnceLock<()>,
    ) -> Dialogue<'a> {
        Dialogue {
            turn,
            program,
            setup,
            purpose,
            greeted,
            input: None,
            requests: 0,
            awaited: Awaited::Greeting,
            prompt: String::new(),
            session: None,
            can_resume: false,
            options: Vec::new(),
            is_interrupted: false,
            updates: Updates::new(&turn.worktree),
        }
    }

    fn name(&self) -> String {
        match self.program {
            Some(program) => program.package().title.into(),
            None => format!("`{}`", self.turn.agent.command_line()),
        }
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if let Some(input) = &self.input {
            // If the program is gone, its exit says why.
            let _ = input.send(format!("{message}\n").into_bytes());
        }
    }

    fn request(&mut self, awaited: Awaited, request: impl JsonRpcMessage + Serialize) {
        self.request_by_name(awaited, request.method(), &request);
    }

    fn request_by_name(&mut self, awaited: Awaited, method: &str, params: &impl Serialize) {
        (self.requests, self.awaited) = (self.requests + 1, awaited);
        self.send(json!({"id": self.requests, "method": method, "params": params}));
    }

    fn read<T: DeserializeOwned>(&self, answer: &Value) -> Result<T, Ending> {
        T::deserialize(answer).map_err(|error| match self.awaited {
            Awaited::Greeting => {
                Ending::Unusable(format!("{}: {error}", does_not_speak(&self.turn.agent)))
            }
            _ => Ending::Crashed(format!("{} broke the protocol: {error}", self.name())),
        })
    }

    /// Takes the answer to the last request, and sends the next. `Err` is the turn's ending, good or bad.
    fn answered(&mut self, answer: &Value, progress: &mut Progress) -> Result<(), Ending> {
        if let Ok(options) = Deserialize::deserialize(&answer["configOptions"]) {
            self.options = options;
        }
        match self.awaited {
            Awaited::Greeting => self.greeted_by(answer),
            Awaited::Session => {
                let opened: Option<Opened> = self.read(answer)?;
                self.session = opened.and_then(|it| it.session_id).or(self.session.take());
                let session = self.session()?;
                progress.thread = self.can_resume.then(|| session.to_string());
                self.choose_model(progress)
            }
            Awaited::Model => self.choose_thinking(progress),
            Awaited::Thinking => self.send_prompt(),
            Awaited::Reply => Err(self.replied(&self.read(answer)?, progress)),
        }
    }

    fn session(&self) -> Result<SessionId, Ending> {
        let missing = || Ending::Crashed(format!("{} named no session", self.name()));
        self.session.clone().ok_or_else(missing)
    }

    fn greeted_by(&mut self, answer: &Value) -> Result<(), Ending> {
        // The rest of another version's answer may have another shape.
        if let Some(version @ (0 | 2..)) = answer["protocolVersion"].as_u64() {
            let remedy = if version == 0 {
                "the program"
            } else {
                "subcrew"
            };
            return Err(Ending::Unusable(format!(
                "{} speaks version {version} of the Agent Client Protocol, and subcrew version 1; update {remedy}",
                self.name()
            )));
        }
        let greeting: acp::InitializeResponse = self.read(answer)?;
        let _ = self.greeted.set(());
        let name = match (self.program, greeting.agent_info) {
            (Some(program), Some(info)) => program.package().accept(&info.version)?,
            // Both have named themselves for as long as subcrew can use them.
            (Some(program), None) => {
                return Err(program.package().too_old("of an unknown version"));
            }
            (None, Some(info)) => format!("{} {}", info.name, info.version),
            (None, None) => "an ACP agent".into(),
        };
        if self.purpose == Purpose::Greeting {
            return Err(Ending::Reply(name));
        }
        let (can, folder) = (greeting.agent_capabilities, &self.turn.worktree);
        let resumes = can.session_capabilities.resume.is_some();
        self.can_resume = resumes || can.load_session;
        match self.session.clone() {
            None => self.request(Awaited::Session, acp::NewSessionRequest::new(folder)),
            Some(id) if resumes => {
                self.request(Awaited::Session, acp::ResumeSessionRequest::new(id, folder))
            }
            Some(id) => self.request(Awaited::Session, acp::LoadSessionRequest::new(id, folder)),
        }
        Ok(())
    }

    fn option(&self, category: SessionConfigOptionCategory) -> Option<acp::SessionConfigId> {
        let mut options = self.options.iter();
        let option = options.find(|option| option.category.as_ref() == Some(&category));
        option.map(|option| option.id.clone())
    }

    fn choose_model(&mut self, progress: &mut Progress) -> Result<(), Ending> {
        let (Some(model), session) = (self.turn.agent.model.as_deref(), self.session()?) else {
            return self.choose_thinking(progress);
        };
        match self.option(SessionConfigOptionCategory::Model) {
            Some(id) => self.request(
                Awaited::Model,
                acp::SetSessionConfigOptionRequest::new(session, id, model),
            ),
            // A call that never became part of the protocol, and is all that Gemini CLI has.
            None => {
                let params = json!({"sessionId": session, "modelId": model});
                self.request_by_name(Awaited::Model, "session/set_model", &params);
            }
        }
        Ok(())
    }

    fn choose_thinking(&mut self, progress: &mut Progress) -> Result<(), Ending> {
        let option = self.option(SessionConfigOptionCategory::ThoughtLevel);
        match (self.turn.agent.thinking.as_deref(), option) {
            (Some(level), Some(id)) => {
                let request = acp::SetSessionConfigOptionRequest::new(self.session()?, id, level);
                self.request(Awaited::Thinking, request);
                Ok(())
            }
            (Some(_), None) => self.go_without_thinking(progress),
            (None, _) => self.send_prompt(),
        }
    }

    fn go_without_thinking(&mut self, progress: &mut Progress) -> Result<(), Ending> {
        progress
            .transcript
            .noted("the program does not offer this level of thinking, and uses its own");
        self.send_prompt()
    }

    fn send_prompt(&mut self) -> Result<(), Ending> {
        self.setup.is_ready()?;
        let mut prompt = std::mem::take(&mut self.prompt);
        // Agents take such a prompt for one of their own commands.
        if prompt.trim_start().starts_with(['/', '$', '!']) {
            prompt.insert_str(0, "Your instructions:\n");
        }
        let prompt = acp::ContentBlock::Text(acp::TextContent::new(prompt));
        self.request(
            Awaited::Reply,
            acp::PromptRequest::new(self.session()?, vec![prompt]),
        );
        Ok(())
    }

    fn replied(&mut self, answer: &acp::PromptResponse, progress: &mut Progress) -> Ending {
        self.setup.look(&mut progress.totals);
        // What was counted call by call is the better figure.
        if let (Some(usage), 0) = (&answer.usage, progress.used().tokens()) {
            add_usage(&mut progress.totals, usage);
        }
        let (name, reply) = (self.name(), self.updates.reply(progress));
        match answer.stop_reason {
            StopReason::EndTurn => Ending::Reply(reply),
            StopReason::MaxTokens => {
                Ending::DeadConversation(format!("{name} has run out of tokens"))
            }
            StopReason::Refusal => {
                Ending::DeadConversation(format!("{name}'s model refuses to go on: {reply}"))
            }
            StopReason::MaxTurnRequests => Ending::Crashed(format!(
                "{name} ended a turn that looped or took too many steps"
            )),
            reason => Ending::Crashed(format!(
                "{name} ended the turn without a reply ({reason:?})"
            )),
        }
    }

    fn refused(&mut self, error: &Value, progress: &mut Progress) -> Result<(), Ending> {
        let error: acp::Error = self.read(error)?;
        let details = error
            .data
            .as_ref()
            .map_or("", |data| text(&data["details"]));
        let words = format!("{} {details}", error.message).trim().to_owned();
        let name = self.name();
        // Some pass the provider's HTTP status off as the error's code.
        let status = self
            .setup
            .failed_status()
            .unwrap_or(i32::from(error.code).into());
        let ending = match (self.awaited, status) {
            (Awaited::Greeting, _) => {
                Ending::Unusable(format!("{}: {words}", does_not_speak(&self.turn.agent)))
            }
            (Awaited::Thinking, _) => return self.go_without_thinking(progress),
            (Awaited::Model, _) => Ending::Unusable(format!(
                "{name} cannot use the model {:?}: {words}; correct `model` in subcrew.toml, or leave it out",
                self.turn.agent.model.as_deref().unwrap_or_default()
            )),
            _ if error.code == ErrorCode::AuthRequired => Ending::LoginFailed(words),
            (_, 401 | 403) => Ending::LoginFailed(words),
            (_, 402) => return Err(Ending::LoginFailed(format!("{words}\n{BILLING_REMEDY}"))),
            (_, 429) => Ending::RateLimited {
                resets_at: None,
                words,
            },
            (_, 413) => Ending::DeadConversation(words),
            (_, 500..=599) => Ending::Outage(words),
            _ if error
                .data
                .as_ref()
                .is_some_and(|data| data["errorName"] == "ContextOverflowError") =>
            {
                Ending::DeadConversation(words)
            }
            _ => failure::from_words(&name, &words),
        };
        Err(match ending {
            Ending::LoginFailed(words) if !words.ends_with(BILLING_REMEDY) => {
                let usual = "Name the program's key in `env`, or the files of its login in `sandbox.readable`.";
                let remedy = self.program.map_or(usual, |program| program.login_remedy());
                Ending::LoginFailed(format!("{words}\n{remedy}"))
            }
            ending => ending,
        })
    }

    /// The sandbox is the guard. This only spares the agent what would fail, and keeps its web tools off.
    fn permit(&self, request: acp::RequestPermissionRequest) -> acp::RequestPermissionResponse {
        let is_allowed = match self.updates.kind(&request.tool_call) {
            ToolKind::Read | ToolKind::Search | ToolKind::Think => true,
            ToolKind::Fetch => self.turn.web,
            ToolKind::SwitchMode => false,
            _ => self.turn.access == Access::Write,
        };
        let wanted = match is_allowed {
            true => [
                PermissionOptionKind::AllowOnce,
                PermissionOptionKind::AllowAlways,
            ],
            false => [
                PermissionOptionKind::RejectOnce,
                PermissionOptionKind::RejectAlways,
            ],
        };
        let offered = |kind| request.options.iter().find(|option| option.kind == kind);
        let chosen = wanted
            .into_iter()
            .find_map(offered)
            .filter(|_| !self.is_interrupted);
        acp::RequestPermissionResponse::new(chosen.map_or(
            RequestPermissionOutcome::Cancelled,
            |option| {
                RequestPermissionOutcome::Selected(acp::SelectedPermissionOutcome::new(
                    option.option_id.clone(),
                ))
            },
        ))
    }

    fn serve(&self, id: &Value, method: &str, params: &Value) {
        // The agent was offered neither files nor a terminal: it uses its own, inside the sandbox.
        self.send(match Deserialize::deserialize(params) {
            _ if method != CLIENT_METHOD_NAMES.session_request_permission => {
                json!({"id": id, "error": acp::Error::method_not_found()})
            }
            Ok(request) => json!({"id": id, "result": self.permit(request)}),
            Err(_) => json!({"id": id, "error": acp::Error::invalid_params()}),
        });
    }

    fn notified(
        &mut self,
        method: &str,
        params: &Value,
        progress: &mut Progress,
    ) -> Result<(), Ending> {
        // Before the prompt, updates replay history. A kind that is newer than subcrew is passed over too.
        if self.awaited == Awaited::Reply
            && method == CLIENT_METHOD_NAMES.session_update
            && let Ok(notification) = acp::SessionNotification::deserialize(params)
            && Some(&notification.session_id) == self.session.as_ref()
        {
            self.updates.take(notification.update, progress);
        }
        self.setup.notified(method, params, progress)
    }
}

impl Dialect for Dialogue<'_> {
    fn start(
        &mut self,
        turn: &TurnRequest,
        thread: Option<&str>,
        prompt: &str,
    ) -> io::Result<Start> {
        let mut start = self.setup.start(turn)?;
        self.input = Some(start.keep_input_open());
        self.session = thread.map(|thread| SessionId::new(thread.to_owned()));
        self.prompt = prompt.into();
        let client = acp::Implementation::new("subcrew", env!("CARGO_PKG_VERSION"));
        let greeting = acp::InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        self.request(Awaited::Greeting, greeting);
        Ok(start)
    }

    fn event(&mut self, message: &Value, progress: &mut Progress) {
        let (id, params) = (&message["id"], &message["params"]);
        let went = match message["method"].as_str() {
            _ if progress.ending.is_some() => Ok(()),
            Some(method) if id.is_null() => self.notified(method, params, progress),
            Some(method) => return self.serve(id, method, params),
            None if *id != self.requests => return progress.transcript.said(&message.to_string()),
            None if message["error"].is_null() => self.answered(&message["result"], progress),
            None => self.refused(&message["error"], progress),
        };
        if let Err(ending) = went {
            self.input = None;
            // Whatever it answers to a cancellation, the turn was not finished.
            progress.ending = Some(ending).filter(|_| !self.is_interrupted);
        }
    }

    fn look(&mut self, progress: &mut Progress) {
        // The result may have brought the same tokens.
        if !matches!(progress.ending, Some(Ending::Reply(_))) {
            self.setup.look(&mut progress.totals);
        }
    }

    fn interrupt(&mut self) -> bool {
        let (Some(session), Awaited::Reply, Some(_)) = (&self.session, self.awaited, &self.input)
        else {
            return false;
        };
        if self.setup.forgets_a_cancelled_turn() {
            return false;
        }
        let cancel = acp::CancelNotification::new(session.clone());
        self.send(json!({"method": cancel.method(), "params": cancel}));
        self.is_interrupted = true;
        true
    }

    fn seen(&self) -> Option<Vec<Seen>> {
        self.updates.seen(self.program.is_some())
    }
}
