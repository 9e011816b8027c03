use super::records;

/// Directed rounding, and arithmetic on the bytes of words.
#[crate::gpu_module(device_only, uses(records))]
pub mod arithmetic {
    // SAFETY: all the PTX in this module is arithmetic on registers.

    /// `a + b`, rounded up.
    pub fn add_up<T: Real>(a: T, b: T) -> T {
        unsafe { ptx!("add.rp.{a:type} {out}, {a}, {b};", pure) }
    }

    /// `a * b + c`, rounded up.
    pub fn mul_add_up<T: Real>(a: T, b: T, c: T) -> T {
        unsafe { ptx!("fma.rp.{a:type} {out}, {a}, {b}, {c};", pure) }
    }

    /// `a * b`, rounded down.
    pub fn mul_down<T: Real>(a: T, b: T) -> T {
        unsafe { ptx!("mul.rm.{a:type} {out}, {a}, {b};", pure) }
    }

    /// The least `f32` that is not below `value`.
    pub fn narrow_up(value: f64) -> f32 {
        unsafe { ptx!("cvt.rp.f32.f64 {out}, {value};", pure) }
    }

    /// The greatest `f32` that is not above `value`.
    pub fn convert_down(value: i64) -> f32 {
        unsafe { ptx!("cvt.rm.f32.s64 {out}, {value};", pure) }
    }

    /// The nearest integer.
    pub fn nearest<T: Real>(value: T) -> i64 {
        unsafe { ptx!("cvt.rni.s64.{value:type} {out}, {value};", pure) }
    }

    /// `start` plus the products of the unsigned `bytes` with the signed bytes of `weights`.
    pub fn dot(bytes: u32, weights: u32, start: u32) -> u32 {
        unsafe { ptx!("dp4a.u32.s32 {out}, {bytes}, {weights}, {start};", pure) }
    }

    /// The same with signed `digits`.
    pub fn signed_dot(digits: u32, weights: u32, start: u32) -> u32 {
        unsafe { ptx!("dp4a.s32.s32 {out}, {digits}, {weights}, {start};", pure) }
    }

    /// Each hexadecimal digit of `picks` names a byte: 0 to 3 of `low`, or 4 to 7 of `high`.
    pub fn permute(low: u32, high: u32, picks: u32) -> u32 {
        unsafe { ptx!("prmt.b32 {out}, {low}, {high}, {picks};", pure) }
    }

    /// Byte `byte` of each of four words.
    pub fn gather([a, b, c, d]: [u32; 4], byte: u32) -> u32 {
        let picks = 0x40 + 0x11 * byte;
        permute(permute(a, b, picks), permute(c, d, picks), 0x5410)
    }

    /// The lowest byte of each word.
    pub fn low_bytes(words: [u32; 8]) -> u64 {
        let halves: [u32; 2] =
            array::from_fn(|half| gather(array::from_fn(|i| words[4 * half + i]), 0));
        transmute(halves)
    }

    /// Four residues modulo `p`, each in `0..=p`, from the bytes that stand for them in a plane of
    /// results.
    ///
    /// A residue r is kept as the first 8 bits of the fraction r / p. Neighbouring residues are more
    /// than one such step apart, so the fraction may be off by 0.029 / p and still be read right.
    pub fn decode(fractions: u32, p: u32) -> u32 {
        let nearest = |pair: u32| pair * p + (p / 2 + 128) * 0x1_0001;
        let (even, odd) = (fractions & 0x00ff_00ff, permute(fractions, 0, 0x4341));
        permute(nearest(even), nearest(odd), 0x7351)
    }

    /// `table[index]` by comparisons, since indexing would move the table to local memory.
    pub fn select<T, const N: usize>(table: [T; N], index: u32) -> T {
        let mut found = table[0];
        for at in 1..N {
            found = if index == at as u32 { table[at] } else { found };
        }
        found
    }

    impl Findings<'_> {
        /// The power of two that scales a line, for the count of moduli that was chosen.
        ///
        /// # Safety
        /// The findings are complete, and have this line.
        #[unchecked]
        pub unsafe fn exponent(self, line: usize) -> i32 {
            self.lines[line][self.verdict[0].choice as usize] as i32
        }
    }
}
