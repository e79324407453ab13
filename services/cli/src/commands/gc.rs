//! `gc`.

use crate::error::{Exit, Result};

#[derive(clap::Args)]
pub struct Args {}

pub async fn gc(_: Args) -> Result<Exit> {
    Ok(Exit::Usage)
}
