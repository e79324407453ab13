//! Rows as issues. Ids must be complete, not prefixes.

use std::collections::HashMap;

use futures::TryStreamExt;
use subcrew_proto::{self as pb, IssueOrder, Link, issue::Dep};

use super::{Page, Snapshot};
use crate::database::{Row, Sql, Value};

/// Ids in one statement.
const IDS: usize = 256;

impl Snapshot {
    pub async fn issue(&mut self, id: &str) -> sqlx::Result<pb::Issue> {
        let (all, page) = (pb::ListIssuesRequest::default(), Page::default());
        let (mut issues, _) = self.select(Some(id), &all, &page).await?;
        issues.pop().ok_or(sqlx::Error::RowNotFound)
    }

    pub async fn issues(
        &mut self,
        filter: &pb::ListIssuesRequest,
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Issue>, String)> {
        self.select(None, filter, page).await
    }

    async fn select(
        &mut self,
        id: Option<&str>,
        filter: &pb::ListIssuesRequest,
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Issue>, String)> {
        // SQLite knows the letter case of ASCII alone, so text is searched here.
        let wanted = filter.contains.to_lowercase();
        let has = |text: &str| wanted.is_empty() || text.to_lowercase().contains(&wanted);
        let limit = page.rows_to_fetch();
        let mut sql = selection(&self.project, id, filter, page);
        if wanted.is_empty() {
            sql.push(" LIMIT ").push_bind(limit);
        }
        let (mut issues, mut deps) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        let mut rows = self.transaction.stream(sql);
        while (issues.len() as i64) < limit
            && let Some(row) = rows.try_next().await?
        {
            if !has(&row.get::<String>("title")?) && !has(&row.get::<String>("body")?) {
                continue;
            }
            let issue = issue(&row, filter.omit_bodies)?;
            let parent: String = row.get("parent")?;
            if !parent.is_empty() {
                let edge = (row.get("parent_seq")?, dep(Link::Parent, parent));
                deps.insert(issue.id.clone(), vec![edge]);
            }
            let key = (
                row.get("created_seq")?,
                issue.priority.into(),
                issue.id.clone(),
            );
            issues.push((key, issue));
        }
        drop(rows);
        let (mut issues, next) = page.cut(issues);
        self.add_deps(&mut issues, deps).await?;
        if filter.order() == IssueOrder::Unspecified {
            issues.reverse();
        }
        Ok((issues, next))
    }

    /// `deps` has the edges to parents, each with the number of its event.
    async fn add_deps(
        &mut self,
        issues: &mut [pb::Issue],
        mut deps: HashMap<String, Vec<(i64, Dep)>>,
    ) -> sqlx::Result<()> {
        for batch in issues.chunks(IDS) {
            let mut sql = Sql::new("SELECT blocker, created_seq, node FROM edges WHERE project = ");
            sql.push_bind(&self.project).push(" AND blocker IN ");
            sql.push_list(batch.iter().map(|issue| &issue.id));
            for row in self.transaction.all(sql).await? {
                let edge = (row.get("created_seq")?, dep(Link::Blocks, row.get("node")?));
                deps.entry(row.get("blocker")?).or_default().push(edge);
            }
        }
        for issue in issues {
            let mut edges = deps.remove(&issue.id).unwrap_or_default();
            edges.sort_by_key(|(seq, _)| *seq);
            issue.deps = edges.into_iter().map(|(_, dep)| dep).collect();
        }
        Ok(())
    }
}

fn selection(project: &str, id: Option<&str>, filter: &pb::ListIssuesRequest, page: &Page) -> Sql {
    let mut sql = Sql::new(
        "SELECT n.id, n.title, n.status, n.outcome, n.tags, n.priority, n.created_ms, n.updated_ms,
             n.ready, n.run, n.parent, n.parent_seq, n.created_seq, ",
    );
    sql.push(match filter.omit_bodies && filter.contains.is_empty() {
        true => "'' AS body FROM ",
        false => {
            "(SELECT body FROM bodies WHERE project = n.project AND node = n.id) AS body FROM "
        }
    });
    sql.push("nodes n WHERE n.project = ").push_bind(project);
    if let Some(id) = id {
        sql.push(" AND n.id = ").push_bind(id);
    }
    if let Some(parent) = &filter.parent {
        sql.push(" AND n.parent = ").push_bind(parent);
    }
    if let Some(root) = &filter.root {
        sql.push(" AND n.id IN (WITH RECURSIVE under (id) AS (SELECT ")
            .push_bind(root)
            .push(
                // CROSS JOIN makes SQLite keep the tables in this order.
                r#" COLLATE "binary" UNION ALL SELECT child.id FROM under CROSS JOIN nodes child
               WHERE child.project = $1 AND child.parent = under.id) SELECT id FROM under)"#,
            );
    }
    for tag in &filter.tags {
        sql.push(" AND n.id IN (SELECT node FROM tags WHERE project = $1 AND tag = ");
        sql.push_bind(tag.trim()).push(")");
    }
    if filter.status != i32::from(pb::Status::Unspecified) {
        sql.push(" AND n.status = ").push_bind(filter.status);
    }
    if filter.ready {
        sql.push(" AND n.ready = ").push_bind(true);
    }
    if let Some((seq, priority, id)) = &page.after {
        let (test, last) = match filter.order() {
            IssueOrder::Unspecified => ("n.created_seq < ", vec![Value::from(*seq)]),
            IssueOrder::PriorityThenId => (
                "(n.priority, n.id) > ",
                vec![Value::from(*priority), id.into()],
            ),
            IssueOrder::PriorityThenCreation => (
                "(n.priority, n.created_seq) > ",
                vec![Value::from(*priority), Value::from(*seq)],
            ),
        };
        sql.push(" AND ").push(test).push_list(last);
    }
    sql.push(match filter.order() {
        IssueOrder::Unspecified => " ORDER BY n.created_seq DESC",
        IssueOrder::PriorityThenId => " ORDER BY n.priority, n.id",
        IssueOrder::PriorityThenCreation => " ORDER BY n.priority, n.created_seq",
    });
    sql
}

fn issue(row: &Row, omit_body: bool) -> sqlx::Result<pb::Issue> {
    Ok(from_row!(row => pb::Issue {
        id, title, status, outcome, priority, created_ms, updated_ms, ready, run;
        body: if omit_body {
            String::new()
        } else {
            row.get("body")?
        },
        tags: row.json("tags")?,
        deps: Vec::new(),
    }))
}

fn dep(link: Link, target: String) -> Dep {
    Dep {
        link: link.into(),
        target,
    }
}
