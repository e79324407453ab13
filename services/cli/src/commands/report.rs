//! `report`.

use crate::error::{Exit, Result};

#[derive(clap::Args)]
pub struct Args {}

pub async fn report(_: Args) -> Result<Exit> {
    Ok(Exit::Usage)
}
