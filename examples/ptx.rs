//! Writes the PTX of every library kernel to a folder, a file for each.
//!
//!     cargo run --example ptx -- FOLDER

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// Where the `.ptx` files go. It is created if need be.
    folder: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let Arguments { folder } = Arguments::parse();
    std::fs::create_dir_all(&folder)?;
    let dense = oxiblas::dense::gemm::kernels().iter();
    let dense = dense.chain(oxiblas::dense::gemm::shape_kernels());
    let dense = dense.chain(oxiblas::dense::modular::kernels());
    let dense = dense.chain(oxiblas::dense::gemv::kernels());
    let dense = dense.chain(oxiblas::dense::her::kernels());
    let dense = dense.chain(oxiblas::dense::herk::kernels());
    let dense = dense.chain(oxiblas::planar::kernels());
    let dense = dense.chain(oxiblas::vector::kernels());
    let dense = dense.chain(oxiblas::numerics::kernels());
    for kernel in dense.chain(oxiblas::sparse::kernels()) {
        std::fs::write(folder.join(kernel.name).with_extension("ptx"), kernel.ptx)?;
    }
    Ok(())
}
