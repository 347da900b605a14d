//! Counting what the compiler has made, for `--stats`.

use std::io;

use super::Compiler;
use super::chunk::STUB_BYTES;
use super::entry::Entry;
use super::unit::Unit;
use crate::clock;
use crate::stats::Stats;
use crate::vm::Vm;

impl Vm {
    /// Ends compilation: reports a failure to write the files for perf, or gives the statistics.
    pub fn finish_compiling(&mut self) -> io::Result<Stats> {
        let total_seconds = clock::seconds(libc::CLOCK_THREAD_CPUTIME_ID);
        let compiler = &mut self.compiler;
        compiler.symbols.finish()?;
        compiler.read_counters();
        let options = &compiler.options;
        let mut stats = Stats {
            layout: if options.interpret { "interpreter".to_owned() } else { options.layout.to_string() },
            functions: compiler.units.iter().filter(|unit| unit.alive).count() as u64,
            versions: compiler.units.iter().map(|unit| unit.versions.len() as u64).sum(),
            type_tests_executed: options.count_type_tests.then_some(compiler.type_tests_executed),
            metadata_bytes: compiler.metadata_bytes() as u64,
            collections: self.heap.collections(),
            total_seconds,
            steady_seconds: compiler.steady_from_seconds.map(|from| total_seconds - from),
            ..std::mem::take(&mut compiler.stats)
        };
        stats.versions += compiler.entries.iter().filter(|entry| entry.block.is_some()).count() as u64;
        compiler.count_code(&mut stats);
        Ok(stats)
    }
}

impl Compiler {
    fn count_code(&self, stats: &mut Stats) {
        for range in &stats.code_map {
            *if range.hot { &mut stats.hot_bytes } else { &mut stats.cold_bytes } += range.bytes;
        }
        for id in self.blocks.ids().filter(|&id| self.is_alive(id)) {
            let block = &self.blocks[id];
            let stubs = self.stubs_of(id).count() as u64;
            stats.stubs += stubs;
            stats.blocks += 1 + stubs;
            if id.0 >= self.blocks.first_counted {
                let bytes = u64::from(block.size() + block.branch().bytes);
                *if block.count() > 0 { &mut stats.hot_bytes } else { &mut stats.cold_bytes } += bytes;
                stats.cold_bytes += stubs * u64::from(STUB_BYTES);
            }
        }
    }

    fn metadata_bytes(&self) -> usize {
        let entries: usize = self.entries.iter().map(|entry| size_of::<Entry>() + size_of_val(&*entry.types)).sum();
        let dependents = self.dependents.bytes();
        let flows: usize = self.seen.iter().map(|code| code.flow_bytes()).sum();
        let counters = (self.blocks.next_id().0 - self.blocks.first_counted) as usize * 4;
        self.blocks.bytes()
            + self.units.iter().map(Unit::bytes).sum::<usize>()
            + entries
            + dependents
            + flows
            + counters
    }
}
