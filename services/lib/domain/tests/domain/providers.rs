//! A provider's starts per minute and its cool-down.

use subcrew_domain::provider::{cool_down, start};
use subcrew_proto::ProviderState;

const MINUTE: i64 = 60_000;

fn due(state: &ProviderState, cap: u32, now: i64) -> i64 {
    let waits = start(&mut state.clone(), "p", cap, now).err();
    waits.map_or(now, |setback| setback.resets_at_ms)
}

#[test]
fn no_minute_has_more_starts_than_the_cap_and_a_wait_is_just_long_enough() {
    let mut random = fastrand::Rng::with_seed(1);
    for cap in [1, 2, 7] {
        let (mut state, mut now, mut starts) = (ProviderState::default(), 1, Vec::new());
        while starts.len() < 200 {
            now += random.i64(0..20_000);
            let at = due(&state, cap, now);
            assert!(at == now || due(&state, cap, at - 1) == at);
            start(&mut state, "p", cap, at).unwrap();
            starts.push(at);
            now = at;
        }
        let cap = cap as usize;
        assert!(starts.windows(cap + 1).all(|w| w[cap] - w[0] > MINUTE));
        assert!(state.starts_ms.len() <= cap);
    }
}

#[test]
fn each_run_holds_all_capped_starts_against_its_own_cap() {
    let mut state = ProviderState::default();
    for (cap, now) in [(5, 1000), (5, 9000), (0, 9500), (5, 5000)] {
        start(&mut state, "p", cap, now).unwrap();
    }
    let dues = [0, 4, 3, 2, 1].map(|cap| due(&state, cap, 10_000));
    assert_eq!(dues, [10_000, 10_000, 64_000, 68_000, 72_000]);
}

#[test]
fn a_cool_down_lasts_until_the_reset_or_doubles_while_limits_keep_coming() {
    let mut state = ProviderState::default();
    for (now, resets_at, until) in [
        (1000, 0, 1100),
        (1050, 0, 1100),
        (1150, 0, 1350),
        (1400, 0, 1800),
        (9000, 5, 9100),
        (9050, 20_000, 20_000),
        (9060, 15_000, 20_000),
        (30_000, 9000 * MINUTE, 30_000 + 60 * MINUTE),
    ] {
        cool_down(&mut state, resets_at, 100, now);
        assert_eq!(due(&state, 0, now), until, "at {now}");
    }
}
