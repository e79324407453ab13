//! Building the rows anew beside those in use, so that no reader sees them half built.

use futures::{StreamExt, stream::BoxStream};
use subcrew_bus::Logged;

use super::{BATCH, Projection, STALL, apply, lock};
use crate::{
    database::{Database, Sql, Transaction, tables},
    error::{Error, Result},
};

/// Dropping it leaves nothing behind.
pub struct Rebuild {
    shadow: Database,
    log: BoxStream<'static, Logged>,
    pub position: u64,
}

impl Projection {
    /// `log` has every entry from the first on.
    pub fn rebuild(&self, log: BoxStream<'static, Logged>) -> Rebuild {
        Rebuild {
            shadow: self.database.shadow(),
            log,
            position: 0,
        }
    }
}

impl Rebuild {
    /// Takes a batch of entries towards `end`.
    pub async fn step(&mut self, end: u64) -> Result<()> {
        let mut transaction = self.shadow.write().await?;
        self.apply(&mut transaction, end).await?;
        Ok(transaction.commit().await?)
    }

    /// Catches up while the tables in use stand still, replaces those that differ, and names them.
    pub async fn finish(&mut self) -> Result<Vec<String>> {
        let mut transaction = self.shadow.write().await?;
        let live = transaction.schema().await?;
        let locking = format!("UPDATE {live}.progress SET position = position RETURNING position");
        let locked = transaction.one(Sql::with_table_names(locking)).await?;
        let end = locked.get("position")?;
        loop {
            self.apply(&mut transaction, end).await?;
            if self.position >= end {
                break;
            }
        }
        let mut repaired = Vec::new();
        for table in tables() {
            let new = format!("SELECT * FROM {table}");
            let old = format!("SELECT * FROM {live}.{table}");
            let compare = format!(
                "SELECT EXISTS ({new} EXCEPT {old}) OR EXISTS ({old} EXCEPT {new}) AS differs"
            );
            let compared = transaction.one(Sql::with_table_names(compare)).await?;
            if compared.get("differs")? {
                for replace in [
                    format!("DELETE FROM {live}.{table}"),
                    format!("INSERT INTO {live}.{table} {new}"),
                ] {
                    transaction.execute(Sql::with_table_names(replace)).await?;
                }
                repaired.push(table.into());
            }
        }
        transaction.commit().await?;
        Ok(repaired)
    }

    async fn apply(&mut self, transaction: &mut Transaction, end: u64) -> Result<()> {
        let unavailable = |why| Error::Unavailable(format!("the rebuild {why}; nothing changed"));
        // A new connection has new, empty tables.
        let stored = lock(transaction).await?;
        if stored != self.position {
            return Err(unavailable("lost its connection to the database"));
        }
        let mut batch = Vec::new();
        while self.position < end && batch.len() < BATCH {
            let next = tokio::time::timeout(STALL, self.log.next()).await;
            let logged = next.ok().flatten();
            let logged = logged.ok_or_else(|| unavailable("cannot read the log"))?;
            self.position = logged.position;
            batch.push(logged);
        }
        Ok(apply::entries(transaction, stored, &batch).await?)
    }
}
