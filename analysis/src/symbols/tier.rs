//! Tells a JIT's tier from the marks that runtimes put in their names.

use crate::recording::Tier;

/// V8's tags for JavaScript, each followed by a mark for the tier.
const V8_TAGS: [&str; 5] = ["JS:", "LazyCompile:", "Function:", "Script:", "Eval:"];

/// An `o` is for on-stack replacement. Any mark can be followed by `'`, for code that is specialised to one closure.
const V8_MARKS: [(&str, Tier); 6] = [
    ("~", Tier::Interpreter),
    ("^", Tier::Baseline),
    ("+", Tier::Optimized),
    ("*", Tier::Optimized),
    ("o+", Tier::Optimized),
    ("o*", Tier::Optimized),
];

const PREFIXES: &[(&str, Tier)] = &[
    // V8
    ("BytecodeHandler:", Tier::Interpreter),
    ("InterpretedFunction:", Tier::Interpreter),
    ("Builtin:", Tier::Stub),
    ("Stub:", Tier::Stub),
    ("Handler:", Tier::Stub),
    ("RegExp:", Tier::Regex),
    // CPython
    ("py::", Tier::Interpreter),
    // PHP
    ("JIT$$", Tier::Stub),
    ("JIT$", Tier::Optimized),
    ("TRACE-", Tier::Optimized),
    // Erlang, in its map and in its dump
    ("$global::", Tier::Stub),
    ("global::", Tier::Stub),
    // .NET
    ("stub<", Tier::Stub),
    ("GenerateResolveStub", Tier::Stub),
    // Our HotSpot agent
    ("stub: ", Tier::Stub),
];

const SUFFIXES: &[(&str, Tier)] = &[
    // V8's WebAssembly
    ("-liftoff", Tier::Baseline),
    ("-turbofan", Tier::Optimized),
    // .NET
    ("[QuickJitted]", Tier::Baseline),
    ("[MinOptJitted]", Tier::Baseline),
    ("[InstrumentedTier]", Tier::Baseline),
    ("[PreJIT]", Tier::Baseline),
    ("[Optimized]", Tier::Optimized),
    ("[OptimizedTier1]", Tier::Optimized),
    ("[OptimizedTier1OSR]", Tier::Optimized),
    ("[InstrumentedTierOptimized]", Tier::Optimized),
    // HotSpot's own map
    (" adapters", Tier::Stub),
    ("table chunks", Tier::Stub),
];

/// The marks by which our HotSpot agent passes on a method's tier.
const AGENT_MARKS: [(&str, Tier); 3] =
    [(" [C1]", Tier::Baseline), (" [C2]", Tier::Optimized), (" [native wrapper]", Tier::Stub)];

/// The tier of the code called `name`. A mark of our own is taken off, so that a method's versions share a name.
pub(super) fn take(name: &mut String) -> Tier {
    let Some(&(mark, tier)) = AGENT_MARKS.iter().find(|(mark, _)| name.ends_with(mark)) else { return of(name) };
    name.truncate(name.len() - mark.len());
    tier
}

fn of(name: &str) -> Tier {
    if name == "Interpreter" {
        return Tier::Interpreter;
    }
    let by_prefix = || PREFIXES.iter().find(|(prefix, _)| name.starts_with(prefix));
    let by_suffix = || SUFFIXES.iter().find(|(suffix, _)| name.ends_with(suffix));
    let by_affix = || by_suffix().or_else(by_prefix).map(|&(_, tier)| tier);
    v8_parts(name).and_then(|(tier, _)| tier).or_else(by_affix).unwrap_or(Tier::Unknown)
}

/// Whether V8 marks the name as interpreted. In a perf map, such an entry is most often bytecode.
pub(super) fn is_v8_bytecode(name: &str) -> bool {
    matches!(v8_parts(name), Some((Some(Tier::Interpreter), _)))
}

/// What the names of one function have in common, where its runtime gives it another for each tier.
pub(crate) fn without_tier(name: &str) -> &str {
    let after_mark = v8_parts(name).map(|(_, rest)| rest);
    let mut marks = SUFFIXES.iter().filter(|&&(_, tier)| tier != Tier::Stub);
    after_mark.or_else(|| marks.find_map(|(mark, _)| name.strip_suffix(mark))).unwrap_or(name)
}

/// The tier in a name of JavaScript code, if it has one, and what follows.
fn v8_parts(name: &str) -> Option<(Option<Tier>, &str)> {
    let rest = V8_TAGS.iter().find_map(|tag| name.strip_prefix(tag))?;
    let marked = V8_MARKS.iter().find_map(|&(mark, tier)| Some((tier, rest.strip_prefix(mark)?)));
    Some(marked.map_or((None, rest), |(tier, rest)| (Some(tier), rest.strip_prefix('\'').unwrap_or(rest))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mark_of_v8_gives_a_tier_and_leaves_the_name() {
        for mark in ["+", "*", "+'", "*'", "o+", "o*", "o*'"] {
            let name = format!("JS:{mark}open a.js:1:1");
            assert_eq!((of(&name), without_tier(&name)), (Tier::Optimized, "open a.js:1:1"));
        }
        assert_eq!((of("JS:^o a.js"), without_tier("JS:^o a.js")), (Tier::Baseline, "o a.js"));
        assert_eq!((of("JS:open a.js"), without_tier("JS:open a.js")), (Tier::Unknown, "open a.js"));
    }
}
