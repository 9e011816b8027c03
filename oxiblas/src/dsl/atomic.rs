/// Indivisible updates of global or shared memory, on numbers of 32 or 64 bits.
///
/// Each returns the old value, and orders memory across the device: a thread that sees the update
/// sees what its author wrote before. `add_relaxed` orders nothing, and `add_complex` does neither.
#[crate::gpu_module(device_only, track_caller)]
pub mod atomic {
    /// A type that atomic instructions take.
    pub trait Atomic {
        /// What PTX adds it as.
        type Addend;
    }

    impl Atomic for i32 {
        type Addend = u32;
    }
    impl Atomic for u32 {
        type Addend = u32;
    }
    impl Atomic for i64 {
        type Addend = u64;
    }
    impl Atomic for u64 {
        type Addend = u64;
    }
    impl Atomic for usize {
        type Addend = u64;
    }
    impl Atomic for f32 {
        type Addend = f32;
    }
    impl Atomic for f64 {
        type Addend = f64;
    }

    const fn bits<T>() -> usize {
        8 * size_of::<T>()
    }

    /// With floats, the result depends on the order of arrival, and an `f32` in global memory
    /// takes subnormal numbers as zero.
    pub fn add<T: Atomic>(place: &mut T, value: T) -> T {
        let value = value as T::Addend;
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.add.{value:type} {out}, {place}, {value};") }
    }

    /// A faster `add` that orders no other memory: for counts and histograms.
    pub fn add_relaxed<T: Atomic>(place: &mut T, value: T) -> T {
        let value = value as T::Addend;
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.relaxed.gpu.{place:space}.add.{value:type} {out}, {place}, {value};") }
    }

    /// `add_relaxed` on each part by itself: for gridding and other scattered sums.
    pub fn add_complex<T: Atomic>(place: &mut Complex<T>, value: Complex<T>) {
        add_relaxed(&mut place.re, value.re);
        add_relaxed(&mut place.im, value.im);
    }

    pub fn min<T: Atomic + Integer>(place: &mut T, value: T) -> T {
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.min.{value:type} {out}, {place}, {value};") }
    }

    pub fn max<T: Atomic + Integer>(place: &mut T, value: T) -> T {
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.max.{value:type} {out}, {place}, {value};") }
    }

    pub fn and<T: Atomic + Integer>(place: &mut T, value: T) -> T {
        let bits = bits::<T>();
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.and.b{bits} {out}, {place}, {value};") }
    }

    pub fn or<T: Atomic + Integer>(place: &mut T, value: T) -> T {
        let bits = bits::<T>();
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.or.b{bits} {out}, {place}, {value};") }
    }

    pub fn xor<T: Atomic + Integer>(place: &mut T, value: T) -> T {
        let bits = bits::<T>();
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.xor.b{bits} {out}, {place}, {value};") }
    }

    pub fn swap<T: Atomic>(place: &mut T, value: T) -> T {
        let bits = bits::<T>();
        // SAFETY: it touches only the `T` behind the reference.
        unsafe { ptx!("atom.acq_rel.gpu.{place:space}.exch.b{bits} {out}, {place}, {value};") }
    }

    /// Writes `new` if the place holds the bits of `expected`.
    pub fn compare_exchange<T: Atomic>(place: &mut T, expected: T, new: T) -> T {
        let bits = bits::<T>();
        // SAFETY: it touches only the `T` behind the reference.
        unsafe {
            ptx!("atom.acq_rel.gpu.{place:space}.cas.b{bits} {out}, {place}, {expected}, {new};")
        }
    }

    /// Orders this thread's earlier accesses before its later ones, across the device.
    pub fn fence() {
        // SAFETY: it touches no memory.
        unsafe { ptx!("fence.acq_rel.gpu;") }
    }
}
