//! Transitive reduction, in linear memory.

use crate::PlanError;

type Bits = u128;
const BLOCK: usize = Bits::BITS as usize;

/// What a task reaches within the block under way.
#[derive(Clone, Copy, Default)]
struct Reach {
    all: Bits,
    /// The part that an open task on the way waits for too.
    behind_open: Bits,
}

/// The edges that no others imply, and those between open tasks that only finished ones imply: a
/// finished task releases its dependents at once, whatever it waited for. `order` is topological.
///
/// Edges are settled for one block of targets at a time, by a sweep that ends at the last task that
/// can have one. Plans mostly depend on what is near, so the sweeps are short.
pub fn reduce(
    graph: &[Vec<usize>],
    order: &[usize],
    open: &[bool],
    within_limit: impl Fn(usize) -> Result<(), PlanError>,
) -> Result<Vec<Vec<usize>>, PlanError> {
    let mut position = vec![0; order.len()];
    let mut last_dependent = vec![0; order.len()];
    for (at, &task) in order.iter().enumerate() {
        position[task] = at;
        graph[task].iter().for_each(|&on| last_dependent[on] = at);
    }
    let mut kept = vec![Vec::new(); order.len()];
    let mut count = 0;
    let mut reach = vec![Reach::default(); order.len()];
    for (index, block) in order.chunks(BLOCK).enumerate() {
        let start = index * BLOCK;
        let bit = |task: usize| -> Bits {
            position[task]
                .checked_sub(start)
                .filter(|&at| at < BLOCK)
                .map_or(0, |at| 1 << at)
        };
        let open_bits = block
            .iter()
            .filter(|&&task| open[task])
            .fold(0, |bits, &task| bits | bit(task));
        let mut end = block
            .iter()
            .map(|&task| last_dependent[task])
            .max()
            .unwrap_or(0);
        for (at, &task) in order.iter().enumerate().skip(start) {
            if at > end {
                break;
            }
            let (mut direct, mut indirect, mut behind_open) = (0, 0, 0);
            for &on in graph[task].iter().filter(|&&on| position[on] >= start) {
                direct |= bit(on);
                indirect |= reach[on].all;
                behind_open |= if open[on] {
                    reach[on].all
                } else {
                    reach[on].behind_open
                };
            }
            reach[task] = Reach {
                all: direct | indirect,
                behind_open,
            };
            let exposed = reach[task].all & open_bits & !behind_open;
            let mut edges = direct & !indirect;
            if open[task] {
                edges |= exposed;
            } else if exposed != 0 {
                end = end.max(last_dependent[task]);
            }
            count += edges.count_ones() as usize;
            while edges != 0 {
                kept[task].push(block[edges.trailing_zeros() as usize]);
                edges &= edges - 1;
            }
        }
        within_limit(count)?;
    }
    kept.iter_mut().for_each(|edges| edges.sort_unstable());
    Ok(kept)
}
