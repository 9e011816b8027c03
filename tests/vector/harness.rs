//! Sizes and ways of storing operands, which together reach every kind of walk.

use oxiblas::vector::{Columns, ColumnsMut};
use oxiblas::{Complex, Device, Layout, Op, Real, Result};
use oxiblas_suite::operand::{Batching, Index, Input, Operand, Output, Placement};
use oxiblas_suite::random::{Random, samples};
use oxiblas_suite::values::{GUARD, GUARDED, NAN, Values};

/// One thread to a line, several, a block and several blocks; few lines, and more than a tile.
const SIZES: [Index; 17] = [
    [0, 2, 2],
    [3, 0, 1],
    [3, 2, 0],
    [1, 1, 1],
    [1, 5, 3],
    [3, 1, 300],
    [7, 3, 50],
    [100, 1, 1],
    [37, 65, 2],
    [5, 300, 1],
    [45, 1, 9],
    [1025, 1, 1],
    [2048, 1, 1],
    [6151, 1, 1],
    [2100, 1, 2],
    [1400, 3, 1],
    [300, 12, 2],
];

/// How an operand is stored and viewed.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    placement: Placement,
    /// Whether a single column is a vector with a negative increment.
    reversed: bool,
}

/// The operands of one call.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub size: Index,
    pub x: Storage,
    pub y: Storage,
    /// Whether x has one batch, which serves all.
    repeats: bool,
    seed: u64,
}

impl Case {
    pub fn x_values<T: Real>(&self) -> Values {
        let [rows, cols, batches] = self.size;
        let size = [rows, cols, if self.repeats { 1 } else { batches }];
        Values::random(size, 2 * self.seed).rounded::<T>()
    }

    pub fn y_values<T: Real>(&self) -> Values {
        Values::random(self.size, 2 * self.seed + 1).rounded::<T>()
    }

    pub fn columns(&self) -> usize {
        self.size[1] * self.size[2]
    }
}

const LAYOUTS: [Layout; 2] = [Layout::ColMajor, Layout::RowMajor];

/// Each of the sizes without padding by columns and by rows, and twice in random storage; and then
/// random sizes. y is never conjugated.
pub fn cases(seed: u64) -> Vec<Case> {
    let random = &mut Random::new(seed);
    let mut cases = Vec::new();
    let mut add = |size, [x, y]: [Storage; 2], repeats| {
        let seed = cases.len() as u64;
        cases.push(Case {
            size,
            x,
            y,
            repeats,
            seed,
        });
    };
    let varied = |size, random: &mut Random| [4, 2].map(|ops| Storage::random(size, ops, random));
    for size in SIZES {
        for layout in LAYOUTS {
            let plain = Storage {
                placement: Placement { layout, ..GUARDED },
                reversed: false,
            };
            add(size, [plain; 2], false);
        }
        for repeats in [false, true] {
            add(size, varied(size, random), repeats);
        }
    }
    for _ in 0..samples(12) {
        let size = random_size(random);
        add(size, varied(size, random), random.index(4) == 0);
    }
    cases
}

/// Counts that are about log-uniform, of up to 2¹⁵ entries together.
fn random_size(random: &mut Random) -> Index {
    let mut bits = 12;
    [(); 3].map(|()| {
        let power = random.index(bits + 1);
        bits -= power;
        (1 << power) + random.index(1 << power)
    })
}

impl Storage {
    /// With one of the first `ops` operations.
    fn random([_, cols, batches]: Index, ops: usize, random: &mut Random) -> Self {
        Self {
            placement: Placement {
                op: Op::ALL[random.index(ops)],
                layout: LAYOUTS[random.index(2)],
                pad: random.index(3),
                before: 8 + random.index(2),
                after: 8,
                batching: match random.index(3) {
                    0 if batches > 0 => Batching::List,
                    gap => Batching::Strided(gap / 2),
                },
            },
            reversed: cols == 1 && random.index(2) == 0,
        }
    }

    /// The values in the order of memory, or back.
    fn ordered(self, values: &Values) -> Values {
        let last = values.size[0].saturating_sub(1);
        values.map(|[row, col, batch], z| match self.reversed {
            true => values.get([last - row, col, batch]),
            false => z,
        })
    }

    /// An input among NaNs.
    pub fn input<T: Real>(self, device: &Device, values: &Values) -> Result<Operand<T>> {
        Operand::new(device, self.ordered(values).place(self.placement, NAN))
    }

    /// An output within guard bands.
    pub fn output<T: Real>(self, device: &Device, values: &Values) -> Result<Operand<T>> {
        Operand::new(device, self.ordered(values).place(self.placement, GUARD))
    }

    pub fn written<T: Real>(self, output: &Operand<T>, case: &Case) -> Result<Values> {
        Ok(self.ordered(&Values::written(output, case.size, case)?))
    }

    pub fn view<'a, T: Real>(self, input: &'a Input<'_, T>) -> Result<Columns<'a, Complex<T>>> {
        Ok(match self.reversed {
            true => input.view().col(0)?.reverse().into(),
            false => input.view().into(),
        })
    }

    pub fn view_mut<'a, T: Real>(
        self,
        output: &'a mut Output<'_, T>,
    ) -> Result<ColumnsMut<'a, Complex<T>>> {
        Ok(match self.reversed {
            true => output.view_mut().col(0)?.reverse().into(),
            false => output.view_mut().into(),
        })
    }
}
