use super::{pattern, task, terms, tile};

/// Sums for blocks of one entry and a lane's one column, straight from global memory.
///
/// Few lanes share a value here, so staging would gain nothing, and it needs eight lanes for a row.
#[crate::gpu_module(device_only, uses(pattern, task, terms, tile))]
pub mod scalar_sums {
    /// The slots whose loads are in flight together.
    const TOGETHER: usize = 4;

    /// A lane's sum over the task's slots from `part` on, `split` apart, for column `col` of B.
    ///
    /// # Safety
    /// The task and the column exist.
    #[unchecked]
    pub unsafe fn scalar_sum<A, B, S>(
        operands: Operands<A, B>,
        task: Task,
        col: u32,
        part: u32,
    ) -> S {
        let Operands { pattern, plan, .. } = operands;
        let b_start = task.b + col as usize * operands.b_right();
        let (mut sum, mut first): (S, _) = (S::ZERO, part);
        #[unroll(never)]
        while first < task.slots {
            // Slots beyond the last repeat the first, and padding reads the first row of B.
            let exists = |i: usize| first + i as u32 * plan.split < task.slots;
            let slots: [u32; TOGETHER] = array::from_fn(|i| {
                if exists(i) {
                    first + i as u32 * plan.split
                } else {
                    first
                }
            });
            let indices = slots.map(|slot| operands.index(task, slot));
            let a = slots.map(|slot| load::<A, 1>(task.values + operands.value_offset(slot, 0))[0]);
            let rows = indices.map(|index| pattern.columns.value(index));
            let b =
                rows.map(|row| load::<B, 1>(b_start + row.max(0) as usize * operands.b_down())[0]);
            for i in 0..TOGETHER {
                let more = a[i]
                    .conjugated(plan.has(Plan::OPPOSITE))
                    .add_product_to(b[i], sum);
                sum = if exists(i) & (rows[i] >= 0) {
                    more
                } else {
                    sum
                };
            }
            first += TOGETHER as u32 * plan.split;
        }
        sum
    }
}
