//! How long each strategy takes to plan, in milliseconds: `cargo bench -p jitscope-layout`.

#[path = "../tests/it/generate.rs"]
mod generate;

use std::time::Instant;

use jitscope_layout::{Algorithm, check, plan};

fn main() {
    let rng = &mut fastrand::Rng::with_seed(0);
    let graphs = [
        ("100 blocks", generate::structured(rng, 100, 30)),
        ("10,000 blocks", generate::structured(rng, 10_000, 30)),
        ("100,000 blocks", generate::structured(rng, 100_000, 30)),
        ("100,000 in one function", generate::structured(rng, 100_000, 200_000)),
        ("100,000 with random edges", generate::arbitrary(rng, 100_000)),
        ("1,000,000 blocks", generate::structured(rng, 1_000_000, 30)),
    ];
    println!("| Graph | {} |", Algorithm::ALL.map(|algorithm| format!("`{}`", algorithm.name())).join(" | "));
    println!("|---|{}", "--:|".repeat(Algorithm::ALL.len()));
    for (name, graph) in graphs {
        let least = Algorithm::ALL.map(|algorithm| {
            let times = (0..3).map(|_| {
                let start = Instant::now();
                let placement = plan(&graph, algorithm.into()).expect("generated graphs are valid");
                let elapsed = start.elapsed();
                check(&graph, &placement).expect("plans are correct");
                elapsed
            });
            let ms = times.min().unwrap_or_default().as_secs_f64() * 1e3;
            format!("{ms:.*}", if ms < 1.0 { 3 } else { usize::from(ms < 10.0) })
        });
        println!("| {name} | {} |", least.join(" | "));
    }
}
