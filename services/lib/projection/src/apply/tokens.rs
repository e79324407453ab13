//! What events do to tokens.

use subcrew_proto::{self as pb, event::Kind};

use super::{Batch, Place, json};
use crate::{ACCESS, database::Sql, token_id};

impl Place<'_> {
    pub(super) fn change_tokens(&self, kind: &Kind, batch: &mut Batch) {
        match kind {
            Kind::TokenIssued(token) => batch.execute(self.token_issued(token)),
            Kind::TokenRevoked(token) => {
                let sql = "UPDATE tokens SET revoked_by = $3, revoked_ms = $4
                           WHERE project = $1 AND id = $2 AND revoked_ms = 0";
                let sql = self.about(&token_id(&token.hash), sql);
                batch.execute(sql.bind(self.act.actor).bind(self.entry.time_ms));
            }
            _ => {}
        }
    }

    fn token_issued(&self, token: &pb::TokenIssued) -> Sql {
        let projects = match self.entry.project.as_str() {
            ACCESS => json(&token.projects),
            own => json(&[own.into()]),
        };
        let sql = "INSERT INTO tokens (project, id, hash, position, owner, role, projects, node,
                       issued_by, issued_ms, expires_ms)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT DO NOTHING";
        self.about(&token_id(&token.hash), sql)
            .bind(&token.hash)
            .bind(self.position)
            .bind(&token.owner)
            .bind(token.role)
            .bind(projects)
            .bind(&self.event.node)
            .bind(self.act.actor)
            .bind(self.entry.time_ms)
            .bind(token.expires_ms)
    }
}
