/// The entries of its output that a product computes.
#[crate::gpu_module]
pub mod region {
    /// All of a product, or one triangle of a Hermitian product A·Aᴴ with its diagonal.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Region {
        /// Every entry.
        Whole,
        /// Those whose row is at most their column.
        Upper,
        /// Those whose row is at least their column.
        Lower,
    }

    impl Region {
        /// Whether the product is Hermitian: its diagonal is real, and so are its factors.
        pub const fn is_triangle(self) -> bool {
            self as u32 != Self::Whole as u32
        }

        /// Whether it has any of the `rows` × `cols` entries from (`row`, `col`) on.
        pub const fn touches(self, [row, col]: [usize; 2], [rows, cols]: [usize; 2]) -> bool {
            let (upper, lower) = (
                self as u32 == Self::Upper as u32,
                self as u32 == Self::Lower as u32,
            );
            (!upper | (row < col + cols)) & (!lower | (col < row + rows))
        }

        /// Whether it has this entry.
        pub const fn contains(self, row: usize, col: usize) -> bool {
            self.touches([row, col], [1, 1])
        }

        /// The same entries of the transpose, if `transposed`.
        pub const fn transposed_if(self, transposed: bool) -> Self {
            match (self, transposed) {
                (Self::Upper, true) => Self::Lower,
                (Self::Lower, true) => Self::Upper,
                _ => self,
            }
        }
    }

    /// A region as a tile sees it, in few registers.
    #[device_only]
    pub struct Edge {
        /// The depth of the tile's corner, and what a step down adds to it.
        corner: i32,
        slope: i32,
    }

    #[device_only]
    impl Region {
        /// For a tile from (`row`, `col`) on, of fewer than 2²⁹ rows and columns.
        pub fn edge(self, row: usize, col: usize) -> Edge {
            let below = (row as isize - col as isize).clamp(-(1 << 30), 1 << 30) as i32;
            let slope = (self == Self::Lower) as i32 - (self == Self::Upper) as i32;
            Edge {
                corner: if slope == 0 { 1 } else { slope * below },
                slope,
            }
        }
    }

    impl Edge {
        /// Positive inside the region, 0 on the diagonal of a triangle, and negative outside.
        pub fn depth(self, row: u32, col: u32) -> i32 {
            self.corner + self.slope * (row as i32 - col as i32)
        }
    }
}
