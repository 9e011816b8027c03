//! The ways to store the operands of a planar product.

use oxiblas::{Layout, Op};
use oxiblas_suite::operand::{Batching, Index, Placement};
use oxiblas_suite::random::Random;

pub const LAYOUTS: [Layout; 2] = [Layout::ColMajor, Layout::RowMajor];

/// How one operand is stored, whatever its size. Each line has padding after it.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub op: Op,
    pub layout: Layout,
    /// Whether lines start at multiples of 16 bytes, or else at odd elements.
    pub is_aligned: bool,
    pub is_list: bool,
}

impl Stored {
    pub fn placement(self, [rows, cols, _]: Index) -> Placement {
        let Self { op, layout, .. } = self;
        let contiguous = match op.transposes() == (layout == Layout::ColMajor) {
            true => cols,
            false => rows,
        };
        let (pad, margin) = match self.is_aligned {
            true => (8 - contiguous % 8, 8),
            false => (1 + contiguous % 2, 1),
        };
        Placement {
            op,
            layout,
            pad,
            before: margin,
            after: margin,
            batching: match self.is_list {
                true => Batching::List,
                false => Batching::Strided(margin),
            },
        }
    }
}

/// That of A, B and C.
#[derive(Clone, Copy, Debug)]
pub struct Storage(pub [Stored; 3]);

impl Storage {
    pub const ALIGNED: Self = Self::plain(true);
    pub const ODD: Self = Self::plain(false);

    const fn plain(is_aligned: bool) -> Self {
        let stored = Stored {
            op: Op::N,
            layout: Layout::ColMajor,
            is_aligned,
            is_list: false,
        };
        Self([stored; 3])
    }

    /// Any of them, but that C has no operation.
    pub fn random(random: &mut Random) -> Self {
        Self([4, 4, 1].map(|ops| Stored {
            op: Op::ALL[random.index(ops)],
            layout: LAYOUTS[random.index(2)],
            is_aligned: random.index(3) > 0,
            is_list: random.index(4) == 0,
        }))
    }

    pub fn with_ops(mut self, a: Op, b: Op) -> Self {
        (self.0[0].op, self.0[1].op) = (a, b);
        self
    }

    pub fn with_c(mut self, layout: Layout) -> Self {
        self.0[2].layout = layout;
        self
    }

    pub fn in_both_layouts(self) -> [Self; 2] {
        LAYOUTS.map(|layout| self.with_c(layout))
    }

    pub fn listed(mut self) -> Self {
        self.0.iter_mut().for_each(|stored| stored.is_list = true);
        self
    }
}
