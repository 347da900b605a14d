//! Groups threads that as a rule share their work.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Recording, Table, ThreadId};

/// Fewer names than this that differ in a number are more likely to be of threads with different jobs.
const FEWEST_NUMBERED: usize = 4;

/// Threads of one name. Main threads stay apart, since others inherit their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pool<'a> {
    pub name: &'a str,
    /// Whether the threads' names go on with a number, as in `worker-7`.
    pub numbered: bool,
    pub is_main: bool,
}

impl Pool<'_> {
    /// The pool of a thread of which only the ids are known.
    pub fn unnamed(pid: u32, tid: u32) -> Self {
        Self { name: "", numbered: false, is_main: pid == tid }
    }
}

/// What comes before the first number that ends `name` or starts a word of it.
fn stem(name: &str) -> Option<&str> {
    let word =
        name.match_indices(char::is_numeric).find(|&(at, _)| name[..at].ends_with(['-', '#', ' ', '_', '/', ':']));
    let end = word.map_or(name.trim_end_matches(char::is_numeric).len(), |(at, _)| at);
    (1..name.len()).contains(&end).then(|| &name[..end])
}

impl Recording {
    pub(crate) fn pools(&self) -> Table<ThreadId, Pool<'_>> {
        let mut names: FxHashMap<&str, FxHashSet<&str>> = FxHashMap::default();
        for (stem, name) in self.threads.iter().filter_map(|thread| Some((stem(&thread.name)?, &*thread.name))) {
            names.entry(stem).or_default().insert(name);
        }
        let pools = self.threads.iter().map(|thread| {
            let stem = stem(&thread.name).filter(|stem| names[stem].len() >= FEWEST_NUMBERED);
            let is_main = thread.tid == self.processes[thread.process].pid;
            Pool { name: stem.unwrap_or(&thread.name), numbered: stem.is_some(), is_main }
        });
        pools.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Process, Thread};
    use super::*;

    #[test]
    fn many_numbered_threads_are_one_pool() {
        let mut recording = Recording::default();
        let process = recording.processes.push(Process { pid: 0, name: String::new() });
        let numbered = [8, 9, 10, 357].map(|number| format!("{:.15}", format!("Thread-{number} (handler)")));
        let others = ["C1 CompilerThre", "C2 CompilerThre", "GC Thread#0", "GC Thread#1", "7", ""];
        for (name, tid) in numbered.into_iter().chain(others.map(String::from)).zip(1..) {
            recording.threads.push(Thread { process, tid, name });
        }
        let names = Vec::from_iter(recording.pools().iter().map(|pool| pool.name));
        assert_eq!(names, [&["Thread-"; 4][..], &others].concat());
    }
}
