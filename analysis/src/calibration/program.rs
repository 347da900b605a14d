//! Generates machine code whose control flow is known without running it: the stuff of every timing probe.
//!
//! A program is a loop that calls many small functions. Its `jz` is never taken and its `jnz` always, but for the
//! loop's own; `js` and `jns` follow a random bit; and an indirect call goes to a random function.
//!
//! Registers: `edi` counts rounds down; `rsi` is a multiplicative random generator and `r8` its multiplier; `r9`
//! points to the table of functions; `r10` carries the backend's chain; `rcx` and `r11` hold the next callees;
//! `rax` and `rdx` are scratch. Functions may use the red zone.

use jitscope_layout::{
    Algorithm, Block, BlockId, Call, Edge, FunctionId, Graph, Options, Placement, Role, Strategy, Terminator, Width,
};

/// The functions are copies of this many shapes, so that a program of this many has the same mix as any larger one.
pub const SHAPES: u32 = 16;

/// What a program is made of.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub functions: u32,
    /// Hot blocks in each function.
    pub blocks: u32,
    /// Mean instructions in a block, besides its branch.
    pub instructions: u32,
    /// The share of blocks that guard a slow path, which never runs.
    pub guards: f64,
    /// Mean bytes in a slow path.
    pub slow_bytes: u32,
    /// The share of blocks that skip the next one at random, half the time.
    pub coin_flips: f64,
    pub dispatch: Dispatch,
    pub work: Work,
    pub strategy: Strategy,
    pub seed: u64,
}

/// How the loop chooses functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// A direct call to each, in a fixed, shuffled order.
    Direct,
    /// The same through a register.
    Indirect,
    /// Indirect calls at random, which the CPU mispredicts.
    Random,
}

/// What keeps the backend busy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// Nothing: every instruction is independent.
    None,
    /// This share of instructions forms one chain of three-cycle multiplications.
    Multiply(f64),
    /// This share of instructions forms one chain of loads through more memory than L2 holds.
    Chase(f64),
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            functions: SHAPES,
            blocks: 8,
            instructions: 6,
            guards: 0.0,
            slow_bytes: 40,
            coin_flips: 0.0,
            dispatch: Dispatch::Direct,
            work: Work::None,
            strategy: Strategy::new(Algorithm::Lazy),
            seed: 0,
        }
    }
}

/// Independent instructions of the lengths and kinds that JITs emit.
const FILLERS: [&[u8]; 8] = [
    &[0x8d, 0x47, 0x08],                         // lea eax, [rdi+8]
    &[0x41, 0x8b, 0x51, 0x04],                   // mov edx, [r9+4]
    &[0xb8, 0x01, 0x02, 0x03, 0x04],             // mov eax, imm32
    &[0x48, 0x89, 0x7c, 0x24, 0xf0],             // mov [rsp-16], rdi
    &[0x48, 0x89, 0xfa],                         // mov rdx, rdi
    &[0x48, 0x8d, 0x97, 0x00, 0x01, 0x00, 0x00], // lea rdx, [rdi+256]
    &[0x48, 0x83, 0xff, 0x07],                   // cmp rdi, 7
    &[0x49, 0x8b, 0x01],                         // mov rax, [r9]
];
/// `imul r10, r8`
pub(super) const MULTIPLY: &[u8] = &[0x4d, 0x0f, 0xaf, 0xd0];
/// `mov r10, [r10]`
const CHASE: &[u8] = &[0x4d, 0x8b, 0x12];
/// `test edi, edi`
const GUARD: &[u8] = &[0x85, 0xff];
/// `mov rax, rsi; imul rsi, r8; test rax, rax`
const COIN_FLIP: &[u8] = &[0x48, 0x89, 0xf0, 0x49, 0x0f, 0xaf, 0xf0, 0x48, 0x85, 0xc0];
/// `mov r9, rdx; mov r10, rcx; mov rcx, [r9]`
const PROLOGUE: &[u8] = &[0x49, 0x89, 0xd1, 0x49, 0x89, 0xca, 0x49, 0x8b, 0x09];
/// `dec edi`
const NEXT_ROUND: &[u8] = &[0xff, 0xcf];
/// `mov rax, r10; ret`
const EPILOGUE: &[u8] = &[0x4c, 0x89, 0xd0, RETURN];
/// `mov r11, rcx; imul rsi, r8; mov eax, imm32`, with the number of functions to follow.
const DRAW: &[u8] = &[0x49, 0x89, 0xcb, 0x49, 0x0f, 0xaf, 0xf0, 0xb8];
/// `mul rsi; mov rcx, [r9+rdx*8]; call r11`. The callee was drawn a round earlier, so that the call resolves at once.
const CALL_DRAWN: &[u8] = &[0x48, 0xf7, 0xe6, 0x49, 0x8b, 0x0c, 0xd1, 0x41, 0xff, 0xd3];
/// `lea rax, [rip+disp32]`, with the displacement to follow.
const LOAD_CALLEE: &[u8] = &[0x48, 0x8d, 0x05];
/// `call rax`
const CALL_LOADED: &[u8] = &[0xff, 0xd0];
const CALL: u8 = 0xe8;
const RETURN: u8 = 0xc3;
const TRAP: u8 = 0xcc;
// Condition codes. The low bit inverts one.
const IF_ZERO: u8 = 0x4;
const IF_NOT_ZERO: u8 = 0x5;
const IF_SIGN: u8 = 0x8;

