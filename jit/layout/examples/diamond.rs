use jitscope_layout::{Block, BlockId, Edge, Graph, Role, Terminator, check, plan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // One function: a test, a slow path that ran once, and the return that both reach.
    let (test, slow, done) = (BlockId(0), BlockId(1), BlockId(2));
    let mut graph = Graph::default();
    let function = graph.add_function([test]);
    let branch = Terminator::Branch { taken: Edge::new(done, 999), not_taken: Edge::new(slow, 1) };
    graph.add_block(Block::new(function, 12, 1000, branch));
    graph.add_block(Block { role: Role::SlowPath, ..Block::new(function, 200, 1, Terminator::Jump(done)) });
    graph.add_block(Block::new(function, 4, 1000, Terminator::None));

    let placement = plan(&graph, "hot-cold".parse()?)?;
    check(&graph, &placement)?;
    assert_eq!(placement.order, [test, done, slow]);
    for (id, block) in placement.iter() {
        // Emit the body at `block.offset`, then `block.branch` and `block.jump` where present.
        println!("{id} at {:#x}: {:?} {:?}", block.offset, block.branch, block.jump);
    }
    Ok(())
}
