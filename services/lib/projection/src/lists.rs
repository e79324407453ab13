//! Rows as lists of projects, runs and jobs.

use subcrew_proto as pb;

use super::{Page, Snapshot, page::numbered};
use crate::{ACCESS, ENDED, database::Sql};

impl Snapshot {
    /// Those of `only`, or all if it is empty.
    pub async fn projects(
        &mut self,
        only: &[String],
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Project>, String)> {
        let sql = "SELECT id, seq, updated_ms,
                       COALESCE((
                           SELECT remote FROM runs WHERE project = projects.id
                           ORDER BY created_seq DESC LIMIT 1
                       ), '') AS remote,
                       (SELECT count(*) FROM runs WHERE project = projects.id) AS runs,
                       (
                           SELECT count(*) FROM runs WHERE project = projects.id AND state NOT IN ($3, $4, $5)
                       ) AS unfinished,
                       (SELECT count(*) FROM asks WHERE project = projects.id AND closed_by IS NULL) AS asks
                   FROM projects WHERE id <> $1 AND id > $2";
        let after = page.after.as_ref().map_or("", |key| &key.2);
        let sql = Sql::new(sql).bind(ACCESS).bind(after);
        let mut sql = ENDED.into_iter().fold(sql, Sql::bind);
        if !only.is_empty() {
            sql.push(" AND id IN ").push_list(only);
        }
        sql.push(" ORDER BY id LIMIT ")
            .push_bind(page.rows_to_fetch());
        let mut found = Vec::new();
        for row in self.transaction.all(sql).await? {
            let project = from_row!(row => pb::Project {
                id, remote, runs, seq, updated_ms;
                unfinished_runs: row.get("unfinished")?,
                open_asks: row.get("asks")?,
            });
            found.push(((0, 0, project.id.clone()), project));
        }
        Ok(page.cut(found))
    }

    /// Newest first.
    pub async fn runs(&mut self, page: &Page) -> sqlx::Result<(Vec<pb::RunSummary>, String)> {
        let sql = "SELECT id, created_seq, state, branch, started_ms, since_ms, disposal,
                       COALESCE((SELECT title FROM nodes WHERE project = $1 AND id = runs.id), '') AS title,
                       (
                           SELECT count(*) FROM asks
                           WHERE project = $1 AND run = runs.id AND closed_by IS NULL
                       ) AS asks,
                       (
                           SELECT count(*) FROM nodes WHERE project = $1 AND run = runs.id
                               AND outcome IN ($4, $5) AND flow >= $6 AND NOT withdrawn
                               AND NOT runs.only_reviews
                       ) AS failed_tasks
                   FROM runs WHERE project = $1 AND created_seq < $2
                   ORDER BY created_seq DESC LIMIT $3";
        let sql = self.query(sql, page.after_number(i64::MAX));
        let sql = (sql.bind(page.rows_to_fetch()))
            .bind(i32::from(pb::Outcome::Failure))
            .bind(i32::from(pb::Outcome::NeedsWork))
            .bind(i32::from(pb::Flow::Code));
        let mut found = Vec::new();
        for row in self.transaction.all(sql).await? {
            let usage = self.usage_of(&row.get::<String>("id")?).await?;
            let run = from_row!(row => pb::RunSummary {
                id, title, state, branch, started_ms, since_ms, disposal, failed_tasks;
                usage: Some(usage),
                open_asks: row.get("asks")?,
            });
            found.push(numbered(row.get("created_seq")?, run));
        }
        Ok(page.cut(found))
    }

    async fn usage_of(&mut self, run: &str) -> sqlx::Result<pb::Usage> {
        let sql = "SELECT CAST(COALESCE(SUM(input_tokens), 0) AS BIGINT) AS input_tokens,
                          CAST(COALESCE(SUM(cached_tokens), 0) AS BIGINT) AS cached_tokens,
                          CAST(COALESCE(SUM(output_tokens), 0) AS BIGINT) AS output_tokens,
                          CAST(COALESCE(SUM(duration_ms), 0) AS BIGINT) AS duration_ms,
                          SUM(cost_usd) AS cost_usd
                   FROM nodes WHERE project = $1 AND run = $2";
        let row = self.row(sql, run).await?;
        Ok(from_row!(row => pb::Usage {
            input_tokens, cached_tokens, output_tokens, cost_usd, duration_ms
        }))
    }

    /// Those that are not over, oldest first.
    pub async fn jobs(&mut self, page: &Page) -> sqlx::Result<(Vec<pb::OpenJob>, String)> {
        let sql = "SELECT * FROM jobs WHERE project = $1 AND job > $2 ORDER BY job LIMIT $3";
        let sql = self
            .query(sql, page.after_number(0))
            .bind(page.rows_to_fetch());
        let mut found = Vec::new();
        for row in self.transaction.all(sql).await? {
            let job = from_row!(row => pb::OpenJob {
                job, kind, run, node, host, since_ms
            });
            found.push(numbered(job.job.into(), job));
        }
        Ok(page.cut(found))
    }
}
