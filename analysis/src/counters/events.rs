//! The raw events of each core, as tables.
//!
//! Intel's encodings are from its perfmon repository, AMD's from Linux 6.12's `tools/perf/pmu-events/arch/x86`, and the
//! bit positions from `arch/x86/events`. Each event has perf's name for it, by which a test asks perf for its encoding.
//! Events that one formula needs stand together, so that they tend to share a group.

use serde::{Deserialize, Serialize};

use super::Core;
use Signal::*;

/// What an event tells the formulas, whatever a core calls it. Recordings store the position, so add only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signal {
    Cycles,
    Instructions,
    /// All pipeline slots.
    Slots,
    FrontendSlots,
    BackendSlots,
    RetiringSlots,
    BadSpeculationSlots,
    FetchLatencySlots,
    /// Slots that went to the sibling thread.
    SiblingSlots,
    /// Slots of operations dropped for reasons other than the frontend.
    DroppedSlots,
    /// Operations issued, whether or not they retire.
    IssuedOps,
    /// Cycles in which the frontend delivered nothing.
    EmptyCycles,
    RecoveryCycles,
    /// Pipeline clears of any cause.
    Clears,
    IcacheStallCycles,
    /// The number of separate instruction cache stalls.
    IcacheStalls,
    IcacheStallSlots,
    ItlbStallCycles,
    ItlbStallSlots,
    /// Cycles refetching after a clear.
    ResteerCycles,
    ResteerSlots,
    /// Cycles refetching after a branch that the BTB did not know.
    UnknownBranchCycles,
    UnknownBranchSlots,
    /// Cycles lost switching from the op cache to the decoders.
    OpCacheSwitchCycles,
    /// Cycles in which the decoders delivered anything.
    DecoderCycles,
    /// Cycles in which they delivered a full width.
    DecoderFullCycles,
    DecoderStallSlots,
    OpCacheOps,
    DecoderOps,
    OpCacheMisses,
    L1iMisses,
    L2CodeMisses,
    /// First-level iTLB misses that hit the second level.
    ItlbRefills,
    /// Misses of the first-level iTLB, whatever happens next.
    ItlbMisses,
    PageWalks,
    /// Branches first seen by the decoder.
    BtbMisses,
    Mispredicts,
}

/// The fields of `perf_event_attr` that select an event on a PMU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub config: u64,
    /// Intel's frontend MSR, 0x3F7. A core has one, so a group may hold only one event that sets it.
    pub config1: u64,
}

/// One row of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareEvent {
    pub signal: Signal,
    /// perf's name, with terms where the event is a variant of a named one.
    pub name: &'static str,
    pub encoding: Encoding,
}

/// AMD's event numbers have twelve bits, of which the top four go in bits 32 to 35.
pub(super) const fn event(signal: Signal, name: &'static str, code: u64, umask: u64) -> HardwareEvent {
    let config = (code & 0xff) | (umask << 8) | ((code >> 8) << 32);
    HardwareEvent { signal, name, encoding: Encoding { config, config1: 0 } }
}

impl HardwareEvent {
    /// Counts cycles with at least `count` occurrences.
    const fn cmask(mut self, count: u64) -> Self {
        self.encoding.config |= count << 24;
        self
    }

    /// Counts the starts of runs of cycles with an occurrence.
    const fn edges(mut self) -> Self {
        self.encoding.config |= 1 << 18;
        self.cmask(1)
    }

    const fn frontend(mut self, selector: u64) -> Self {
        self.encoding.config1 = selector;
        self
    }
}

/// All that one core can count.
pub(super) struct Table {
    /// The fixed slots counter and the kernel's pseudo-events, which must be one group with slots in the lead.
    pub(super) metrics: &'static [HardwareEvent],
    /// Ordinary events for the same signals, for guests that lack the pseudo-events.
    pub(super) without_metrics: &'static [HardwareEvent],
    pub(super) counted: &'static [&'static [HardwareEvent]],
    /// Events whose samples attribute misses to code.
    pub(super) sampled: &'static [HardwareEvent],
    /// Events per group besides cycles. It leaves a counter each to the NMI watchdog and the sampler.
    pub(super) group_size: usize,
}

