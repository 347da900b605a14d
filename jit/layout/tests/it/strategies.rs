use jitscope_layout::{
    Algorithm, Block, BlockId, Call, Edge, FunctionId, Graph, Options, PlanError, Role, Strategy, Terminator, check,
    plan, plan_with,
};

fn branch(taken: (u32, u64), not_taken: (u32, u64)) -> Terminator {
    let [taken, not_taken] = [taken, not_taken].map(|(target, count)| Edge::new(BlockId(target), count));
    Terminator::Branch { taken, not_taken }
}

/// `f` guards a slow path, calls `h` and may leave for a stub. `g` ran in the middle of it, and left a dead block.
fn program() -> Graph {
    let mut graph = Graph::default();
    let [f, g, h] = [0, 2, 7].map(|entry| graph.add_function([BlockId(entry)]));
    let calls = vec![Call { target: BlockId(7), count: 100 }];
    graph.blocks = vec![
        Block::new(f, 10, 100, branch((1, 1), (4, 99))),
        Block { role: Role::SlowPath, ..Block::new(f, 50, 1, Terminator::Jump(BlockId(4))) },
        Block::new(g, 10, 20, Terminator::None),
        Block { live: false, ..Block::new(g, 30, 0, Terminator::None) },
        Block { calls, ..Block::new(f, 10, 100, branch((6, 100), (5, 0))) },
        Block { role: Role::Stub, ..Block::new(f, 10, 0, Terminator::None) },
        Block::new(f, 10, 100, Terminator::None),
        Block::new(h, 10, 100, Terminator::None),
    ];
    graph
}

/// Each block as `id@offset`, with `!` for an inverted branch and `j` for a jump; `|` starts the cold range.
fn shown(graph: &Graph, name: &str, options: &Options) -> String {
    let placement = plan_with(graph, name.parse().unwrap(), options).unwrap();
    check(graph, &placement).unwrap();
    let blocks = placement.iter().map(|(id, placed)| {
        let mark = |present: bool, text| if present { text } else { "" };
        let cold = mark(placed.offset == placement.cold.start, "| ");
        let inverted = mark(placed.branch.is_some_and(|branch| branch.inverted), "!");
        format!("{cold}{}@{}{inverted}{}", id.0, placed.offset, mark(placed.jump.is_some(), "j"))
    });
    blocks.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_strategy_does_what_its_name_says() {
    let layout = |name| shown(&program(), name, &Options::default());
    assert_eq!(layout("paged"), "0@0! 1@12 4@62j 5@79 6@89 2@4096 3@4106 7@8192");
    assert_eq!(layout("lazy"), "0@0! 1@12j 2@64 3@74 4@104j 5@121 6@131 7@141");
    assert_eq!(layout("compact"), "0@0! 1@12 4@62j 5@79 6@89 2@99 7@109");
    assert_eq!(layout("hot-cold"), "0@0 4@12! 6@28 2@38 7@48 | 1@58j 5@110");
    assert_eq!(layout("call-graph"), "0@0 4@12! 6@28 7@38 2@48 | 1@58j 5@110");
    assert_eq!(layout("ext-tsp"), layout("call-graph"));
}

#[test]
fn the_seed_decides_a_random_layout() {
    let layout = |seed| shown(&program(), "random", &Options { seed, ..Options::default() });
    assert_ne!(layout(1), layout(2));
}

#[test]
fn a_loop_head_is_aligned_with_padding_that_runs() {
    let mut graph = Graph::default();
    let f = graph.add_function([BlockId(0)]);
    graph.add_block(Block::new(f, 5, 1, Terminator::Jump(BlockId(1))));
    graph.add_block(Block::new(f, 9, 100, branch((1, 99), (2, 1))));
    graph.add_block(Block::new(f, 1, 1, Terminator::None));
    let options = Options { loop_alignment: 32, ..Options::default() };
    assert_eq!(shown(&graph, "hot-cold", &options), "0@0 1@32 2@43");
    assert_eq!(plan_with(&graph, Algorithm::HotCold.into(), &options).unwrap().blocks[0].unwrap().padding, 27);
}

#[test]
fn tuned_moves_a_hot_function_off_a_line_boundary() {
    let mut graph = Graph::default();
    for entry in 0..2 {
        let function = graph.add_function([BlockId(entry)]);
        graph.add_block(Block::new(function, 40, 1000, Terminator::None));
    }
    assert_eq!(shown(&graph, "ext-tsp", &Options::default()), "0@0 1@40");
    assert_eq!(shown(&graph, "tuned", &Options::default()), "0@0 1@64");
}

#[test]
fn names_round_trip() {
    for strategy in Algorithm::ALL.map(Strategy::new).into_iter().flat_map(|strategy| [strategy, strategy.huge()]) {
        assert_eq!(strategy.to_string().parse(), Ok(strategy));
        assert_eq!(plan(&program(), strategy).unwrap().huge_pages, strategy.huge_pages);
    }
    assert_eq!("Hot-Cold+HUGE".parse(), Ok(Strategy::new(Algorithm::HotCold).huge()));
    assert!(
        "hotcold".parse::<Strategy>().unwrap_err().to_string().contains("choose from paged, lazy, compact, hot-cold")
    );
}

#[test]
fn bad_input_is_refused() {
    let refusal = |damage: fn(&mut Graph, &mut Options)| {
        let (mut graph, mut options) = (program(), Options::default());
        damage(&mut graph, &mut options);
        let [first, rest @ ..] =
            Algorithm::ALL.map(|algorithm| plan_with(&graph, algorithm.into(), &options).unwrap_err());
        assert!(rest.iter().all(|error| *error == first));
        first
    };
    assert_eq!(refusal(|graph, _| graph.blocks.truncate(7)), PlanError::MissingBlock(BlockId(7)));
    assert_eq!(refusal(|graph, _| graph.blocks[1].function = FunctionId(3)), PlanError::MissingFunction(BlockId(1)));
    assert_eq!(refusal(|graph, _| graph.blocks[0].size = u32::MAX), PlanError::TooLarge);
    assert_eq!(refusal(|_, options| options.loop_alignment = 24), PlanError::BadAlignment(24));
}
