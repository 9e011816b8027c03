//! Structs, arrays, references, generics and traits.

both! { arrays: [u32; 4] -> [[u32; 4]; 4] {
    fn sort(values: &mut [u32]) {
        for end in 1..values.len() {
            let mut i = end;
            while i > 0 && values[i - 1] > values[i] {
                values.swap(i - 1, i);
                i -= 1;
            }
        }
    }

    fn checksum(values: &[u32]) -> u32 {
        let mut sum = 0u32;
        for (i, &value) in values.iter().enumerate().rev() {
            sum = sum.wrapping_mul(3) ^ value ^ i as u32;
        }
        sum
    }

    const PRIMES: [u32; 5] = [2, 3, 5, 7, 11];

    pub fn f(input: [u32; 4]) -> [[u32; 4]; 4] {
        let mut sorted = input;
        sort(&mut sorted);
        let mut counts = [[0u8; 2]; 2];
        for value in input {
            counts[value as usize & 1][value as usize >> 1 & 1] += 1;
        }
        let mut halved = input;
        for value in halved[1..].iter_mut() {
            *value /= 2;
        }
        let [first, .., last] = input;
        let cut = first as usize % 5;
        [
            sorted,
            [counts[0][0] as u32, counts[0][1] as u32, counts[1][0] as u32, counts[1][1] as u32],
            halved,
            [checksum(&input[..cut]), checksum(&input[1..=2]), PRIMES[last as usize % 5], (input == sorted) as u32],
        ]
    }
}}

both! { references: [u32; 3] -> [u32; 6] {
    fn larger<'a>(a: &'a mut u32, b: &'a mut u32) -> &'a mut u32 {
        if *a > *b { a } else { b }
    }

    pub fn f([mut a, mut b, c]: [u32; 3]) -> [u32; 6] {
        *larger(&mut a, &mut b) = 7;
        let values = [a, b, c, 1, 2];
        let mut best = &values[0];
        for value in &values {
            if value % 16 > *best % 16 {
                best = value;
            }
        }
        let mut rest: &[u32] = &values;
        while !rest.is_empty() && rest[0] % 3 != 2 {
            rest = &rest[1..];
        }
        let mut pair = (a, b);
        let (left, right) = &mut pair;
        *left ^= *right;
        [a, b, *best, rest.len() as u32, pair.0, pair.1]
    }
}}

both! { mapped_references: [u32; 3] -> [u32; 2] {
    pub fn f(input: [u32; 3]) -> [u32; 2] {
        let ends = [0, 2].map(|at: usize| &input[at]);
        ends.map(|end| *end ^ input[1])
    }
}}

both! { structs: [i32; 4] -> [i64; 6] {
    #[derive(Clone, Copy, PartialEq)]
    struct Mixed { flag: bool, small: i8, wide: i64, pair: (u16, f32) }

    #[derive(Clone, Copy)]
    struct Meters(i32);

    impl core::ops::Add for Meters {
        type Output = Self;
        fn add(self, other: Self) -> Self { Meters(self.0.wrapping_add(other.0)) }
    }

    impl Mixed {
        fn new(x: i32) -> Self {
            Self { wide: x as i64 * 3, flag: x % 2 == 0, small: x as i8, pair: (x as u16, x as f32) }
        }

        fn flip(&mut self) {
            self.flag = !self.flag;
            self.pair.0 ^= 0xff00;
        }
    }

    pub fn f([a, b, c, d]: [i32; 4]) -> [i64; 6] {
        let mut chosen = if a < b { Mixed::new(a) } else { Mixed { small: -1, ..Mixed::new(b) } };
        if c > 0 {
            chosen.flip();
        }
        // Indexed at run time, these pass through memory.
        let all = [chosen, Mixed::new(c), Mixed::new(d)];
        let Mixed { flag, small, wide, pair: (short, real) } = all[d as usize % 3];
        let Meters(length) = Meters(a) + Meters(b);
        let z = if flag { Complex::new(a, b) } else { Complex::new(c, d) };
        [small as i64 + wide, short as i64 + real as i64, length as i64, z.re as i64, z.im as i64, (all[0] == all[1]) as i64]
    }
}}

both! { generics: [u32; 3] -> [u64; 4] {
    trait Widen: Copy {
        type Wide;
        const BITS_USED: u32;
        fn widen(self) -> Self::Wide;
        fn describe(self) -> u64 { Self::BITS_USED as u64 * 1000 }
    }

    impl Widen for u8 {
        type Wide = u16;
        const BITS_USED: u32 = 8;
        fn widen(self) -> u16 { self as u16 * 257 }
    }

    impl Widen for u32 {
        type Wide = u64;
        const BITS_USED: u32 = 32;
        fn widen(self) -> u64 { (self as u64) << 20 }
        fn describe(self) -> u64 { self as u64 }
    }

    struct Ring<T, const N: usize> { items: [T; N], next: usize }

    impl<T: Widen, const N: usize> Ring<T, N> {
        fn push(&mut self, item: T) {
            self.items[self.next % N] = item;
            self.next += 1;
        }

        fn oldest(&self) -> T::Wide {
            self.items[self.next % N].widen()
        }
    }

    pub fn f([a, b, c]: [u32; 3]) -> [u64; 4] {
        let mut bytes = Ring { items: [0u8; 3], next: 0 };
        let mut words = Ring::<u32, 2> { items: [1, 2], next: 1 };
        for i in 0..c % 6 {
            bytes.push((a >> i) as u8);
            words.push(b >> i);
        }
        [bytes.oldest() as u64, words.oldest(), (a as u8).describe(), b.describe()]
    }
}}

both! { inherent_methods_come_first: [u32; 3] -> [u32; 3] {
    trait Longer {
        fn len(&self) -> usize { 100 }
    }
    impl Longer for [u32] {}

    struct Flag(u32);

    impl Flag {
        /// The library has a private method of this name on every type.
        fn conj_if(self, flip: bool) -> u32 { self.0 ^ flip as u32 }
    }

    pub fn f(input: [u32; 3]) -> [u32; 3] {
        let (slice, mut all): (&[u32], u32) = (&input, 0);
        for value in slice {
            all ^= value;
        }
        [slice.len() as u32, all, Flag(input[0]).conj_if(true)]
    }
}}

both! { defaults_and_unnamed_parameters: [u8; 2] -> [u32; 4] {
    #[derive(Clone, Copy, Default)]
    enum Gain { Low, #[default] High }

    struct Offset(u32);

    impl Default for Offset {
        fn default() -> Self { Self(40) }
    }

    #[derive(Default)]
    struct Setting<T> { gains: [Gain; 2], offset: Offset, last: Option<T>, state: (bool, Complex<f32>), level: T }

    trait Window {
        fn at(&self, x: u8) -> u32;
    }

    impl Window for Setting<u32> {
        fn at(&self, x: u8) -> u32 {
            self.gains[x as usize % 2] as u32 + self.offset.0 + self.level + self.last.unwrap_or(3) + self.state.0 as u32
        }
    }

    fn scaled<const N: u32>(window: &impl Window, x: u8) -> u32 {
        N * window.at(x)
    }

    pub fn f([a, b]: [u8; 2]) -> [u32; 4] {
        let set = Setting { gains: [Gain::Low, Gain::default()], level: a as u32, ..Default::default() };
        let class = match (a, b) {
            (small @ 0..=9, _) => small,
            pair @ (10.., 0..100) => pair.1,
            (10.., 100..) => 255,
        };
        [scaled::<2>(&set, b), Window::at(&Setting::<u32>::default(), a), set.state.1.re as u32, class as u32]
    }
}}
