//! `[prices."<model>"]`.

use subcrew_proto as pb;

use crate::{ConfigError, document::Table};

const HINT: &str =
    "give US dollars for a million tokens, as in input = 1.25, cached = 0.125 and output = 10";

pub fn read<Prices: FromIterator<(String, pb::Price)>>(top: &Table) -> Result<Prices, ConfigError> {
    let prices = top.table("prices")?;
    let price = |model: &str| {
        // TOML reads the dot in a bare `gpt-5.1` as the start of another table.
        let quote = |error: ConfigError| {
            error.try_this("write each model as [prices.\"its-name\"], with the quotes, and under it input, cached and output")
        };
        let table = prices.table(model).map_err(quote)?;
        table.allow(&["input", "cached", "output"]).map_err(quote)?;
        let amount = |key: &str| match table.get(key) {
            None => Err(table.error(format!("the price of {model:?} lacks `{key}`"))),
            Some(value) => value.amount(),
        };
        let amount = |key| amount(key).map_err(|error| error.try_this(HINT));
        let price = pb::Price {
            input: amount("input")?,
            // Too high a figure keeps a cap safe.
            cached: amount(table.get("cached").map_or("input", |_| "cached"))?,
            output: amount("output")?,
        };
        Ok((model.to_owned(), price))
    };
    prices.keys().map(price).collect()
}
