//! Which item a name means.

use oxiblas::{Buffer, Device, Grid, Result, gpu_kernel, gpu_module};

both! { methods_of_bounds: [i32; 1] -> [i32; 12] {
    trait Near: Copy {
        const BITS: u32;
        fn abs(self) -> i32;
        fn twice(self) -> i32 { self.abs().wrapping_mul(2) }
    }

    trait Far: Copy {
        fn abs(self) -> i32;
    }

    trait Nearer: Near {}

    impl Near for i32 {
        const BITS: u32 = 5;
        fn abs(self) -> i32 { self ^ 1 }
    }

    impl Far for i32 {
        fn abs(self) -> i32 { self ^ 1000 }
    }

    impl Nearer for i32 {}

    fn near<T: Nearer>(x: T) -> i32 { x.abs() ^ T::BITS as i32 }

    fn far<T>(x: T) -> i32 where T: Far { T::abs(x) }

    fn mixed<T: Near, U: Far>(t: T, u: &[U], own: i32) -> [i32; 5] {
        [t.abs(), u[0].abs(), own.abs(), U::abs(u[0]), <i32>::abs(own) ^ i32::BITS as i32]
    }

    pub fn f([x]: [i32; 1]) -> [i32; 12] {
        let x = x / 2;
        let [a, b, c, d, e] = mixed(x, &[x], x);
        [x.abs(), near(x), far(x), x.twice(), <i32 as Far>::abs(x), <i32 as Near>::abs(x), i32::BITS as i32, a, b, c, d, e]
    }
}}

both! { scopes: [u32; 2] -> [u32; 5] {
    fn swap(a: &mut u32, b: &mut u32) {
        (*a, *b) = (*b / 2, *a / 2);
    }

    fn array(x: u32) -> u32 { x ^ 5 }

    pub fn f([mut a, mut b]: [u32; 2]) -> [u32; 5] {
        const STEP: u32 = 1;
        const TWO_STEPS: u32 = 2 * STEP;
        let inner = {
            const STEP: u32 = 10;
            TWO_STEPS + STEP + [0u8; TWO_STEPS as usize].len() as u32
        };
        core::mem::swap(&mut a, &mut b);
        let [first, _] = core::array::from_fn(|i| array(a) >> i);
        swap(&mut a, &mut b);
        debug_assert!(a <= u32::MAX / 2);
        [inner, first, a, b, std::cmp::min(a, b)]
    }
}}

both! { operators: [i32; 4] -> [i32; 6] {
    #[derive(Clone, Copy)]
    struct Pair([i32; 2]);

    impl core::ops::Mul<i32> for Pair {
        type Output = Self;
        fn mul(self, k: i32) -> Self::Output { Pair(self.0.map(|x| x.wrapping_mul(k))) }
    }

    impl core::ops::Mul for Pair {
        type Output = i32;
        fn mul(self, other: Self) -> Self::Output { self[false] & other[true] }
    }

    impl core::ops::Index<bool> for Pair {
        type Output = i32;
        fn index(&self, second: bool) -> &i32 { &self.0[second as usize] }
    }

    impl core::ops::IndexMut<bool> for Pair {
        fn index_mut(&mut self, second: bool) -> &mut i32 { &mut self.0[second as usize] }
    }

    impl PartialEq for Pair {
        fn eq(&self, other: &Self) -> bool { self[false] % 2 == other[false] % 2 }
    }

    impl From<Pair> for i32 {
        fn from(pair: Pair) -> i32 { pair[true] }
    }

    #[derive(PartialEq)]
    struct Tagged { pairs: [Pair; 2], tag: bool }

    pub fn f([a, b, c, d]: [i32; 4]) -> [i32; 6] {
        let mut pairs = [Pair([a, b]) * 3, Pair([c, d]).clone()];
        pairs[1][a < b] ^= 8;
        pairs[0][c < d] = d;
        let [p, q] = pairs;
        let same = Tagged { pairs, tag: true } == Tagged { pairs: [q, p], tag: b > 0 };
        [p[false], q[true], p * q, same as i32, ((p, 1) != (q, 1)) as i32, q.into()]
    }
}}

#[gpu_module]
mod helpers {
    pub fn rotate(x: u32) -> u32 {
        x.rotate_left(4)
    }

    pub fn thread(x: u32) -> u32 {
        x + 1
    }
}

#[gpu_kernel(T = [u32], threads = 2, uses(helpers))]
fn rotate<T>(x: &mut [T]) {
    const OFFSET: u32 = 100;
    struct Word(u32);
    fn shifted(word: Word) -> u32 {
        word.0 + OFFSET
    }
    x[thread::x()] = shifted(Word(thread(rotate(x[thread::x()]))));
}

struct RotateVariant(rotate<u32>);

#[test]
fn a_kernel_hides_no_name() -> Result<()> {
    let device = Device::auto()?;
    let mut x = Buffer::from_slice(&device, &[1, 2])?;
    let kept = RotateVariant(rotate::variant()?);
    kept.0.launch(&device, Grid::blocks(1), &mut x)?;
    assert_eq!(x.to_vec()?, [117, 133]);
    Ok(())
}
