//! The register bytecode that the interpreter runs and the compiler translates.
//!
//! Every instruction has the same form: an operation, inputs, and at most one output slot, written only on success.
//! Only the operations in the first group of [`Op`] transfer control or touch the frame. Each of the others is a
//! function of its inputs, defined once by `Vm::execute`, which the compiler calls wherever it has nothing faster.
//!
//! Invariant: control flow is structured. The only backward jumps go to loop heads, and every jump into the
//! instructions between a head and its last backward jump, a handler's too, comes from among them.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::compiler::CodeState;
use crate::heap::{Gc, trace_fields};
use crate::name::Name;
use crate::object::{Module, Variable};
use crate::value::Value;

/// A variable or temporary of a frame. Slot 0 holds the function, the parameters follow, and then, in a generator's
/// frame, the generator. All others start as [`Value::UNDEFINED`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Slot(pub u16);

/// An index into a code's instructions.
pub type Pc = u32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    Slot(Slot),
    Constant(Value),
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub output: Option<Slot>,
    pub inputs: SmallVec<Operand, 3>,
    /// Where to go on if it raises: a `Catch`. The frame has joined the exception's traceback by then.
    pub handler: Option<Pc>,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    MatrixMultiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum CompareOp {
    Less,
    LessEqual,
    Equal,
    NotEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum UnaryOp {
    Negate,
    Plus,
    Invert,
}

/// Inputs are listed in brackets.
#[derive(Clone, Debug)]
pub enum Op {
    // Control.
    Jump(Pc),
    /// `[value]` Jumps if the value's truth is `when`.
    Branch {
        when: bool,
        target: Pc,
    },
    /// `[iterator]` Gives the next item, or jumps and leaves the output alone.
    ForNext {
        exhausted: Pc,
    },
    /// `[value]`
    Return,
    /// `[generator, value]` Suspends the frame; gives the value sent on resumption.
    Yield,
    /// `[generator, iterator]` Suspends the frame as `Delegating`, with the iterator as its delegate, and returns
    /// `None`; gives the delegate's result on resumption.
    YieldFrom,

    // Variables.
    /// `[value]` Copying the constant [`Value::UNDEFINED`] unbinds a local.
    Move,
    /// `[value]` Raises `UnboundLocalError` if it is undefined. No other operation but `Move` and `MakeCell` is ever
    /// given an undefined input.
    CheckBound(Name),
    /// Gives the global, or the builtin if that is unbound.
    LoadGlobal {
        name: Name,
        global: Gc<Variable>,
        builtin: Gc<Variable>,
    },
    /// `[value]`
    StoreGlobal(Gc<Variable>),
    DeleteGlobal(Name, Gc<Variable>),
    /// `[namespace, key]` Gives a tuple of the class body's variable, or an empty one.
    FindInNamespace,
    /// `[namespace, key]`
    DeleteInNamespace,
    /// `[value]`
    MakeCell,
    /// `[cell]` Gives its value, which may be undefined: a `CheckBound` follows.
    LoadCell,
    /// `[cell, value]` The value may be undefined.
    StoreCell,
    /// `[function]` Gives an item of the function's tail: a cell, or the value of a variable that cannot change.
    Closure(u16),

    // Operators.
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[left, right]`
    InPlace(BinaryOp),
    /// `[left, right]`
    Compare(CompareOp),
    /// `[value]`
    Unary(UnaryOp),
    /// `[value]`
    Not,
    /// `[left, right]`
    Is {
        negated: bool,
    },
    /// `[item, container]`
    In {
        negated: bool,
    },

    // Objects.
    /// `[object]`
    GetAttribute(Name),
    /// `[object, value]`
    SetAttribute(Name),
    /// `[object]`
    DeleteAttribute(Name),
    /// `[container, key]`
    GetItem,
    /// `[container, key]`
    DeleteItem,
    /// `[container, key, value]`
    SetItem,
    /// `[iterable]`
    GetIterator,
    /// `[callee, positional arguments..., keyword values...]` `super()` is always called with its two arguments.
    Call {
        keywords: Box<[Name]>,
    },
    /// `[cells..., defaults...]`
    MakeFunction(Gc<Code>),
    /// `[callee, iterable]` or `[callee, iterable, mapping]`, for a call with `*` or `**`.
    CallSpread,
    /// `[body, name, bases, keywords]` The body is a function of the namespace; the keywords are a dict.
    BuildClass,

    // Collections.
    /// `[items...]`
    BuildTuple,
    /// `[items...]`
    BuildList,
    /// `[start, stop, step]`
    BuildSlice,
    /// `[list, item]` The list is an exact one, as in a comprehension.
    ListAppend,
    /// `[iterable]` Gives a tuple of exactly this many items.
    Unpack(u16),
    /// `[tuple]` An item of the result of an unpacking.
    Item(u16),
    /// `[iterable]` Like `Unpack`, with a list of the remaining items between those before and after.
    UnpackStarred {
        before: u16,
        after: u16,
    },
    /// `[list, iterable]`
    ListExtend,
    /// `[key, value, key, value...]`
    BuildDict,
    /// `[dict, mapping]` For a call's keywords, a key that is there already is an error.
    DictMerge {
        keywords: bool,
    },
    /// `[items...]`
    BuildSet,
    /// `[set, item]`
    SetAdd,
    /// `[state, start, item]` gives the next state of a `sum`, whose first is `None`; `[state]` gives the sum.
    Accumulate,

    // Text.
    /// `[value]` or `[value, specification]` Gives a string.
    Format(Conversion),
    /// `[strings...]`
    BuildString,

    // Modules.
    /// `[importing module, dotted name]` Gives the named module itself, `level` packages up if that is not zero.
    Import {
        level: u32,
    },
    /// `[module]`
    ImportFrom(Name),
    /// `[importing module, module]`
    ImportAll,

    // Exceptions.
    /// Takes the exception that is being raised.
    Catch,
    /// `[]`, `[exception]` or `[exception, cause]`.
    Raise,
    /// `[exception]` Raises it again unchanged, at the end of a `finally` or after the last `except`. The frame does
    /// not join its traceback a second time.
    Reraise,
    /// `[exception]` Makes it the exception being handled, and gives the one that was, or `None`. Every handler starts
    /// with it, so it is here that an unsupported feature refuses to be caught.
    EnterHandler,
    /// `[what EnterHandler gave]` A generator leaves its handlers before it yields, and enters them again after.
    LeaveHandler,
    /// `[exception, class or tuple]` Gives a bool.
    Matches,
    /// `[manager]` Gives its bound `__enter__` or `__exit__`.
    ContextMethod(Name),
    /// `[bound __exit__, exception]` Gives the result of the call.
    ExitContext,
    /// `[exception]` Gives what it becomes on leaving a generator expression that was compiled in line.
    LeaveGenerator,
    /// `[feature's name]` Always raises.
    Unsupported,
}

/// What an f-string does to a value before formatting it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Conversion {
    None,
    Str,
    Repr,
    Ascii,
}

impl Op {
    pub fn positional_call() -> Self {
        Self::Call { keywords: Box::default() }
    }

    /// Where it may jump to.
    pub fn target(&self) -> Option<Pc> {
        match *self {
            Self::Jump(target) | Self::Branch { target, .. } | Self::ForNext { exhausted: target } => Some(target),
            _ => None,
        }
    }

    /// Whether the next instruction can follow it.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Return | Self::Raise | Self::Reraise | Self::Unsupported)
    }
}

