//! Matching a call's arguments to a Python function's parameters.

use super::raise;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Dict, Function, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Vm {
    /// Fills `parameters`, which start undefined. `first` comes before the positional arguments.
    pub(super) fn bind_arguments(
        &mut self,
        function: Gc<Function>,
        first: &[Value],
        args: Args<'_>,
        parameters: &mut [Value],
    ) -> PyResult<()> {
        let signature = &function.code.get().signature;
        let (positional, given) = (usize::from(signature.positional), first.len() + args.positional.len());
        let (named, variadic) = parameters.split_at_mut(signature.names.len());
        named[..positional]
            .iter_mut()
            .zip(first.iter().chain(args.positional))
            .for_each(|(place, &value)| *place = value);
        if signature.variadic {
            let rest = &args.positional[positional.saturating_sub(first.len()).min(args.positional.len())..];
            variadic[0] = Tuple::joined(&mut self.heap, &[&first[positional.min(first.len())..], rest]).into();
        }
        let others = signature.variadic_keywords.then(|| Dict::new(&mut self.heap));
        if let (Some(others), Some(place)) = (others, variadic.last_mut()) {
            *place = others.into();
        }

        let by_keyword = usize::from(signature.positional_only);
        for (&name, &value) in args.keyword_names.iter().zip(args.keyword_values) {
            match (signature.names[by_keyword..].iter().position(|&other| other == name), others) {
                (Some(index), _) if named[by_keyword + index].is_undefined() => named[by_keyword + index] = value,
                (None, Some(others)) => _ = self.change_entry(others, name, Some(value))?,
                _ => return self.reject_keyword(function, name),
            }
        }
        if given > positional && !signature.variadic {
            return self.reject_extra(function, given);
        }
        for (place, default) in named.iter_mut().zip(&signature.defaults).skip(given.min(positional)) {
            if let (Value::UNDEFINED, &Some(index)) = (*place, default) {
                *place = function.tail()[usize::from(index)];
            }
        }
        if named.contains(&Value::UNDEFINED) { self.reject_missing(function, named) } else { Ok(()) }
    }

    #[cold]
    fn reject_keyword(&mut self, function: Gc<Function>, name: Name) -> PyResult<()> {
        let (code, keyword) = (function.code, self.name_text(name));
        let problem = match code.signature.names.iter().position(|&other| other == name) {
            None => "an unexpected keyword argument",
            Some(index) if index < code.signature.positional_only.into() => {
                "some positional-only arguments passed as keyword arguments:"
            }
            Some(_) => "multiple values for argument",
        };
        raise!(self, TypeError, "{}() got {problem} '{keyword}'", code.qualified_name)
    }

    #[cold]
    fn reject_extra(&mut self, function: Gc<Function>, given: usize) -> PyResult<()> {
        let (code, verb) = (function.code, if given == 1 { "was" } else { "were" });
        let most = usize::from(code.signature.positional);
        let takes = match code.signature.defaults[..most].iter().filter(|default| default.is_none()).count() {
            least if least < most => format!("from {least} to {most} positional arguments"),
            _ => format!("{most} positional argument{}", plural(most)),
        };
        raise!(self, TypeError, "{}() takes {takes} but {given} {verb} given", code.qualified_name)
    }

    #[cold]
    fn reject_missing(&mut self, function: Gc<Function>, named: &[Value]) -> PyResult<()> {
        let (code, positional) = (function.code, usize::from(function.code.signature.positional));
        let (role, range) = if named[..positional].contains(&Value::UNDEFINED) {
            ("positional", 0..positional)
        } else {
            ("keyword-only", positional..named.len())
        };
        let missing = range.filter(|&index| named[index].is_undefined());
        let names: Vec<String> =
            missing.map(|index| format!("'{}'", self.name_text(code.signature.names[index]))).collect();
        let list = match &names[..] {
            [several @ .., _, _, last] => format!("{}, and {last}", names[..several.len() + 2].join(", ")),
            _ => names.join(" and "),
        };
        let (count, name) = (names.len(), &code.qualified_name);
        raise!(self, TypeError, "{name}() missing {count} required {role} argument{}: {list}", plural(count))
    }
}
