//! Rows as a run's standing on its forge.

use subcrew_proto as pb;

use super::Snapshot;

impl Snapshot {
    pub(crate) async fn forge_status(
        &mut self,
        run: &str,
    ) -> sqlx::Result<Option<pb::ForgeStatus>> {
        let sql = "SELECT * FROM forge_runs WHERE project = $1 AND run = $2";
        let Some(row) = self.rows(sql, run).await?.pop() else {
            return Ok(None);
        };
        let fault = pb::ForgeFault {
            cause: row.get("fault_cause")?,
            words: row.get("fault")?,
        };
        Ok(Some(from_row!(row => pb::ForgeStatus {
            issue_url, pull_request_url, state, branch;
            commit: row.get("tip")?,
            attended: row.get::<i32>("attended")? != 0,
            fault: Some(fault).filter(|fault| !fault.words.is_empty()),
        })))
    }
}
