//! Samples, and how figures are printed.

use std::time::{Duration, Instant};

/// Times in milliseconds.
#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn time(&mut self, work: impl FnOnce()) {
        self.0.push(ms(timed(work)));
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.
}

pub fn row(what: &str, unit: &str, figure: f64, baseline: f64) {
    let ratio = figure / baseline;
    println!("  {what:<52}{figure:>10.2} {unit:<3} baseline {baseline:>9.2}   ratio {ratio:.3}");
}

pub fn alone(what: &str, unit: &str, figure: f64) {
    println!("  {what:<52}{figure:>10.2} {unit}");
}
