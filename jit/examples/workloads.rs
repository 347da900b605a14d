//! Writes the built-in workloads to a folder, so that any Python can run them.
//!
//! `cargo run -p jitscope-jit --example workloads FOLDER`

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).unwrap_or_else(|| ".".into()));
    std::fs::create_dir_all(&folder)?;
    for workload in jitscope_jit::workloads::built_in() {
        println!("{}", workload.write_to(&folder)?.display());
    }
    Ok(())
}
