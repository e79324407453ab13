//! Rows as issues. Ids are whole.

use std::collections::HashMap;

use futures::TryStreamExt;
use subcrew_proto::{self as pb, IssueOrder, Link, issue::Dep};

use super::{Page, Snapshot};
use crate::database::{Row, Sql, Value, padded};

/// Up to this many matches of a tag or a subtree are sorted. With more, walking all nodes in the
/// wanted order is likely to fill a page sooner.
const FEW: i64 = 2000;
/// Ids in one statement.
pub const IDS: usize = 256;

/// Nodes that an index gives at once.
#[derive(Clone, Copy, PartialEq)]
enum Set<'a> {
    Only(&'a [&'a str]),
    Children(&'a str),
    Subtree(&'a str),
    Tagged(&'a str),
}

impl Set<'_> {
    /// Adds a query for their ids.
    fn push_ids(self, project: &str, sql: &mut Sql) {
        let (query, value) = match self {
            Self::Only(ids) => {
                sql.push("SELECT id FROM nodes WHERE id IN ")
                    .push_list(padded(ids));
                sql.push(" AND project = ").push_bind(project);
                return;
            }
            Self::Children(parent) => ("SELECT id FROM nodes WHERE parent = ", parent),
            Self::Tagged(tag) => ("SELECT node AS id FROM tags WHERE tag = ", tag),
            Self::Subtree(root) => {
                sql.push("WITH RECURSIVE under (id) AS (SELECT ")
                    .push_bind(root);
                sql.push(" COLLATE \"binary\"");
                sql.push(" UNION ALL SELECT child.id FROM under CROSS JOIN nodes child");
                sql.push(" WHERE child.parent = under.id AND child.project = ");
                sql.push_bind(project).push(") SELECT id FROM under");
                return;
            }
        };
        sql.push(query).push_bind(value);
        sql.push(" AND project = ").push_bind(project);
    }

    /// Adds the condition that the node `n` is one of them.
    fn push_test(self, sql: &mut Sql) {
        let (test, value, end) = match self {
            Self::Only(ids) => {
                sql.push(" AND n.id IN ").push_list(padded(ids));
                return;
            }
            Self::Children(parent) => ("n.parent = ", parent, ""),
            Self::Tagged(tag) => (
                "EXISTS (SELECT 1 FROM tags WHERE project = n.project AND node = n.id AND tag = ",
                tag,
                ")",
            ),
            Self::Subtree(root) => (
                "EXISTS (WITH RECURSIVE above (id) AS (
                     SELECT n.id UNION ALL SELECT up.parent FROM above CROSS JOIN nodes up
                     WHERE up.project = n.project AND up.id = above.id
                 ) SELECT 1 FROM above WHERE id = ",
                root,
                ")",
            ),
        };
        sql.push(" AND ").push(test).push_bind(value).push(end);
    }
}

impl Snapshot {
    pub async fn issue(&mut self, id: &str) -> sqlx::Result<pb::Issue> {
        let mut issues = self.these_issues(&[id]).await?;
        issues.pop().ok_or(sqlx::Error::RowNotFound)
    }

    /// In no order. There must be some, and at most `IDS`.
    pub async fn these_issues(&mut self, ids: &[&str]) -> sqlx::Result<Vec<pb::Issue>> {
        let (all, page) = (pb::ListIssuesRequest::default(), Page::default());
        Ok(self.select(&all, Some(Set::Only(ids)), &[], &page).await?.0)
    }

    pub async fn issues(
        &mut self,
        filter: &pb::ListIssuesRequest,
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Issue>, String)> {
        let mut sets = Vec::from_iter(filter.parent.as_deref().map(Set::Children));
        sets.extend(filter.root.as_deref().map(Set::Subtree));
        sets.extend(filter.tags.iter().map(|tag| Set::Tagged(tag.trim())));
        let mut start = None;
        for &set in &sets {
            if filter.limit == 0 || self.is_few(set).await? {
                start = Some(set);
                break;
            }
        }
        sets.retain(|&set| Some(set) != start);
        self.select(filter, start, &sets, page).await
    }

    async fn is_few(&mut self, set: Set<'_>) -> sqlx::Result<bool> {
        let mut sql = Sql::new("SELECT count(*) AS found FROM (");
        set.push_ids(&self.project, &mut sql);
        sql.push(" LIMIT ").push_bind(FEW).push(") AS few");
        Ok(self.transaction.one(sql).await?.get::<i64>("found")? < FEW)
    }

    /// Those of `start`, or else of all nodes, that pass the filter and are in all of `sets`.
    async fn select(
        &mut self,
        filter: &pb::ListIssuesRequest,
        start: Option<Set<'_>>,
        sets: &[Set<'_>],
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Issue>, String)> {
        // SQLite knows the letter case of ASCII alone, so text is searched here.
        let wanted = filter.contains.to_lowercase();
        let has = |text: &str| wanted.is_empty() || text.to_lowercase().contains(&wanted);
        let limit = page.most();
        let mut sql = selection(&self.project, filter, start, sets, page);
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
            let ids: Vec<_> = batch.iter().map(|issue| issue.id.as_str()).collect();
            sql.push_list(padded(&ids));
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

fn selection(
    project: &str,
    filter: &pb::ListIssuesRequest,
    start: Option<Set>,
    sets: &[Set],
    page: &Page,
) -> Sql {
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
    match start {
        // CROSS JOIN makes SQLite keep the tables in this order.
        Some(set) => {
            sql.push("(");
            set.push_ids(project, &mut sql);
            sql.push(") AS few CROSS JOIN nodes n WHERE n.id = few.id AND ")
        }
        None => sql.push("nodes n WHERE "),
    };
    sql.push("n.project = ").push_bind(project);
    if filter.status != 0 {
        sql.push(" AND n.status = ").push_bind(filter.status);
    }
    if filter.ready {
        sql.push(" AND n.ready = ").push_bind(true);
    }
    sets.iter().for_each(|set| set.push_test(&mut sql));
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
    Ok(pb::Issue {
        id: row.get("id")?,
        title: row.get("title")?,
        body: if omit_body {
            String::new()
        } else {
            row.get("body")?
        },
        status: row.get("status")?,
        outcome: row.get("outcome")?,
        tags: row.json("tags")?,
        deps: Vec::new(),
        priority: row.get("priority")?,
        created_ms: row.get("created_ms")?,
        updated_ms: row.get("updated_ms")?,
        ready: row.get("ready")?,
        run: row.get("run")?,
    })
}

fn dep(link: Link, target: String) -> Dep {
    Dep {
        link: link.into(),
        target,
    }
}
