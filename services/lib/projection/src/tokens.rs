//! Rows as tokens. They are found whatever the snapshot's project.

use futures::TryStreamExt;
use subcrew_proto as pb;

use super::{Page, Snapshot};
use crate::database::{Row, Sql};

#[derive(Debug)]
pub struct Issued {
    pub token: pb::Token,
    pub hash: String,
    /// The project in whose log it was issued, and is revoked.
    pub issued_in: String,
}

pub fn token_id(hash: &str) -> String {
    format!("tok-{}", hash.get(..16).unwrap_or(hash))
}

impl Snapshot {
    pub async fn token(&mut self, id: &str) -> sqlx::Result<Option<Issued>> {
        let sql = Sql::new("SELECT * FROM tokens WHERE id = $1").bind(id);
        let row = self.transaction.first(sql).await?;
        row.as_ref().map(issued).transpose()
    }

    /// Those that are `wanted`, oldest first.
    pub async fn tokens(
        &mut self,
        wanted: impl Fn(&pb::Token) -> bool,
        page: &Page,
    ) -> sqlx::Result<(Vec<pb::Token>, String)> {
        let sql = "SELECT * FROM tokens WHERE (position, id) > ($1, $2) ORDER BY position, id";
        let (position, _, id) = page.after.clone().unwrap_or_default();
        let mut rows = self
            .transaction
            .stream(Sql::new(sql).bind(position).bind(id));
        let mut found = Vec::new();
        while (found.len() as i64) < page.rows_to_fetch()
            && let Some(row) = rows.try_next().await?
        {
            let token = issued(&row)?.token;
            if wanted(&token) {
                found.push(((row.get("position")?, 0, token.id.clone()), token));
            }
        }
        Ok(page.cut(found))
    }
}

fn issued(row: &Row) -> sqlx::Result<Issued> {
    let token = from_row!(row => pb::Token {
        id, owner, role, node, issued_by, issued_ms, expires_ms, revoked_by, revoked_ms;
        projects: row.json("projects")?,
    });
    Ok(Issued {
        token,
        hash: row.get("hash")?,
        issued_in: row.get("project")?,
    })
}
