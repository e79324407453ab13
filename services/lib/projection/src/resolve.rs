//! From what a person typed to a whole id.

use super::Snapshot;
use crate::{
    database::{Row, Sql},
    error::{Error, Result, check_length},
};

/// How many of an ambiguous reference's matches are named.
const NAMED: usize = 5;

const BY_KEY: &str = "SELECT id, run FROM nodes WHERE project = $1 AND key = $2 AND run = $3
                      AND NOT withdrawn ORDER BY created_seq";

fn run_and_key(reference: &str) -> Option<(&str, &str)> {
    reference
        .split_once('/')
        .filter(|(run, _)| run.starts_with("sc-"))
}

#[derive(Debug, PartialEq)]
pub struct Found {
    pub id: String,
    pub run: String,
}

impl Snapshot {
    /// A run's id or a unique prefix of one. Nothing is the latest run.
    pub async fn resolve_run(&mut self, reference: &str) -> Result<String> {
        check_length("the run's id", reference)?;
        let latest = self.latest_run().await?;
        if reference.is_empty() {
            return Ok(latest);
        }
        let sql = "SELECT id, id AS run FROM runs
                   WHERE project = $1 AND id >= $2 AND substr(id, 1, length($2)) = $2
                   ORDER BY id";
        match self
            .only_match(reference, self.query(sql, reference))
            .await?
        {
            Some(found) => Ok(found.id),
            None => Err(Error::NotFound(format!(
                "no run's id starts with {reference:?}; the latest run is {latest}"
            ))),
        }
    }

    /// A node's id, a task's key in the latest run, a unique prefix of an id, or RUN/KEY, in that order.
    pub async fn resolve_node(&mut self, reference: &str) -> Result<Found> {
        check_length("the node's id", reference)?;
        if reference.is_empty() {
            let message = "no node is named; give its id, or a task's key";
            return Err(Error::Invalid(message.into()));
        }
        let latest = self.latest_run().await?;
        let by_id = "SELECT id, run FROM nodes WHERE project = $1 AND id = $2";
        let by_prefix = "SELECT id, run FROM nodes
                         WHERE project = $1 AND id >= $2 AND substr(id, 1, length($2)) = $2
                         ORDER BY id";
        for query in [
            self.query(by_id, reference),
            self.query(BY_KEY, reference).bind(&latest),
            self.query(by_prefix, reference),
        ] {
            if let Some(found) = self.only_match(reference, query).await? {
                return Ok(found);
            }
        }
        if let Some((run, key)) = run_and_key(reference) {
            let run = self.resolve_run(run).await?;
            let found = self
                .only_match(key, self.query(BY_KEY, key).bind(&run))
                .await?;
            return found.ok_or(Error::NotFound(format!(
                "run {run} has no task {key:?}; `subcrew status {run}` lists its tasks"
            )));
        }
        Err(Error::NotFound(format!(
            "{reference:?} is neither the start of a node's id nor a task's key in the latest run, \
             {latest}; `subcrew status` lists its tasks and asks"
        )))
    }

    /// A node's id, a unique prefix of one, or else a task's key. The refusals are in the protocol's words.
    pub async fn resolve_issue(&mut self, reference: &str) -> Result<String> {
        check_length("the issue's id", reference)?;
        if reference.is_empty() {
            return Err(Error::Invalid("missing issue id".into()));
        }
        // Reading on from the prefix, and no further, ends at once when nothing matches.
        let sql = "SELECT id FROM nodes WHERE project = $1 AND id >= $2 ORDER BY id LIMIT $3";
        let rows = self
            .transaction
            .all(self.query(sql, reference).bind(NAMED as u64))
            .await?;
        let ids = rows.iter().map(|row| row.get("id"));
        let mut ids = ids.collect::<Result<Vec<String>, _>>()?;
        ids.retain(|id| id.starts_with(reference));
        match &ids[..] {
            [] => match self.resolve_node(reference).await {
                Err(Error::NotFound(_)) => Err(Error::NotFound(format!(
                    "not found: {reference}\nTry: subcrew issues list"
                ))),
                found => Ok(found?.id),
            },
            [id] => Ok(id.clone()),
            _ => Err(Error::Ambiguous(format!(
                "ambiguous id prefix: {reference} ({})\nTry: more of the id",
                ids.join(",")
            ))),
        }
    }

