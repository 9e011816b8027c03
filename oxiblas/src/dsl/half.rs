/// `f16` and `bf16`.
#[crate::gpu_module(device_only, track_caller)]
pub mod half {
    /// A 16-bit float with `FRACTION` bits after the point. Arithmetic is done in `f32`, and
    /// rounded once more.
    pub struct Half<const FRACTION: u32>(u16);
    /// IEEE half precision.
    pub type f16 = Half<10>;
    /// The upper half of an `f32`.
    pub type bf16 = Half<7>;

    impl f16 {
        pub fn from_f32(value: f32) -> Self {
            // SAFETY: arithmetic on registers, and the result has 16 bits.
            Half(unsafe {
                ptx!(
                    ".reg .b16 h;",
                    "cvt.rn.f16.f32 h, {value};",
                    "cvt.u32.u16 {out}, h;",
                    pure
                )
            })
        }

        pub fn to_f32(self) -> f32 {
            // SAFETY: arithmetic on registers.
            unsafe {
                ptx!(
                    ".reg .b16 h;",
                    "cvt.u16.u32 h, {self.0};",
                    "cvt.f32.f16 {out}, h;",
                    pure
                )
            }
        }
    }

    impl bf16 {
        /// Rounds with integers, since the instruction for it needs sm_80.
        pub fn from_f32(value: f32) -> Self {
            let bits = value.to_bits();
            let rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
            Half(if value.is_nan() {
                0x7fff
            } else {
                rounded as u16
            })
        }

        pub fn to_f32(self) -> f32 {
            f32::from_bits((self.0 as u32) << 16)
        }
    }

    impl<const FRACTION: u32> Half<FRACTION> {
        pub const ZERO: Self = Half(0);
        pub const ONE: Self = Half(0x3fff >> FRACTION << FRACTION);

        pub fn default() -> Self {
            Self::ZERO
        }

        pub fn from_bits(bits: u16) -> Self {
            Half(bits)
        }

        pub fn to_bits(self) -> u16 {
            self.0
        }

        pub fn add(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() + other.to_f32())
        }

        pub fn sub(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() - other.to_f32())
        }

        pub fn mul(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() * other.to_f32())
        }

        pub fn div(self, other: Self) -> Self {
            Self::from_f32(self.to_f32() / other.to_f32())
        }

        pub fn neg(self) -> Self {
            Half(self.0 ^ 0x8000)
        }

        pub fn eq(&self, other: &Self) -> bool {
            self.to_f32() == other.to_f32()
        }

        pub fn lt(self, other: Self) -> bool {
            self.to_f32() < other.to_f32()
        }

        pub fn le(self, other: Self) -> bool {
            self.to_f32() <= other.to_f32()
        }

        pub fn gt(self, other: Self) -> bool {
            other < self
        }

        pub fn ge(self, other: Self) -> bool {
            other <= self
        }
    }
}