impl Core {
    pub(super) fn table(self) -> Table {
        let plain = Table { metrics: &[], without_metrics: &[], counted: &[], sampled: &[], group_size: 3 };
        match self {
            Self::Other => plain,
            Self::Skylake => {
                Table { counted: &[SKYLAKE, BEFORE_GOLDEN_COVE, INTEL], sampled: INTEL_SAMPLED, group_size: 2, ..plain }
            }
            Self::IceLake => Table {
                metrics: &METRICS[..5],
                without_metrics: WITHOUT_METRICS,
                counted: &[ICE_LAKE, BEFORE_GOLDEN_COVE, INTEL],
                sampled: INTEL_SAMPLED,
                ..plain
            },
            Self::GoldenCove => Table {
                metrics: METRICS,
                without_metrics: WITHOUT_METRICS,
                counted: &[GOLDEN_COVE, INTEL],
                sampled: INTEL_SAMPLED,
                ..plain
            },
            Self::Gracemont => Table { counted: &[GRACEMONT], sampled: GRACEMONT_SAMPLED, ..plain },
            Self::Zen2 => Table { counted: &[ZEN_2, BEFORE_ZEN_4, ZEN], sampled: ZEN_SAMPLED, ..plain },
            Self::Zen3 => Table { counted: &[BEFORE_ZEN_4, FROM_ZEN_3, ZEN], sampled: ZEN_SAMPLED, ..plain },
            Self::Zen4 => Table { counted: &[ZEN_4, FROM_ZEN_4, FROM_ZEN_3, ZEN], sampled: ZEN_SAMPLED, ..plain },
            Self::Zen5 => Table { counted: &[ZEN_5, FROM_ZEN_4, FROM_ZEN_3, ZEN], sampled: ZEN_SAMPLED, ..plain },
        }
    }

    /// The events in this core's tables that perf knows by name. The kernel's pseudo-events are not among them.
    pub fn named_events(self) -> Vec<HardwareEvent> {
        let table = self.table();
        [table.without_metrics, &table.counted.concat(), table.sampled].concat()
    }
}

const METRICS: &[HardwareEvent] = &[
    event(Slots, "slots", 0x00, 0x04),
    event(RetiringSlots, "topdown-retiring", 0x00, 0x80),
    event(BadSpeculationSlots, "topdown-bad-spec", 0x00, 0x81),
    event(FrontendSlots, "topdown-fe-bound", 0x00, 0x82),
    event(BackendSlots, "topdown-be-bound", 0x00, 0x83),
    event(FetchLatencySlots, "topdown-fetch-lat", 0x00, 0x86),
];

const WITHOUT_METRICS: &[HardwareEvent] = &[
    event(Slots, "topdown.slots_p", 0xa4, 0x01),
    event(FrontendSlots, "idq_uops_not_delivered.core", 0x9c, 0x01),
    event(BackendSlots, "topdown.backend_bound_slots", 0xa4, 0x02),
    event(RetiringSlots, "uops_retired.slots", 0xc2, 0x02),
];

