//! The choice of a native plan.

use oxiblas::dense::gemm::{Class, Engine, Path, Plan, Tile, packing};
use oxiblas::{Card, Complex, Device, Real, Result};

crate::in_both_precisions!(
    each_class_of_shape_gets_its_kernel,
    any_shape_gets_a_plan_that_the_card_runs
);

fn cards() -> [Card; 4] {
    [80, 86, 89, 90].map(|sm| Device::simulator_as(sm).card().clone())
}

fn best<T: Real>([m, n, k, batches]: [usize; 4], card: &Card) -> Plan {
    Plan::best::<T>([m, n, batches], k, card)
}

fn each_class_of_shape_gets_its_kernel<T: Real>() -> Result<()> {
    for card in cards() {
        let kind = |shape| {
            let plan = best::<T>(shape, &card);
            (matches!(plan.class, Class::Packed { .. }), plan.parts > 1)
        };
        for shape in [
            [3, 3, 3, 1 << 20],
            [5, 7, 200, 1 << 16],
            [1 << 22, 3, 40, 1],
            [4, 1 << 22, 24, 1],
        ] {
            assert_eq!(kind(shape), (true, false), "{shape:?} on {}", card.name);
        }
        assert_eq!(kind([6, 5, 1 << 22, 1]), (true, true), "{}", card.name);
        assert!(kind([100, 130, 1 << 18, 1]).1, "{}", card.name);
        assert_eq!(kind([5000, 6000, 7000, 1]), (false, false), "{}", card.name);
    }

    let [.., hopper] = cards();
    assert_eq!(best::<T>([100, 90, 110, 1], &hopper).tile, Tile::Tiny);
    assert_eq!(best::<T>([3, 3, 3, 1 << 20], &hopper).engine, Engine::Fma);
    assert_eq!(
        best::<T>([32, 32, 32, 1 << 15], &hopper).engine,
        Engine::HopperMma
    );
    for shape in [
        [361, 3017, 1, 1],
        [100, 16000, 3, 2],
        [4096, 4096, 4, 1],
        [1 << 22, 16, 16, 1],
    ] {
        assert_eq!(best::<T>(shape, &hopper).class, Class::Short, "{shape:?}");
    }
    assert_eq!(best::<T>([4096, 4096, 48, 1], &hopper).class, Class::Tiled);
    for (output, terms) in [
        ([128, 128, 1], 1 << 19),
        ([300, 260, 1], 5000),
        ([96, 96, 500], 96),
    ] {
        assert_eq!(
            Path::best::<T>(output, terms, &hopper),
            Path::Native,
            "{output:?}"
        );
    }
    Ok(())
}

fn any_shape_gets_a_plan_that_the_card_runs<T: Real>() -> Result<()> {
    const SIZES: [usize; 9] = [0, 1, 3, 17, 40, 300, 5000, 1 << 33, usize::MAX / 64];
    /// What a split may ask of the pool.
    const MOST_WORKSPACE: usize = 256 << 20;
    for card in cards() {
        for number in 0..SIZES.len().pow(4) {
            let shape =
                [0, 1, 2, 3].map(|axis| SIZES[number / SIZES.len().pow(axis) % SIZES.len()]);
            let plan = best::<T>(shape, &card);
            let exists = match plan.class {
                Class::Tiled => plan.engine.supports::<T>(&card),
                Class::Short => plan.tile != Tile::Tiny && plan.parts == 1,
                Class::Packed { wave } => {
                    wave > 0
                        && plan.engine.supports::<f64>(&card)
                        && packing::packs(plan.engine, plan.tile)
                }
            };
            assert!(exists, "{shape:?} on {}: {plan:?}", card.name);
            if plan.parts > 1 {
                let [m, n, k, batches] = shape;
                let bytes = plan.parts * m * n * batches * size_of::<Complex<T>>();
                assert!(
                    plan.parts < k && bytes <= MOST_WORKSPACE,
                    "{shape:?}: {plan:?}"
                );
            }
        }
    }
    Ok(())
}
