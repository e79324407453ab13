//! `run --issue`: a goal from the forge, and with `--pr` the way on to a watched pull request.

use subcrew_client::{forge::Forge, run_input::RunInput};
use subcrew_proto as pb;

use super::{Args, detach, launch};
use crate::{
    error::{Exit, Result},
    follow::{self, Watch},
    project::Repository,
    session::Session,
};

pub async fn run(args: &Args, reference: &str) -> Result<Exit> {
    let repository = Repository::here()?;
    let settings = repository.settings(args.config.as_deref())?;
    let mut session = Session::open().await?;
    let forge = Forge::find(&mut session, &repository, settings).await?;
    let spec = pb::PullRequestSpec {
        watch: true,
        ..forge.pull_request(&repository, repository.git.branch())
    };
    if args.pr {
        forge.check_may_push()?;
        forge.warn_of_extra_commits(&repository, &spec.base, &repository.head()?);
    }
    let issue = forge.issue(&mut session, &repository, reference).await?;
    let (mut session, started) =
        launch(args, &RunInput::Issue(Box::new(issue)), &repository).await?;
    if args.pr {
        forge
            .propose(&mut session, &repository, &started.run, spec)
            .await?;
    }
    if args.detach {
        return detach(&mut session, &started, args).await;
    }
    let mut watch = Watch::of(&started);
    watch.on_forge = args.pr;
    follow::follow(&mut session, watch, args.yes, args.json).await
}