const SKYLAKE: &[HardwareEvent] = &[
    event(FrontendSlots, "idq_uops_not_delivered.core", 0x9c, 0x01),
    event(EmptyCycles, "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x9c, 0x01).cmask(4),
    event(IssuedOps, "uops_issued.any", 0x0e, 0x01),
    event(RetiringSlots, "uops_retired.retire_slots", 0xc2, 0x02),
    event(DecoderCycles, "idq.all_mite_cycles_any_uops", 0x79, 0x24).cmask(1),
    event(DecoderFullCycles, "idq.all_mite_cycles_4_uops", 0x79, 0x24).cmask(4),
    event(RecoveryCycles, "int_misc.recovery_cycles", 0x0d, 0x01),
    event(IcacheStalls, "icache_16b.ifdata_stall,cmask=1,edge=1", 0x80, 0x04).edges(),
];

const ICE_LAKE: &[HardwareEvent] = &[
    event(EmptyCycles, "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x9c, 0x01).cmask(5),
    event(DroppedSlots, "int_misc.uop_dropping", 0x0d, 0x10),
    event(Clears, "int_misc.recovery_cycles,cmask=1,edge=1", 0x0d, 0x01).edges(),
    event(DecoderCycles, "idq.mite_cycles_any", 0x79, 0x04).cmask(1),
    event(DecoderFullCycles, "idq.mite_cycles_ok", 0x79, 0x04).cmask(5),
];

const BEFORE_GOLDEN_COVE: &[HardwareEvent] = &[
    event(IcacheStallCycles, "icache_16b.ifdata_stall", 0x80, 0x04),
    event(ItlbStallCycles, "icache_64b.iftag_stall", 0x83, 0x04),
    event(ResteerCycles, "int_misc.clear_resteer_cycles", 0x0d, 0x80),
    event(BtbMisses, "baclears.any", 0xe6, 0x01),
    event(OpCacheSwitchCycles, "dsb2mite_switches.penalty_cycles", 0xab, 0x02),
    event(L1iMisses, "icache_64b.iftag_miss", 0x83, 0x02),
    event(ItlbRefills, "itlb_misses.stlb_hit", 0x85, 0x20),
    event(PageWalks, "itlb_misses.walk_completed", 0x85, 0x0e),
];

const GOLDEN_COVE: &[HardwareEvent] = &[
    event(EmptyCycles, "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x9c, 0x01).cmask(6),
    event(DroppedSlots, "int_misc.uop_dropping", 0xad, 0x10),
    event(IcacheStallCycles, "icache_data.stalls", 0x80, 0x04),
    event(DecoderCycles, "idq.mite_cycles_any", 0x79, 0x04).cmask(1),
    event(DecoderFullCycles, "idq.mite_cycles_ok", 0x79, 0x04).cmask(6),
    event(ItlbStallCycles, "icache_tag.stalls", 0x83, 0x04),
    event(ResteerCycles, "int_misc.clear_resteer_cycles", 0xad, 0x80),
    event(UnknownBranchCycles, "int_misc.unknown_branch_cycles", 0xad, 0x40).frontend(0x7),
    event(BtbMisses, "baclears.any", 0x60, 0x01),
    event(OpCacheSwitchCycles, "dsb2mite_switches.penalty_cycles", 0x61, 0x02),
    event(L1iMisses, "l2_rqsts.all_code_rd", 0x24, 0xe4),
    event(ItlbRefills, "itlb_misses.stlb_hit", 0x11, 0x20),
    event(PageWalks, "itlb_misses.walk_completed", 0x11, 0x0e),
];

const INTEL: &[HardwareEvent] = &[
    event(OpCacheOps, "idq.dsb_uops", 0x79, 0x08),
    event(DecoderOps, "idq.mite_uops", 0x79, 0x04),
    event(L2CodeMisses, "l2_rqsts.code_rd_miss", 0x24, 0x24),
    event(Mispredicts, "br_misp_retired.all_branches", 0xc5, 0x00),
];

const INTEL_SAMPLED: &[HardwareEvent] = &[
    event(L1iMisses, "frontend_retired.l1i_miss", 0xc6, 0x01).frontend(0x12),
    event(ItlbMisses, "frontend_retired.itlb_miss", 0xc6, 0x01).frontend(0x14),
    event(OpCacheMisses, "frontend_retired.dsb_miss", 0xc6, 0x01).frontend(0x11),
];

const GRACEMONT: &[HardwareEvent] = &[
    event(FrontendSlots, "topdown_fe_bound.all", 0x71, 0x00),
    event(BackendSlots, "topdown_be_bound.all", 0x74, 0x00),
    event(RetiringSlots, "topdown_retiring.all", 0xc2, 0x00),
    event(FetchLatencySlots, "topdown_fe_bound.frontend_latency", 0x71, 0x72),
    event(IcacheStallSlots, "topdown_fe_bound.icache", 0x71, 0x20),
    event(ItlbStallSlots, "topdown_fe_bound.itlb", 0x71, 0x10),
    event(UnknownBranchSlots, "topdown_fe_bound.branch_detect", 0x71, 0x02),
    event(ResteerSlots, "topdown_fe_bound.branch_resteer", 0x71, 0x40),
    event(DecoderStallSlots, "topdown_fe_bound.decode", 0x71, 0x08),
    event(L1iMisses, "icache.misses", 0x80, 0x02),
    event(PageWalks, "itlb_misses.walk_completed", 0x85, 0x0e),
    event(BtbMisses, "baclears.any", 0xe6, 0x01),
    event(Mispredicts, "br_misp_retired.all_branches", 0xc5, 0x00),
];

const GRACEMONT_SAMPLED: &[HardwareEvent] =
    &[event(L1iMisses, "icache.misses", 0x80, 0x02), event(BtbMisses, "baclears.any", 0xe6, 0x01)];

const ZEN_2: &[HardwareEvent] = &[
    event(OpCacheOps, "de_dis_uops_from_decoder.opcache_dispatched", 0xaa, 0x02),
    event(DecoderOps, "de_dis_uops_from_decoder.decoder_dispatched", 0xaa, 0x01),
    event(ItlbRefills, "bp_l1_tlb_miss_l2_hit", 0x84, 0x00),
];

const BEFORE_ZEN_4: &[HardwareEvent] = &[
    event(EmptyCycles, "de_dis_uop_queue_empty_di0", 0xa9, 0x00),
    event(PageWalks, "bp_l1_tlb_miss_l2_tlb_miss", 0x85, 0xff),
];

const FROM_ZEN_3: &[HardwareEvent] = &[
    event(OpCacheMisses, "op_cache_hit_miss.op_cache_miss", 0x28f, 0x04),
    event(ItlbRefills, "bp_l1_tlb_miss_l2_tlb_hit", 0x84, 0x00),
];

const ZEN_4: &[HardwareEvent] = &[
    event(EmptyCycles, "de_no_dispatch_per_slot.no_ops_from_frontend,cmask=6", 0x1a0, 0x01).cmask(6),
    event(DecoderOps, "de_src_op_disp.decoder", 0xaa, 0x01),
];

const ZEN_5: &[HardwareEvent] = &[
    event(EmptyCycles, "de_no_dispatch_per_slot.no_ops_from_frontend,cmask=8", 0x1a0, 0x01).cmask(8),
    event(DecoderOps, "de_src_op_disp.x86_decoder", 0xaa, 0x01),
];

const FROM_ZEN_4: &[HardwareEvent] = &[
    event(FrontendSlots, "de_no_dispatch_per_slot.no_ops_from_frontend", 0x1a0, 0x01),
    event(IssuedOps, "de_src_op_disp.all", 0xaa, 0x07),
    event(RetiringSlots, "ex_ret_ops", 0xc1, 0x00),
    event(OpCacheOps, "de_src_op_disp.op_cache", 0xaa, 0x02),
    event(BackendSlots, "de_no_dispatch_per_slot.backend_stalls", 0x1a0, 0x1e),
    event(SiblingSlots, "de_no_dispatch_per_slot.smt_contention", 0x1a0, 0x60),
    event(PageWalks, "bp_l1_tlb_miss_l2_tlb_miss.all", 0x85, 0x0f),
];

const ZEN: &[HardwareEvent] = &[
    event(L1iMisses, "l2_request_g1.cacheable_ic_read", 0x60, 0x10),
    event(BtbMisses, "bp_de_redirect", 0x91, 0x00),
    event(L2CodeMisses, "l2_cache_req_stat.ic_fill_miss", 0x64, 0x01),
    event(Mispredicts, "ex_ret_brn_misp", 0xc3, 0x00),
];

const ZEN_SAMPLED: &[HardwareEvent] = ZEN.split_at(2).0;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amds_high_event_bits_go_above_bit_32() {
        assert_eq!(event(OpCacheMisses, "", 0x28f, 0x04).encoding.config, 0x2_0000_048f);
        assert_eq!(event(EmptyCycles, "", 0x1a0, 0x01).cmask(6).encoding.config, 0x1_0600_01a0);
    }
}