    /// A topic is free text, but one that names an issue by a prefix of its id gets the whole id.
    pub async fn resolve_topic(&mut self, topic: &str) -> Result<String> {
        let topic = topic.trim();
        match topic.strip_prefix("issue:").map(str::trim) {
            Some(id) if id.starts_with("sc-") => {
                Ok(format!("issue:{}", self.resolve_issue(id).await?))
            }
            Some("") => Err(Error::Invalid(
                "missing issue id in the topic issue:".into(),
            )),
            _ => Ok(topic.into()),
        }
    }

    /// An ask, or a node that has one open. To a repeat of `command`, it is the one that it closed.
    pub async fn resolve_ask(&mut self, reference: &str, command: &str) -> Result<Found> {
        let node = self.resolve_node(reference).await?.id;
        let itself = "SELECT id, run FROM asks WHERE project = $1 AND id = $2";
        let closed =
            "SELECT id, run FROM asks WHERE project = $1 AND about = $2 AND created_seq = (
                          SELECT min(created_seq) FROM asks
                          WHERE project = $1 AND about = $2 AND closed_by = $3
                      )";
        let open = "SELECT id, run FROM asks
                    WHERE project = $1 AND about = $2 AND closed_by IS NULL ORDER BY created_seq";
        for query in [
            self.query(itself, &node),
            self.query(closed, &node).bind(command),
            self.query(open, &node),
        ] {
            if let Some(found) = self.only_match(reference, query).await? {
                return Ok(found);
            }
        }
        Err(Error::WrongState(format!(
            "{node} has no open ask; `subcrew status` lists those that are open"
        )))
    }

    /// The project and the run of the node whose id starts so: in `near` if there is any, or else in
    /// one of `projects`. An empty list stands for all.
    pub async fn find_project(
        &mut self,
        prefix: &str,
        near: &str,
        projects: &[String],
    ) -> Result<(String, String)> {
        check_length("the id", prefix)?;
        check_length("the project's id", near)?;
        let sql = "SELECT projects.id AS project, COALESCE((
                       SELECT run FROM nodes
                       WHERE project = projects.id AND id >= $1 AND id < $2 AND run <> ''
                       ORDER BY id LIMIT 1
                   ), '') AS run FROM projects";
        let sql = Sql::new(sql).bind(prefix).bind(format!("{prefix}~"));
        let mut found = Vec::new();
        for row in self.transaction.all(sql).await? {
            let (project, run): (String, String) = (row.get("project")?, row.get("run")?);
            let may_read = projects.is_empty() || projects.contains(&project);
            found.extend((may_read && !run.is_empty()).then_some((project, run)));
        }
        found.sort_by_key(|(project, _)| project != near);
        match found.as_slice() {
            [] => Err(Error::NotFound(format!(
                "no project has a run or a task whose id starts with {prefix:?}; `subcrew runs --all` lists the runs"
            ))),
            [(project, _), _, ..] if project != near => Err(Error::Invalid(format!(
                "{prefix:?} is ambiguous: several projects have such an id; give the whole id"
            ))),
            _ => Ok(found.swap_remove(0)),
        }
    }

    async fn latest_run(&mut self) -> Result<String> {
        let sql = "SELECT id FROM runs WHERE project = $1
                   ORDER BY only_reviews, created_seq DESC LIMIT 1";
        let latest = self.transaction.first(Sql::new(sql).bind(&self.project));
        let latest = latest.await?.map(|row| row.get("id")).transpose()?;
        latest.ok_or_else(|| {
            let message = "this project has no runs yet; start one with `subcrew run PLAN`";
            Error::NotFound(message.into())
        })
    }

    /// The one match, if there is any. A whole id wins over those that it is a prefix of.
    async fn only_match(&mut self, reference: &str, mut query: Sql) -> Result<Option<Found>> {
        // One more than is named, to learn whether there are others.
        query.push(" LIMIT ").push_bind(NAMED as u64 + 1);
        let rows = self.transaction.all(query).await?;
        let found = |row: &Row| {
            let (id, run) = (row.get("id")?, row.get("run")?);
            Ok(Found { id, run })
        };
        let matches = rows.iter().map(found).collect::<Result<Vec<_>>>()?;
        if matches.len() <= 1 || matches[0].id == reference {
            return Ok(matches.into_iter().next());
        }
        let named: Vec<_> = matches
            .iter()
            .take(NAMED)
            .map(|found| found.id.as_str())
            .collect();
        let more = if matches.len() > NAMED {
            " and more"
        } else {
            ""
        };
        Err(Error::Invalid(format!(
            "{reference:?} is ambiguous: it could be {}{more}; give the whole id",
            named.join(", ")
        )))
    }
}
