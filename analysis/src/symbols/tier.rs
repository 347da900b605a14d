//! Tells a JIT's tier from the marks that runtimes put in their names.

use crate::recording::Tier;

/// V8's tags for JavaScript, each followed by a mark for the tier.
const V8_TAGS: [&str; 5] = ["JS:", "LazyCompile:", "Function:", "Script:", "Eval:"];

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
    match v8_mark(name) {
        Some('~') => Tier::Interpreter,
        Some('^') => Tier::Baseline,
        Some('+' | '*') => Tier::Optimized,
        _ => by_suffix().or_else(by_prefix).map_or(Tier::Unknown, |&(_, tier)| tier),
    }
}

/// Whether V8 marks the name as interpreted. In a perf map, such an entry is most often bytecode.
pub(super) fn is_v8_bytecode(name: &str) -> bool {
    v8_mark(name) == Some('~')
}

/// What the names of one function have in common, where its runtime gives it another for each tier.
pub(crate) fn without_tier(name: &str) -> &str {
    let after_tag = V8_TAGS.iter().find_map(|tag| name.strip_prefix(tag));
    let after_mark = after_tag.map(|rest| rest.strip_prefix(['~', '^', '+', '*']).unwrap_or(rest));
    let mut marks = SUFFIXES.iter().filter(|&&(_, tier)| tier != Tier::Stub);
    after_mark.or_else(|| marks.find_map(|(mark, _)| name.strip_suffix(mark))).unwrap_or(name)
}

fn v8_mark(name: &str) -> Option<char> {
    V8_TAGS.iter().find_map(|tag| name.strip_prefix(tag))?.chars().next()
}
