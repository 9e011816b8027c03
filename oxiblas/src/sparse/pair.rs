use super::{pattern, task, terms, tile};
use crate::dsl::cache;

/// Sums for blocks of 2 and few columns, straight from global memory.
///
/// So little is done with a block here that staging it would take most of the time. Two neighbouring
/// lanes each load a row of it, and exchange them.
#[crate::gpu_module(device_only, uses(cache, pattern, task, terms, tile))]
pub mod paired_sums {
    /// A row of a block, which the L2 cache keeps by `policy`.
    unsafe fn load_row<A>(address: usize, policy: u64) -> [A; 2] {
        const WORDS: usize = size_of::<A>() / 2;
        let words: [u32; WORDS] = ptx!(
            "ld.global.L2::cache_hint.L2::128B.v{WORDS}.b32 {out}, [{address}], {policy};",
            sm_80
        );
        transmute(words)
    }

    /// A lane's sums over the task's slots from `part` on, for the run of B at `col`.
    ///
    /// # Safety
    /// The whole warp calls this, with tasks and columns that exist, and with operands that the host
    /// has found to suit [`Reading::Paired`].
    #[unchecked]
    pub unsafe fn paired_sum<A, B, S, const ROWS: usize, const RUN: usize>(
        operands: Operands<A, B>,
        task: Task,
        col: u32,
        part: u32,
    ) -> [[S; RUN]; ROWS] {
        const ROW_BYTES: usize = 2 * size_of::<A>();
        const TRIP: usize = PAIRED_SLOTS * PAIRED_SPLIT;
        let Operands { pattern, plan, .. } = operands;
        let (own, b_down) = (warp::lane() % 2, operands.b_down());
        let link_bytes = 2 * b_down as u32;
        let b_start = task.b + col as usize * size_of::<B>()
            - pattern.columns.base as usize * link_bytes as usize;
        let policy: u64 = if plan.has(Plan::EVICTS_A) {
            cache::evict_first()
        } else {
            ptx!(
                "createpolicy.fractional.L2::evict_normal.b64 {out};",
                pure,
                sm_80
            )
        };

        // The lane's own row comes first.
        let mut sums: [[S; RUN]; 2];
        let mut links: [u32; PAIRED_SLOTS];
        let mut a: [[A; 2]; PAIRED_SLOTS];
        let mut left = (task.slots - part) as i32;
        let mut indices = (task.index as *const u32).add(part as usize);
        let mut values = task.values + (2 * part as usize + own) * ROW_BYTES;
        #[unroll(never)]
        while warp::any(left > 0) {
            let exists = |i: usize| left > (i * PAIRED_SPLIT) as i32;
            for i in 0..PAIRED_SLOTS {
                if exists(i) {
                    links[i] = *indices.add(i * PAIRED_SPLIT).read_only();
                }
            }
            for i in 0..PAIRED_SLOTS {
                if exists(i) {
                    a[i] = load_row::<A>(values + i * PAIRED_SPLIT * 2 * ROW_BYTES, policy);
                }
            }
            // ptxas would otherwise wait for the first links before it has asked for all of A.
            warp::sync();
            let mut b: [[[B; RUN]; 2]; PAIRED_SLOTS];
            for i in 0..PAIRED_SLOTS {
                let address = b_start + links[i] as usize * link_bytes as usize;
                if exists(i) {
                    b[i] = [load::<B, RUN>(address), load::<B, RUN>(address + b_down)];
                }
            }
            for i in 0..PAIRED_SLOTS {
                let row = a[i].map(|entry| entry.conjugated(plan.has(Plan::OPPOSITE)));
                let rows = [row, warp::shuffle_xor(row, 1)];
                if exists(i) {
                    for k in 0..2 {
                        for r in 0..2 {
                            for j in 0..RUN {
                                sums[r][j] = rows[r][k].add_product_to(b[i][k][j], sums[r][j]);
                            }
                        }
                    }
                }
            }
            left -= TRIP as i32;
            (indices, values) = (indices.add(TRIP), values + TRIP * 2 * ROW_BYTES);
        }
        array::from_fn(|r| if r % 2 == own { sums[0] } else { sums[1] })
    }
}
