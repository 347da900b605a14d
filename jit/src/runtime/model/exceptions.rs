//! The methods and attributes of exceptions and tracebacks.

use super::object::class_to_make;
use super::receiver;
use crate::builtins::native::{Parameter, Table, natives};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, ExceptionState, Kind, List, Storage, Traceback, Tuple};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// An argument that is an exception.
#[derive(Clone, Copy)]
struct This {
    exception: Value,
    state: Gc<ExceptionState>,
}

impl Parameter for This {
    fn convert(vm: &mut Vm, exception: Value) -> PyResult<Self> {
        match vm.exception_state(exception) {
            Some(state) => Ok(Self { exception, state }),
            None => raise!(vm, TypeError, "expected an exception, not '{}'", vm.class_name(exception)),
        }
    }
}

const METHODS: Table = natives! {
    "BaseException.__str__" => message,
    "BaseException.__repr__" => repr,
    "BaseException.add_note" => add_note,
    "BaseException.with_traceback" => |vm: &mut Vm, this: This, traceback: OrNoneTraceback| set_traceback(vm, this, traceback).map(|()| this.exception),
};

type OrNoneTraceback = crate::builtins::native::OrNone<Gc<Traceback>>;
type OrNoneException = crate::builtins::native::OrNone<This>;

const GETTERS: Table = natives! {
    "BaseException.args" => arguments,
    "BaseException.__traceback__" => |_: &mut Vm, this: This| Ok(this.state.traceback),
    "BaseException.__cause__" => |_: &mut Vm, this: This| Ok(this.state.cause),
    "BaseException.__context__" => |_: &mut Vm, this: This| Ok(this.state.context),
    "BaseException.__suppress_context__" => |_: &mut Vm, this: This| Ok(this.state.suppress_context),
};

const SETTERS: Table = natives! {
    "BaseException.args" => |vm: &mut Vm, this: This, items: Value| vm.collect(items).map(|items| set_arguments(vm, this, items.items())),
    "BaseException.__traceback__" => set_traceback,
    "BaseException.__cause__" => |vm: &mut Vm, this: This, cause: OrNoneException| {
        vm.set_cause(this.exception, cause.0.map_or(Value::NONE, |cause| cause.exception));
        Ok(())
    },
    "BaseException.__context__" => |vm: &mut Vm, this: This, context: OrNoneException| {
        this.state.edit(&mut vm.heap).context = context.0.map_or(Value::NONE, |context| context.exception);
        Ok(())
    },
    "BaseException.__suppress_context__" => |_: &mut Vm, this: This, suppress: bool| {
        this.state.edit_plain().suppress_context = suppress;
        Ok(())
    },
};

pub(super) fn install(vm: &mut Vm) {
    let (base, builtins) = (vm.classes.exception(Exception::BaseException), vm.builtins_module);
    vm.define_static_methods(base, &[("BaseException.__new__", new)]);
    vm.define_methods(base, &[("BaseException.__init__", init)]);
    vm.define_methods(base, METHODS);
    vm.define_getters(base, GETTERS);
    vm.define_setters(base, SETTERS);
    vm.define_getters(
        vm.class_of_kind(Kind::Traceback),
        natives! {
            "traceback.tb_lineno" => |_: &mut Vm, entry: Gc<Traceback>| Ok(entry.line as usize),
            "traceback.tb_next" => |_: &mut Vm, entry: Gc<Traceback>| Ok(entry.next),
        },
    );
    for class in vm.classes.exceptions.clone() {
        vm.set_global(builtins, class.name, class.into());
    }
    for alias in ["IOError", "EnvironmentError"] {
        vm.define(builtins, alias, vm.classes.exception(Exception::OSError).into());
    }
}

fn new(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (mut class, args) = class_to_make(vm, args)?;
    if class.storage != Storage::Exception {
        return raise!(vm, TypeError, "{} is not a subtype of BaseException", class.qualified_name);
    }
    if let (true, [number, _, ..]) = (class == vm.classes.exception(Exception::OSError), args.positional) {
        class = vm.classes.exception(Exception::for_errno(number.as_small_int().unwrap_or(0) as i32));
    }
    Ok(vm.new_exception(class, args.positional))
}

impl Exception {
    /// The subclass of `OSError` for an error number.
    pub fn for_errno(number: i32) -> Self {
        match number {
            libc::ENOENT => Self::FileNotFoundError,
            libc::EEXIST => Self::FileExistsError,
            libc::EISDIR => Self::IsADirectoryError,
            libc::ENOTDIR => Self::NotADirectoryError,
            libc::EACCES | libc::EPERM => Self::PermissionError,
            libc::EPIPE => Self::BrokenPipeError,
            libc::ETIMEDOUT => Self::TimeoutError,
            _ => Self::OSError,
        }
    }
}

fn init(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (exception, args) = receiver(vm, args)?;
    let this = This::convert(vm, exception)?;
    if vm.exception_arguments(exception) != args.positional {
        set_arguments(vm, this, args.positional);
    }
    for (&name, &value) in args.keyword_names.iter().zip(args.keyword_values) {
        let takes_keywords = [Exception::ImportError, Exception::AttributeError, Exception::NameError]
            .iter()
            .any(|&class| is(vm, exception, class));
        if !takes_keywords || vm.exception_detail(exception, name).is_none() {
            return raise!(vm, TypeError, "{}() takes no keyword arguments", vm.class_name(exception));
        }
        vm.set_attribute(exception, name, value)?;
    }
    Ok(Value::NONE)
}