/// Position-independent machine code.
#[derive(Clone, Debug)]
pub struct Program {
    pub recipe: Recipe,
    pub code: Vec<u8>,
    /// Where the loop starts, and then where each function does.
    pub entries: Vec<u32>,
    /// Where each run of one function's code starts, with its index in `entries`, in rising order.
    pub owners: Vec<(u32, u32)>,
}

/// A block's bytes, with the places of the displacements that are to reach its callees.
#[derive(Default)]
struct Body {
    code: Vec<u8>,
    displacements: Vec<usize>,
    condition: u8,
}

#[derive(Default)]
struct Builder {
    graph: Graph,
    bodies: Vec<Body>,
}

impl Program {
    pub fn generate(recipe: &Recipe) -> Self {
        let mut builder = Builder::default();
        let driver = builder.graph.add_function([]);
        let callees: Vec<BlockId> = (0..recipe.functions).map(|index| builder.function(recipe, index)).collect();
        builder.driver(recipe, driver, callees);
        let options = Options { seed: recipe.seed, ..Options::default() };
        let placement = jitscope_layout::plan_with(&builder.graph, recipe.strategy, &options);
        builder.emit(recipe, &placement.expect("generated graphs are well formed"))
    }
}

impl Builder {
    fn next_id(&self, ahead: u32) -> BlockId {
        BlockId(self.graph.blocks.len() as u32 + ahead)
    }

    fn add(&mut self, function: FunctionId, body: Body, count: u64, terminator: Terminator) -> BlockId {
        let id = self.graph.add_block(Block::new(function, body.code.len() as u32, count, terminator));
        self.bodies.push(body);
        id
    }

    fn function(&mut self, recipe: &Recipe, index: u32) -> BlockId {
        let mut rng = fastrand::Rng::with_seed(recipe.seed.wrapping_mul(1000).wrapping_add((index % SHAPES).into()));
        let entry = self.next_id(0);
        let function = self.graph.add_function([entry]);
        for _ in 1..recipe.blocks {
            let mut body = straight_line(recipe, &mut rng);
            let (next, after) = (self.next_id(1), self.next_id(2));
            let branch = |taken, not_taken| Terminator::Branch { taken, not_taken };
            let roll = rng.f64();
            if roll < recipe.guards {
                body.code.extend(GUARD);
                let terminator = branch(Edge::new(next, 0), Edge::new(after, 100));
                self.add(function, Body { condition: IF_ZERO, ..body }, 100, terminator);
                let code = vec![TRAP; rng.u32(recipe.slow_bytes / 2..=recipe.slow_bytes * 3 / 2) as usize];
                let slow = self.add(function, Body { code, ..Body::default() }, 0, Terminator::Jump(after));
                self.graph[slow].role = Role::SlowPath;
            } else if roll < recipe.guards + recipe.coin_flips {
                body.code.extend(COIN_FLIP);
                let terminator = branch(Edge::new(after, 50), Edge::new(next, 50));
                self.add(function, Body { condition: IF_SIGN, ..body }, 100, terminator);
                self.add(function, straight_line(recipe, &mut rng), 50, Terminator::Jump(after));
            } else {
                self.add(function, body, 100, Terminator::Jump(next));
            }
        }
        let mut last = straight_line(recipe, &mut rng);
        last.code.push(RETURN);
        self.add(function, last, 100, Terminator::None);
        entry
    }

