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
    "planner-parallelize.md",
    "researcher.md",
    "synthesizer.md",
    "ops.md",
    "part.md",
    "added.md",
    "plan-format.md",
    "rulings.md",
    "upstream.md",
    "unusable.md"
];

/// How much of a check's output a prompt quotes.
const OUTPUT_BYTES: usize = 16_000;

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
        let mut brief = match turn.brief_blob.as_str() {
            "" => turn.body.clone(),
            blob => self.bus.blob_text(blob).await?,
        };
        brief += &turn.addendum;
        if !turn.overview_blob.is_empty() {
            let plan = self.bus.blob_text(&turn.overview_blob).await?;
            brief += &self.render("added.md", &context! { plan })?;
        }
        let ruling = |r: &pb::Ruling| {
            context! { question => r.question, answer => r.answer, by_planner => r.by_planner, by_agent => r.by_agent }
        };
        Ok(context! {
            brief,
            base => turn.base,
            rulings => turn.rulings.iter().map(ruling).collect::<Value>(),
            upstream => turn.upstream,
            summary => turn.summary,
        })
    }

    /// A check's result as templates see it: `ending` and `output`.
    pub async fn quote(&self, check: &pb::CheckResult) -> Result<Value> {
        let output = self.bus.blob_text(&check.output_blob).await?;
        let output = subcrew_analysis::text::shorten(&output, OUTPUT_BYTES);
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
