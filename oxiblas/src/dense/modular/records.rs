use crate::dense::region;

/// What the passes of a modular product hand to one another, and where it lies in the workspace.
#[crate::gpu_module(uses(region))]
pub mod records {
    use crate::dense::region::Region;

    /// Pairwise coprime, and -1 is a square modulo each. A call uses the first few.
    pub const MODULI: [u32; MOST_MODULI] = [
        241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97, 89,
    ];
    /// With one more, a scaled part would not fit in 64 bits.
    pub const MOST_MODULI: usize = 17;
    /// How many counts of moduli the device chooses among.
    pub const CHOICES: usize = 4;

    /// The count of moduli that a choice stands for, in precision `T`.
    pub const fn moduli<T>(choice: usize) -> usize {
        let count = choice + if size_of::<T>() == 4 { 7 } else { 15 };
        if count < MOST_MODULI {
            count
        } else {
            MOST_MODULI
        }
    }

    /// The side of the squares that are certified or refused as one. Lines and terms are padded to
    /// a multiple of it.
    pub const SQUARE: usize = 128;
    /// The lines that share one [`Bounds`].
    pub const GROUP: usize = 8;
    /// The rows and columns that share one minimum in a product of magnitudes.
    pub const CELL: [usize; 2] = [16, 64];
    /// The cells of a square.
    pub const CELLS: usize = SQUARE * SQUARE / (CELL[0] * CELL[1]);
    /// The rows and columns whose residues a warp stores at once, 16 bytes a lane.
    pub const CHUNK: [usize; 2] = [16, 32];

    /// The whole output, in squares. A *line* is a row of A or a column of B.
    #[derive(Clone, Copy, Debug)]
    pub struct Frame {
        /// The squares in a column.
        pub down: usize,
        /// The squares in a row.
        pub across: usize,
        /// The products.
        pub batches: usize,
        /// Whether the passes compute Bᵀ·Aᵀ, so that their columns are contiguous in the output.
        pub transposed: bool,
        /// The entries that the passes compute. In a triangle, each column is a row, conjugated.
        pub region: Region,
    }

    impl Frame {
        /// The squares of all batches.
        pub const fn squares(self) -> usize {
            self.down * self.across * self.batches
        }

        /// Those of them in the region.
        pub const fn wanted_squares(self) -> usize {
            match self.region.is_triangle() {
                true => (self.squares() + self.down * self.batches) / 2,
                false => self.squares(),
            }
        }

        /// The number of the square that holds an entry, in the order of the native kernel's marks.
        pub const fn square(self, batch: usize, row: usize, col: usize) -> usize {
            let (i, j) = (row / SQUARE, col / SQUARE);
            let within = if self.transposed {
                i * self.across + j
            } else {
                j * self.down + i
            };
            batch * self.down * self.across + within
        }

        /// The squares' worth of lines in a batch that are rows and not columns.
        const fn only_rows(self) -> usize {
            if self.region.is_triangle() {
                0
            } else {
                self.down
            }
        }

        /// The number of a row of A among all lines. A batch has its rows, then its columns.
        pub const fn row(self, batch: usize, row: usize) -> usize {
            batch * (self.only_rows() + self.across) * SQUARE + row
        }

        /// The number of a column of B.
        pub const fn col(self, batch: usize, col: usize) -> usize {
            self.row(batch, self.only_rows() * SQUARE + col)
        }
    }

