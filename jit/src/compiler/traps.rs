//! Traps: the handlers that compiled code reaches with all its registers saved.
//!
//! Those that compile give the address to go on at. The others take an operand in the scratch register, and may give a
//! result there.

use super::blocks::{Callee, Edge, Target};
use super::context::{Context, Datum, Form, Phase};
use super::entry::{ARGUMENT_REGISTERS, Convention};
use super::frames::Registers;
use super::helpers::RAISED;
use super::lir::Reg;
use super::store::Recent;
use super::translate::{Origin, translate};
use crate::heap::SizeClass;
use crate::lattice::Type;
use crate::object::{Function, List};
use crate::value::Value;
use crate::vm::Vm;

macro_rules! traps {
    ($($(#[$doc:meta])* $name:ident => $handler:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Trap { $($(#[$doc])* $name,)* }

        impl Trap {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn address(self) -> usize {
                let handler: extern "C" fn(&mut Vm, &mut Registers) -> usize = match self { $(Self::$name => $handler,)* };
                handler as usize
            }
        }
    };
}

traps! {
    /// An exit that has no code yet.
    Stub => stub,
    /// A direct call of an entry that has no code yet, or no longer.
    Link => link,
    /// The same for a call through `CodeState::entry`.
    LinkAny => link_any,
    /// A call has raised; its return address is on top of the stack.
    Unwind => unwind,
    /// A call has returned into a unit that was invalidated meanwhile.
    Resume => resume,
    /// The code that is being counted has run enough.
    Relayout => relayout,
    /// Takes a size in bytes, and gives a cell.
    Refill => refill,
    /// The slow half of the write barrier.
    Remember => remember,
    /// Takes a double, and gives it as a value, less the float tag.
    BoxFloat => box_float,
    /// Makes room for one more item in a list.
    GrowList => grow_list,
}

extern "C" fn stub(vm: &mut Vm, registers: &mut Registers) -> usize {
    let frame = vm.compiler.trap_frame();
    let edge = Edge::from_number(frame.return_address() as u32);
    let from = &vm.compiler.blocks[edge.from];
    let (unit, Some(Target::Stub(id))) = (from.unit(), from.exit(edge.side)) else { unreachable!("a stub runs once") };
    let (mut context, recent) = vm.compiler.unit(unit).contexts.load(id);
    registers.sample(&mut context, frame.caller());
    let block = translate(vm, context, Origin::Stub(recent));
    let compiler = &mut vm.compiler;
    if compiler.unit(unit).alive {
        compiler.blocks[edge.from].set_exit(edge.side, Target::Block(block));
        compiler.memory.link(compiler.blocks[edge.from].patch_point(edge.side), compiler.way_into(block));
    }
    compiler.memory.absolute(compiler.way_into(block))
}

extern "C" fn link(vm: &mut Vm, registers: &mut Registers) -> usize {
    let compiler = &vm.compiler;
    let returning = compiler.memory.relative(compiler.trap_frame().return_address());
    let site = returning.and_then(|address| compiler.blocks.site_returning_to(address));
    let (Some(returning), Some(Callee::Entry(entry))) = (returning, site.map(|site| compiler.blocks.site(site).callee))
    else {
        unreachable!("only direct calls are linked")
    };
    let address = vm.entry_address(entry, |slot| Value::from_bits(registers.get(ARGUMENT_REGISTERS[slot])));
    vm.compiler.memory.link(returning, address);
    vm.compiler.memory.absolute(address)
}

extern "C" fn link_any(vm: &mut Vm, registers: &mut Registers) -> usize {
    let argument = |slot: usize| Value::from_bits(registers.get(ARGUMENT_REGISTERS[slot]));
    let code = argument(0).cast::<Function>().expect("the caller tested the callee").code;
    let entry = vm.compiler.entry_for(code, 0, Convention::Registers, &[]);
    let address = vm.entry_address(entry, argument);
    code.compiled.entry.set(vm.compiler.memory.absolute(address));
    code.compiled.entry.get()
}

extern "C" fn unwind(vm: &mut Vm, registers: &mut Registers) -> usize {
    let compiler = &mut vm.compiler;
    let frame = compiler.trap_frame();
    let returning = compiler.memory.relative(frame.return_address()).expect("compiled code is called from the region");
    if returning == compiler.shims.returned {
        registers.set(Reg::RAX, RAISED);
        return frame.return_address();
    }
    if let Some(&landing) = compiler.landing_addresses.get(&returning) {
        return landing;
    }
    // The call is over, so nothing may take this frame for one that is waiting on it.
    frame.set_return_address(0);
    let Some(site) = compiler.blocks.site_returning_to(returning) else {
        let context = compiler.orphans.remove(&frame.caller()).expect("a return address is a site's or an orphan's");
        return go_on(vm, registers, Context { phase: Phase::Raising, ..context });
    };
    let unit = compiler.blocks[compiler.blocks.site(site).block].unit();
    let landing = compiler.blocks.landings.get(&site).copied().unwrap_or_else(|| {
        let id = vm.compiler.blocks.site(site).context.expect("a call that can raise has a context");
        let (context, recent) = vm.compiler.unit(unit).contexts.load(id);
        let mut context = Context { phase: Phase::Raising, ..context };
        registers.sample(&mut context, frame.caller());
        let landing = translate(vm, context, Origin::Call(recent));
        vm.compiler.blocks.landings.insert(site, landing);
        landing
    });
    let address = vm.compiler.memory.absolute(vm.compiler.way_into(landing));
    *vm.compiler.landing_addresses.entry(returning).or_insert(address)
}

extern "C" fn resume(vm: &mut Vm, registers: &mut Registers) -> usize {
    let frame = vm.compiler.trap_frame();
    frame.set_return_address(0);
    let mut context = vm.compiler.orphans.remove(&frame.caller()).expect("only orphans return here");
    if context.phase == Phase::Returned {
        context.result = Some(context.push(Datum { register: Some(Reg::RAX), ..Datum::new(Form::Tagged, Type::ANY) }));
    }
    go_on(vm, registers, context)
}

/// Compiles the rest of a frame whose unit has been invalidated.
fn go_on(vm: &mut Vm, registers: &Registers, mut context: Context) -> usize {
    registers.sample(&mut context, vm.compiler.trap_frame().caller());
    let block = translate(vm, context, Origin::Call(Recent::default()));
    vm.compiler.memory.absolute(vm.compiler.way_into(block))
}

extern "C" fn relayout(vm: &mut Vm, _: &mut Registers) -> usize {
    vm.compiler.relayout();
    0
}

extern "C" fn refill(vm: &mut Vm, registers: &mut Registers) -> usize {
    vm.safepoint();
    let bytes = registers.get(Reg::SCRATCH) as usize;
    debug_assert!(SizeClass::of(bytes).is_some());
    vm.heap.space.allocate(bytes).as_ptr() as usize
}

extern "C" fn remember(vm: &mut Vm, registers: &mut Registers) -> usize {
    vm.heap.remember(Value::from_bits(registers.get(Reg::SCRATCH)));
    0
}

extern "C" fn box_float(vm: &mut Vm, registers: &mut Registers) -> usize {
    vm.safepoint();
    (vm.float(f64::from_bits(registers.get(Reg::SCRATCH))).bits() - Value::FLOAT_TAG) as usize
}

extern "C" fn grow_list(vm: &mut Vm, registers: &mut Registers) -> usize {
    vm.safepoint();
    let list = Value::from_bits(registers.get(Reg::SCRATCH)).cast::<List>().expect("the caller tested the list");
    list.admit(vm, &[]).reserve(&mut vm.heap, 1);
    0
}