fn is(vm: &Vm, exception: Value, class: Exception) -> bool {
    vm.is_instance(exception, vm.classes.exception(class))
}

fn set_arguments(vm: &mut Vm, this: This, arguments: &[Value]) {
    let arguments = Tuple::new(&mut vm.heap, arguments);
    this.state.edit(&mut vm.heap).arguments = arguments.into();
}

/// An `OSError` keeps its file's name with its arguments, but does not show it there.
fn arguments(vm: &mut Vm, this: This) -> PyResult {
    Ok(match vm.exception_arguments(this.exception) {
        &[number, text, _] if is(vm, this.exception, Exception::OSError) => {
            Tuple::new(&mut vm.heap, &[number, text]).into()
        }
        _ => this.state.arguments,
    })
}

fn set_traceback(vm: &mut Vm, this: This, traceback: OrNoneTraceback) -> PyResult<()> {
    this.state.edit(&mut vm.heap).traceback = traceback.0.map_or(Value::NONE, Gc::value);
    Ok(())
}

fn add_note(vm: &mut Vm, this: This, note: Gc<crate::object::Str>) -> PyResult<()> {
    let name = vm.names.intern("__notes__");
    let notes =
        vm.find_attribute(this.exception, name)?.and_then(Value::cast).unwrap_or_else(|| List::new(&mut vm.heap, &[]));
    notes.push(vm, note.into());
    vm.set_attribute(this.exception, name, notes.into())
}

fn message(vm: &mut Vm, this: This) -> PyResult {
    vm.check_stack()?;
    let is = |class| is(vm, this.exception, class);
    let text = match *vm.exception_arguments(this.exception) {
        [] => String::new(),
        [key] if is(Exception::KeyError) => return Ok(vm.repr(key)?.into()),
        [only] => return Ok(vm.str(only)?.into()),
        [number, text, ref file @ ..] if is(Exception::OSError) && file.len() < 2 => {
            let file = file.first().map(|&file| vm.repr(file)).transpose()?.map(|file| format!(": {}", file.text()));
            format!("[Errno {}] {}{}", vm.str(number)?.text(), vm.str(text)?.text(), file.unwrap_or_default())
        }
        [_, _] if is(Exception::SyntaxError) => return vm.call_library("describe_syntax_error", &[this.exception]),
        [_, _, _, _, _] if is(Exception::UnicodeError) => {
            return vm.call_library("describe_unicode_error", &[this.exception]);
        }
        _ => return Ok(vm.str(this.state.arguments)?.into()),
    };
    Ok(vm.string(&text))
}

fn repr(vm: &mut Vm, this: This) -> PyResult<String> {
    vm.check_stack()?;
    let (class, arguments) = (vm.class_name(this.exception), arguments(vm, this)?);
    Ok(match *vm.exception_arguments(this.exception) {
        [only] => format!("{class}({})", vm.repr(only)?.text()),
        _ => format!("{class}{}", vm.repr(arguments)?.text()),
    })
}

impl Vm {
    /// The attributes that some builtin exceptions take from their arguments, unless a program has set them.
    pub(in crate::runtime) fn exception_detail(&mut self, exception: Value, name: Name) -> Option<Value> {
        let (arguments, is) = (self.exception_arguments(exception), |class| is(self, exception, class));
        let (from, index) = match &**self.names.text(name) {
            "value" if is(Exception::StopIteration) => (arguments, 0),
            "code" if is(Exception::SystemExit) && arguments.len() > 1 => {
                return Some(self.exception_state(exception)?.arguments);
            }
            "code" if is(Exception::SystemExit) => (arguments, 0),
            "msg" if is(Exception::ImportError) || is(Exception::SyntaxError) => (arguments, 0),
            "name" if is(Exception::ImportError) || is(Exception::AttributeError) || is(Exception::NameError) => {
                let quoted = arguments.first().and_then(|message| message.as_str()?.rsplit('\'').nth(1));
                return Some(quoted.map_or(Value::NONE, |name| self.string(name)));
            }
            "path" if is(Exception::ImportError) => (&[][..], 0),
            text => {
                let (fields, from): (&[&str], _) = if is(Exception::OSError) {
                    (&["errno", "strerror", "filename"], if arguments.len() > 1 { arguments } else { &[] })
                } else if is(Exception::SyntaxError) {
                    let place = arguments.get(1).and_then(|place| place.cast::<Tuple>());
                    (&["filename", "lineno", "offset", "text"], place.map_or(&[][..], Gc::tail))
                } else if is(Exception::UnicodeError) && arguments.len() == 5 {
                    (&["encoding", "object", "start", "end", "reason"], arguments)
                } else {
                    return None;
                };
                (from, fields.iter().position(|&field| field == text)?)
            }
        };
        Some(from.get(index).copied().unwrap_or(Value::NONE))
    }
}