    fn driver(&mut self, recipe: &Recipe, function: FunctionId, mut callees: Vec<BlockId>) {
        fastrand::Rng::with_seed(recipe.seed).shuffle(&mut callees);
        let mut round = Body { condition: IF_NOT_ZERO, ..Body::default() };
        let mut call = |opcode: &[u8], rest: &[u8]| {
            round.displacements.push(round.code.len() + opcode.len());
            round.code.extend([opcode, &[0; 4], rest].concat());
        };
        match recipe.dispatch {
            Dispatch::Direct => callees.iter().for_each(|_| call(&[CALL], &[])),
            Dispatch::Indirect => callees.iter().for_each(|_| call(LOAD_CALLEE, CALL_LOADED)),
            Dispatch::Random => round.code = [DRAW, &recipe.functions.to_le_bytes(), CALL_DRAWN].concat(),
        }
        round.code.extend(NEXT_ROUND);
        let plain = |code: &[u8]| Body { code: code.to_vec(), ..Body::default() };
        let (again, done) = (self.next_id(1), self.next_id(2));
        let entry = self.add(function, plain(PROLOGUE), 1, Terminator::Jump(again));
        self.add(
            function,
            round,
            100,
            Terminator::Branch { taken: Edge::new(again, 99), not_taken: Edge::new(done, 1) },
        );
        self.add(function, plain(EPILOGUE), 1, Terminator::None);
        self.graph[again].calls = callees.into_iter().map(|target| Call { target, count: 100 }).collect();
        self.graph.functions[function.index()].entries.push(entry);
    }

    fn emit(&self, recipe: &Recipe, placement: &Placement) -> Program {
        let offset = |id| placement.get(id).expect("every block is live").offset;
        let distance = |end: usize, target| offset(target).wrapping_sub(end as u32).to_le_bytes();
        let mut code = Vec::with_capacity(placement.size as usize);
        let mut owners = Vec::new();
        for (id, placed) in placement.iter() {
            let (block, body) = (&self.graph[id], &self.bodies[id.index()]);
            owners.push((placed.offset, block.function.0));
            code.resize(placed.offset as usize, TRAP);
            code.extend(&body.code);
            for (&at, call) in body.displacements.iter().zip(&block.calls) {
                let at = placed.offset as usize + at;
                code[at..at + 4].copy_from_slice(&distance(at + 4, call.target));
            }
            let mut transfer = |short: u8, wide: &[u8], width, target| match width {
                Width::Rel8 => code.extend([short, distance(code.len() + 2, target)[0]]),
                Width::Rel32 => code.extend([wide, &distance(code.len() + wide.len() + 4, target)].concat()),
            };
            if let Some(branch) = placed.branch {
                let condition = body.condition ^ u8::from(branch.inverted);
                transfer(0x70 | condition, &[0x0f, 0x80 | condition], branch.width, branch.target);
            }
            if let Some(jump) = placed.jump {
                transfer(0xeb, &[0xe9], jump.width, jump.target);
            }
            nops(&mut code, placed.padding);
        }
        owners.dedup_by_key(|&mut (_, function)| function);
        let entries = self.graph.functions.iter().map(|function| offset(function.entries[0])).collect();
        Program { recipe: recipe.clone(), code, entries, owners }
    }
}

fn nops(code: &mut Vec<u8>, bytes: u32) {
    code.resize(code.len() + bytes as usize, 0x90);
}

fn straight_line(recipe: &Recipe, rng: &mut fastrand::Rng) -> Body {
    let mut code = Vec::new();
    for _ in 0..rng.u32(recipe.instructions.div_ceil(2)..=recipe.instructions * 3 / 2) {
        code.extend(match (recipe.work, rng.f64()) {
            (Work::Multiply(share), roll) if roll < share => MULTIPLY,
            (Work::Chase(share), roll) if roll < share => CHASE,
            _ => FILLERS[rng.usize(..FILLERS.len())],
        });
    }
    Body { code, ..Body::default() }
}