    /// The part of the work that the workspace holds at one time. Sizes include the padding.
    ///
    /// A plane of operands has, for each batch, the rows and then the columns, each of `terms`
    /// bytes. A plane of results has, for each batch, its chunks column by column.
    ///
    /// Each line becomes a *pair* of lines of bytes, x + jy and x - jy, which make the products U and
    /// V. Conjugation exchanges the two. So on the diagonal of a Hermitian product V is Uᵀ, and a panel
    /// there is *folded*: a pair has one plane, with its halves as the rows and the columns.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Panel {
        /// Where it starts among the batches.
        pub batch: usize,
        /// Among the rows.
        pub row: usize,
        /// Among the columns.
        pub col: usize,
        /// Among the terms.
        pub term: usize,
        /// How many batches it has.
        pub batches: usize,
        /// How many rows.
        pub rows: usize,
        /// How many columns.
        pub cols: usize,
        /// How many terms.
        pub terms: usize,
        /// Whether its columns are the conjugates of its rows.
        pub folded: bool,
    }

    impl Panel {
        /// The lines that are read from the operands.
        pub const fn lines(self) -> usize {
            if self.folded {
                self.rows
            } else {
                self.rows + self.cols
            }
        }

        /// The planes of so many pairs.
        pub const fn planes(self, pairs: usize) -> usize {
            if self.folded { pairs } else { 2 * pairs }
        }

        /// The pair that a plane belongs to.
        pub const fn pair_of(self, plane: usize) -> usize {
            if self.folded { plane } else { plane / 2 }
        }

        /// The bytes from a line to the other of its pair, and to the same line of the next pair.
        pub const fn pitches(self) -> [usize; 2] {
            let other = if self.folded {
                self.rows * self.terms
            } else {
                self.operand_bytes()
            };
            [other, self.planes(1) * self.operand_bytes()]
        }

        /// The bytes of one plane of both operands.
        pub const fn operand_bytes(self) -> usize {
            self.batches * (self.rows + self.cols) * self.terms
        }

        /// The bytes of one plane of results.
        pub const fn result_bytes(self) -> usize {
            self.batches * self.rows * self.cols
        }

        /// Where the chunk with this corner starts, in bytes. `matrix` counts batches, then planes.
        pub const fn chunk(self, matrix: usize, row: usize, col: usize) -> usize {
            (matrix * self.cols + col) * self.rows + row * CHUNK[1]
        }
    }

    /// For each choice, the power of two that scales a line.
    pub type Exponents = [i16; CHOICES];

    /// Upper bounds for the real and imaginary parts of some lines, each in its line's own unit.
    #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
    pub struct Bounds {
        /// Of the 1-norm, before or after rounding. Infinite if a line is unfit.
        pub lengths: [f32; 2],
        /// For each choice, of what rounding changes in one entry.
        pub steps: [[f32; 2]; CHOICES],
    }

    /// The bits of one limb of a long integer.
    pub const LIMB_BITS: u32 = 41;
    /// A long integer as a sum of doubles, least first, each already shifted to its place.
    pub type Limbs = [f64; 3];

    /// For each limb, what U + V adds to the real part and U - V to the imaginary part.
    pub type Weights = [[f64; 2]; 3];

    /// The Chinese remainder theorem for one count of moduli, whose product is P.
    #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
    pub struct Basis {
        /// For each modulus, times 2^`WEIGHT_EXPONENT`.
        pub weights: [Weights; MOST_MODULI],
        /// P, times 2^[`SUM_EXPONENT`].
        pub product: Limbs,
        /// The reciprocal of that.
        pub reciprocal: f64,
    }

    /// The scale of the join's sums.
    pub const SUM_EXPONENT: i32 = -200;
    /// The join reads a small integer as a subnormal double, which divides it by 2^1074.
    pub const WEIGHT_EXPONENT: i32 = 1074 + SUM_EXPONENT;

    /// What the certificate has decided.
    #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
    pub struct Verdict {
        /// For each choice.
        pub bases: [Basis; CHOICES],
        /// For each modulus p, its inverse modulo 2^32 and 2^16 / p.
        pub factors: [[u32; 2]; MOST_MODULI],
        /// The count of moduli, or 0 if every square is refused.
        pub moduli: u32,
        /// Its place among the choices.
        pub choice: u32,
        /// The squares of the region.
        pub squares: u64,
        /// Those left to the native kernel.
        pub refused: u64,
        /// The blocks that have finished certifying.
        pub arrivals: u64,
    }

    /// All that is fixed for the whole product before it is cut into panels.
    #[derive(Clone, Copy, Debug)]
    pub struct Findings<'a> {
        /// The shape.
        pub frame: Frame,
        /// One for each line.
        pub lines: &'a [Exponents],
        /// For each square, 1 if it is refused and otherwise 0. Those of a triangle are mirrored.
        pub marks: &'a [u8],
        /// Just one.
        pub verdict: &'a [Verdict],
    }

    /// 2^`exponent`, which is a normal number.
    pub const fn two_to(exponent: i32) -> f64 {
        f64::from_bits(((1023 + exponent) as u64) << 52)
    }
}
