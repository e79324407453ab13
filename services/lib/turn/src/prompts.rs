//! Prompts are template files. A run's configuration may replace any of them by name.

use std::{collections::BTreeMap, sync::LazyLock};

use anyhow::{Context, Result, ensure};
use minijinja::{Environment, Value, context};
use subcrew_proto as pb;

use crate::Turn;

macro_rules! templates {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../prompts/", $name)))),*] };
}

/// The built-in templates, by name.
pub const TEMPLATES: &[(&str, &str)] = templates![
    "implementer.md",
    "implementer-follow-up.md",
    "implementer-news.md",
    "implementer-reply.md",
    "reviewer.md",
    "spec-reviewer.md",
    "quality-reviewer.md",
    "final-reviewer.md",
    "join-reviewer.md",
    "planner.md",
    "planner-answer.md",
    "planner-convert.md",
    "planner-parallelize.md",
    "researcher.md",
    "synthesizer.md",
    "ops.md",
    "part.md",
    "added.md",
    "plan-format.md",
    "goal.md",
    "instructions.md",
    "rulings.md",
    "upstream.md",
    "unusable.md"
];

/// How much of a check's output a prompt quotes, if it failed and if it passed.
const OUTPUT_BYTES: usize = 16_000;
const PASSED_OUTPUT_BYTES: usize = 4000;

/// Refuses a replacement that has an unknown name or does not compile.
pub fn check_templates(overrides: &BTreeMap<String, String>) -> Result<()> {
    environment(overrides).map(drop)
}

static BUILT_IN: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_keep_trailing_newline(true);
    templates.add_filter("fenced", fenced);
    for (name, text) in TEMPLATES {
        let added = templates.add_template(name, text);
        added.expect("the template is a constant, and the tests compile it");
    }
    templates
});

fn environment(overrides: &BTreeMap<String, String>) -> Result<Environment<'static>> {
    let mut templates = BUILT_IN.clone();
    for (name, text) in overrides {
        let known: Vec<_> = TEMPLATES.iter().map(|(name, _)| *name).collect();
        ensure!(
            known.contains(&name.as_str()),
            "there is no prompt template {name}; there are {}",
            known.join(", ")
        );
        templates.add_template_owned(name.clone(), text.clone())?;
    }
    Ok(templates)
}

/// `text` in a code fence that nothing in it can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// A turn's brief, given the texts of its `brief_blob` and its `overview_blob`.
pub fn whole_brief(config: &pb::Config, turn: &pb::Turn, own: &str, plan: &str) -> Result<String> {
    let own = if turn.brief_blob.is_empty() {
        &turn.body
    } else {
        own
    };
    let mut brief = format!("{own}{}", turn.addendum);
    if !turn.overview_blob.is_empty() {
        let templates = environment(&config.prompts)?;
        brief += &templates
            .get_template("added.md")?
            .render(context! { plan })?;
    }
    Ok(brief)
}

impl Turn {
    /// Renders a template. Each also gets `round`, the commands `check` and `setup`, and the
    /// `directory` in which those run.
    pub fn render(&self, name: &str, values: &Value) -> Result<String> {
        let config = self.job.config.clone().unwrap_or_default();
        let values = context! {
            round => self.job.round,
            check => config.check,
            directory => config.workspace.as_ref().map(|workspace| &workspace.directory),
            setup => config.workspace.map(|workspace| workspace.setup),
            ..values.clone()
        };
        let rendered = environment(&config.prompts)?
            .get_template(name)?
            .render(values);
        rendered.with_context(|| format!("cannot render the prompt {name}"))
    }

    /// What every agent's template gets: the node's brief, and what it may know beyond that.
    pub async fn briefing(&self, turn: &pb::Turn) -> Result<Value> {
        let config = self.job.config.clone().unwrap_or_default();
        let own = self.bus.blob_text(&turn.brief_blob).await?;
        let plan = self.bus.blob_text(&turn.overview_blob).await?;
        let brief = whole_brief(&config, turn, &own, &plan)?;
        let ruling = |r: &pb::Ruling| {
            context! { question => r.question, answer => r.answer, by_planner => r.by_planner, by_agent => r.by_agent, about => r.about }
        };
        let goal = turn.goal.clone().unwrap_or_default();
        Ok(context! {
            brief,
            base => turn.base,
            goal => goal.text,
            goal_feedback => goal.feedback.iter().map(ruling).collect::<Value>(),
            rulings => turn.rulings.iter().map(ruling).collect::<Value>(),
            upstream => turn.upstream,
            summary => turn.summary,
        })
    }

    /// A check's result as templates see it: `ending` and `output`.
    pub async fn quote(&self, check: &pb::CheckResult) -> Result<Value> {
        let output = self.bus.blob_text(&check.output_blob).await?;
        let bytes = if check.passed {
            PASSED_OUTPUT_BYTES
        } else {
            OUTPUT_BYTES
        };
        let output = subcrew_analysis::text::shorten(&output, bytes);
        Ok(context! { ending => check.ending, output })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_close_its_fence() {
        assert_eq!(fenced("a\n````\nb\n"), "`````\na\n````\nb\n`````");
    }

    #[test]
    fn a_replacement_must_have_a_known_name_and_compile() {
        let check = |name: &str, text: &str| check_templates(&[(name.into(), text.into())].into());
        check("rulings.md", "{{ rulings }}").unwrap();
        assert!(check("rulings.md", "{% if").is_err());
        let unknown = check("ruling.md", "").unwrap_err().to_string();
        assert!(unknown.contains("rulings.md"), "{unknown}");
    }
}