/// The parameters, in slot order: positional, keyword-only, `*args`, `**kwargs`.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// The names of the positional and keyword-only parameters.
    pub names: Box<[Name]>,
    pub positional_only: u16,
    /// The number that can be given by position.
    pub positional: u16,
    pub variadic: bool,
    pub variadic_keywords: bool,
    /// For each name, the index of its default in a function's tail.
    pub defaults: Box<[Option<u16>]>,
}

impl Signature {
    /// Whether this many positional arguments fill the parameters as they are.
    #[inline]
    pub fn takes_exactly(&self, count: usize) -> bool {
        usize::from(self.positional) == count && self.slots() == count
    }

    /// The number of slots that parameters take.
    pub fn slots(&self) -> usize {
        self.names.len() + usize::from(self.variadic) + usize::from(self.variadic_keywords)
    }
}

/// A function's, class's or module's body. It is pinned, and all but `compiled` is immutable.
pub struct Code {
    pub compiled: CodeState,
    pub name: Name,
    pub qualified_name: Rc<str>,
    pub file: Rc<str>,
    pub first_line: u32,
    pub module: Gc<Module>,
    /// The docstring, or `None`.
    pub doc: Value,
    pub signature: Signature,
    pub is_generator: bool,
    pub slot_count: u16,
    pub instructions: Box<[Instruction]>,
}

// The front end pins the constants, and the module holds the globals. So a collection that finds a long module's code
// on the stack does not read through it.
trace_fields!(Code: module);
