//! What dispatch chooses, for shapes too large to run on the simulator.

use oxiblas::dense::gemv::{Plan, Tile};
use oxiblas::{Device, Layout, Real, Result};

crate::in_both_precisions!(each_class_of_shape_gets_its_kernel, every_plan_is_modest);

fn each_class_of_shape_gets_its_kernel<T: Real>() -> Result<()> {
    let device = Device::simulator_as(90);
    let best = |size, layout| Plan::best::<T>(size, layout, device.card());
    for layout in [Layout::ColMajor, Layout::RowMajor] {
        // Bound by launch, or with enough rows: one launch.
        for size in [
            [100, 100, 1],
            [700, 700, 1],
            [3_000_000, 20, 1],
            [50, 50, 20_000],
        ] {
            assert_eq!(best(size, layout).parts, 1, "{size:?}, {layout:?}");
        }
        // Few long sums: enough parts to give each multiprocessor several blocks.
        let wide = best([4, 3_000_000, 1], layout);
        assert!(wide.parts >= 4 * 132, "{wide:?}");
        let tiny = best([3, 3, 1_000_000], layout);
        assert!(
            matches!(tiny.tile, Tile::Short | Tile::Paired) && tiny.sharers == 1,
            "{tiny:?}"
        );
    }
    // Neighbouring threads read neighbouring entries.
    let (by_columns, by_rows) = (
        best([5000, 5000, 1], Layout::ColMajor),
        best([5000, 5000, 1], Layout::RowMajor),
    );
    assert_eq!((by_columns.tile, by_columns.width), (Tile::Deep, 40));
    assert!(by_rows.width == 1 && by_rows.sharers >= 32, "{by_rows:?}");
    Ok(())
}

fn every_plan_is_modest<T: Real>() -> Result<()> {
    let lengths = [
        0,
        1,
        2,
        5,
        16,
        17,
        100,
        999,
        4097,
        30_000,
        1 << 22,
        1 << 40,
        usize::MAX,
    ];
    for sm in [75, 80, 89, 90] {
        let device = Device::simulator_as(sm);
        for (rows, cols) in lengths
            .into_iter()
            .flat_map(|rows| lengths.map(|cols| (rows, cols)))
        {
            for (batches, layout) in [1, 70, usize::MAX]
                .into_iter()
                .flat_map(|b| [(b, Layout::ColMajor), (b, Layout::RowMajor)])
            {
                let plan = Plan::best::<T>([rows, cols, batches], layout, device.card());
                let case = format!("{plan:?} for {rows}×{cols}×{batches}, {layout:?}, sm_{sm}");
                assert!(
                    (1..=cols.max(1)).contains(&(plan.sharers * plan.parts)),
                    "a thread has no term: {case}"
                );
                if plan.parts > 1 {
                    let workspace = plan.parts * rows * batches * 2 * size_of::<T>();
                    assert!(
                        workspace <= 16 << 20,
                        "{workspace} bytes of workspace: {case}"
                    );
                }
            }
        }
    }
    Ok(())
}
