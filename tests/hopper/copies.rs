//! TMA, mbarriers and clusters.

use oxiblas::{
    Grid, Layout, Matrix, Result, Swizzle, TensorMap, TensorMapMut, gpu_kernel, gpu_module,
};
use oxiblas_suite::random::Random;

#[gpu_module]
mod tile {
    pub const SIDE: usize = 16;

    #[repr(align(128))]
    pub struct Tile(pub [u32; SIDE * SIDE]);
}
use tile::SIDE;

/// Each cluster's first block fetches a tile for both. Each adds its rank, and stores its own copy.
#[gpu_kernel(threads = SIDE * SIDE, cluster = 2, uses(tile))]
unsafe fn share(from: TensorMap<u32>, to: TensorMapMut<u32>) {
    let tile: &mut Tile = shared::alloc();
    let landed: &mut mbarrier::Barrier = shared::alloc();
    let leads = thread::x() == 0;
    if leads {
        landed.init(1);
        landed.arrive_expecting(size_of::<Tile>());
    }
    cluster::sync();
    let row = block::x() / 2 * SIDE;
    if leads && cluster::rank() == 0 {
        tma::multicast(tile, from, [row, 0, 0], landed, 2);
    }
    landed.wait(false);
    tile.0[thread::x()] += cluster::rank() as u32;
    tma::fence();
    cluster::sync();
    if leads {
        tma::store(to, [row, cluster::rank() * SIDE, 0], tile);
        tma::commit();
        tma::wait::<0>();
    }
}

#[test]
fn a_tile_reaches_a_cluster_and_is_clipped_at_the_edges() -> Result<()> {
    let (device, mut random) = (crate::hopper()?, Random::new(1));
    let (rows, cols) = (40, 11);
    let values: Vec<u32> = (0..rows * cols)
        .map(|_| random.index(1 << 30) as u32)
        .collect();
    let from = Matrix::from_slice(&device, &values, rows, cols, Layout::ColMajor)?;
    let mut to = Matrix::from_slice(
        &device,
        &vec![u32::MAX; rows * 2 * SIDE],
        rows,
        2 * SIDE,
        Layout::ColMajor,
    )?;
    let source = TensorMap::new(from.view(), [SIDE as u32; 2], Swizzle::None)?;
    let target = TensorMapMut::new(
        to.view_mut().submatrix(.., ..30)?,
        [SIDE as u32; 2],
        Swizzle::None,
    )?;
    // SAFETY: the maps have the kernel's tile.
    unsafe {
        share::launch(
            &device,
            Grid::blocks(2 * rows.div_ceil(SIDE)),
            source,
            target,
        )?
    };
    for (index, found) in to.to_vec()?.into_iter().enumerate() {
        let (row, col) = (index % rows, index / rows);
        let copied = values.get(row + col % SIDE * rows).unwrap_or(&0) + (col / SIDE) as u32;
        assert_eq!(
            found,
            if col < 30 { copied } else { u32::MAX },
            "({row}, {col})"
        );
    }
    Ok(())
}
