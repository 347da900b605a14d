//! The formulas against a published example and against counts worked by hand.

use super::*;
use crate::counters::plan::tests::pmu;
use crate::counters::{GroupReading, Readings};

fn group(running: u64, counts: &[(Signal, u64)]) -> GroupReading {
    GroupReading { enabled: 1000, running, counts: counts.to_vec() }
}

fn readings(core: Core, groups: Vec<GroupReading>) -> CoreReadings {
    CoreReadings { core, smt: false, hybrid: false, groups, refused: Vec::new() }
}

/// The figures for 1,000 cycles and these counts.
fn measure(core: Core, counts: &[(Signal, u64)]) -> Measured {
    let counts = [counts, &[(Cycles, 1000), (Instructions, 500)]].concat();
    Measured::new(&readings(core, vec![group(1000, &counts)])).unwrap()
}

fn percent<const N: usize>(shares: [Option<f64>; N]) -> String {
    shares.map(|share| share.map_or("?".into(), |share| format!("{:.1}", share * 100.0))).join(" ")
}

/// Frontend, bad speculation, backend, retiring; then latency and bandwidth.
fn levels(measured: &Measured) -> String {
    let TopDown { frontend, bad_speculation, backend, retiring, fetch_latency, fetch_bandwidth, .. } =
        measured.top_down;
    percent([frontend, bad_speculation, backend, retiring, fetch_latency, fetch_bandwidth])
}

/// The counts and results are from a `perf stat` run that Ian Rogers posted to linux-perf-users.
#[test]
fn ice_lake_gives_perfs_published_result() {
    let counts = [
        (Slots, 4_677_067_630),
        (RetiringSlots, 476_781_750),
        (FrontendSlots, 2_389_693_619),
        (BackendSlots, 1_431_602_465),
        (BadSpeculationSlots, 378_991_388),
        (Clears, 4_934_535),
        (DroppedSlots, 3_188_888),
    ];
    assert_eq!(levels(&measure(Core::IceLake, &counts)), "51.0 7.6 31.1 10.2 ? ?");
}

#[test]
fn skylake() {
    let slots =
        [(FrontendSlots, 1600), (EmptyCycles, 300), (IssuedOps, 1200), (RetiringSlots, 1000), (RecoveryCycles, 20)];
    assert_eq!(levels(&measure(Core::Skylake, &slots)), "40.0 7.0 28.0 25.0 30.0 10.0");
    let detail = [
        (IcacheStallCycles, 100),
        (IcacheStalls, 10),
        (ResteerCycles, 30),
        (BtbMisses, 10),
        (DecoderCycles, 300),
        (DecoderFullCycles, 100),
    ];
    let stalls = measure(Core::Skylake, &detail).stalls;
    assert_eq!(percent([stalls.icache, stalls.itlb, stalls.resteers, stalls.decoders]), "12.0 ? 12.0 10.0");
}

#[test]
fn golden_cove_with_and_without_pseudo_events() {
    let shared =
        [(Slots, 6000), (FrontendSlots, 3000), (BackendSlots, 1200), (RetiringSlots, 1500), (DroppedSlots, 60)];
    for own in [&[(BadSpeculationSlots, 300), (FetchLatencySlots, 2400)][..], &[(EmptyCycles, 400)]] {
        assert_eq!(levels(&measure(Core::GoldenCove, &[&shared, own].concat())), "49.0 6.0 20.0 25.0 39.0 10.0");
    }
}

#[test]
fn zen() {
    let counts =
        [(FrontendSlots, 2400), (EmptyCycles, 200), (BackendSlots, 1200), (IssuedOps, 2040), (RetiringSlots, 1800)];
    assert_eq!(levels(&measure(Core::Zen4, &counts)), "40.0 4.0 20.0 30.0 20.0 20.0");
    assert_eq!(levels(&measure(Core::Zen5, &counts)), "30.0 3.0 15.0 22.5 20.0 10.0");
    let proxy = measure(Core::Zen3, &[(EmptyCycles, 200), (BtbMisses, 5)]);
    assert_eq!((levels(&proxy).as_str(), proxy.stalls), ("20.0 ? ? ? ? ?", Stalls::default()));
    assert_eq!(proxy.caveats, [Caveat::Proxy]);
}

#[test]
fn every_table_feeds_its_formulas() {
    use Core::*;
    for core in [Skylake, IceLake, GoldenCove, Gracemont, Zen4, Zen5] {
        for has_metrics in [false, true] {
            let groups = pmu(core, has_metrics)
                .groups()
                .into_iter()
                .map(|plan| group(500, &plan.requests.iter().map(|request| (request.signal, 100)).collect::<Vec<_>>()));
            let measured = Measured::new(&readings(core, groups.collect())).unwrap();
            let Stalls { icache, itlb, resteers, decoders, .. } = measured.stalls;
            assert!(!levels(&measured).contains('?'), "{measured:?}");
            assert!(
                matches!(core, Zen4 | Zen5) || !percent([icache, itlb, resteers, decoders]).contains('?'),
                "{measured:?}"
            );
            assert!(core == Gracemont || measured.op_cache_share.and(measured.counts.itlb_misses).is_some());
        }
    }
}

#[test]
fn rotated_groups_are_scaled_and_one_that_never_ran_is_unknown() {
    let groups = vec![
        group(500, &[(Cycles, 1500), (Instructions, 750)]),
        group(250, &[(Cycles, 750), (L1iMisses, 75)]),
        group(0, &[(Cycles, 0), (BtbMisses, 0)]),
    ];
    let measured = Measured::new(&readings(Core::Zen5, groups)).unwrap();
    let Counts { cycles, instructions, l1i_misses, btb_misses, .. } = measured.counts;
    assert_eq!((cycles, instructions, l1i_misses, btb_misses), (3000, Some(1500), Some(300), None));
    assert_eq!(measured.caveats, [Caveat::LowCoverage(0.0)]);
}

#[test]
fn time_on_the_other_kind_of_core_is_not_scaled_up() {
    let hybrid = |core, running| CoreReadings {
        hybrid: true,
        ..readings(core, vec![group(running, &[(Cycles, 3 * running), (Instructions, running)])])
    };
    let cores = vec![hybrid(Core::Gracemont, 100), hybrid(Core::GoldenCove, 900)];
    let readings = Readings { cores, unavailable: None };
    let summary: Vec<_> = readings.measured().iter().map(|m| (m.core, m.counts.cycles, m.coverage)).collect();
    assert_eq!(summary, [(Core::GoldenCove, 2700, 1.0), (Core::Gracemont, 300, 1.0)]);
    assert_eq!(readings.instructions(), Some(1000));
}

#[test]
fn skylake_with_smt_is_labelled_approximate() {
    let smt =
        CoreReadings { smt: true, ..readings(Core::Skylake, vec![group(1000, &[(Cycles, 9), (Instructions, 9)])]) };
    assert_eq!(Measured::new(&smt).unwrap().caveats, [Caveat::Smt]);
}
