//! Between an implementer's reply and the saving of its work: the project's formatter, and its commit hooks.

use anyhow::Result;
use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, NoticeKind};

use crate::{
    assignment::Assignment,
    lease::base_of,
    pool::{self, Phase},
    shell::{self, Side, Step},
};

/// Puts the task's whole change before the hooks, as one commit on `$base` would. It works on a copy of the
/// agent's `.git`. The last message that the agent tried to commit with is in `COMMIT_EDITMSG`.
const ASK_THE_HOOKS: &str = r#"
cd "$(git rev-parse --show-toplevel)" && copy=$(mktemp -d) && cp -R .git "$copy/git" || exit 0
trap 'rm -rf "$copy"' EXIT
export GIT_DIR="$copy/git" GIT_WORK_TREE="$PWD"
rm -f "$GIT_DIR/MERGE_HEAD" "$GIT_DIR/index.lock"
echo "$base" >"$GIT_DIR/HEAD" && git add --all 2>/dev/null || exit 0
git hook run --ignore-missing pre-commit || exit
test ! -f "$GIT_DIR/COMMIT_EDITMSG" || git hook run --ignore-missing commit-msg -- "$GIT_DIR/COMMIT_EDITMSG"
"#;

const QUOTED_BYTES: usize = 280;

pub async fn after_turn(job: &Assignment, task: &pb::ImplementJob) -> Result<pb::Released> {
    let slot = pool::slot_of(&job.host, &job.holder).await?;
    let Some(slot) = slot.filter(|slot| slot.turn().is_some_and(|it| it.phase == Phase::Leased))
    else {
        return Ok(pb::Released::default());
    };
    let base = base_of(task.turn.as_ref())?;
    let repository = job.open(&job.holder, &base).await?;
    let worktree = slot.worktree(&repository, &job.holder.project);
    let has_hooks = worktree.has_hooks();
    if job.workspace.format.is_empty() && !has_hooks {
        return Ok(pb::Released::default());
    }
    slot.end_processes().await?;
    let own = worktree.changed_since(&base).await?;
    if own.is_empty() {
        return Ok(pb::Released::default());
    }
    let run = async |command: &str| {
        let steps = [Step::Other(command)];
        let ran = shell::run(job, &repository, &slot, Side::Implementer, &steps).await;
        // Even if it was stopped half-way.
        worktree.restore_all_but(&own).await.and(ran)
    };
    let formatted = run(&job.workspace.format).await?;
    if !formatted.passed {
        let ending = format!("{}: {}", formatted.ending, quoted(&formatted.output));
        job.notice(NoticeKind::FormatFailed, vec![ending]);
    }
    if has_hooks {
        let asked = run(&format!("base={base}{ASK_THE_HOOKS}")).await?;
        if !asked.passed {
            job.notice(NoticeKind::HookRefused, vec![quoted(&asked.output)]);
        }
    }
    Ok(pb::Released {
        notices: job.take_notices(),
        ..pb::Released::default()
    })
}

fn quoted(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    shorten(
        &Vec::from_iter(output.split_whitespace()).join(" "),
        QUOTED_BYTES,
    )
}
