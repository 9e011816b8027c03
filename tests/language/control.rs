//! Branches, loops, closures and the order of evaluation.

both! { loops: [u32; 3] -> [u32; 8] {
    pub fn f([a, b, c]: [u32; 3]) -> [u32; 8] {
        let mut out = [0u32; 8];
        let mix = |hash: u32, value: u32| hash.wrapping_mul(31).wrapping_add(value);
        for i in a % 7..b % 23 {
            out[0] = mix(out[0], i);
        }
        for i in (a % 7..=b % 23).rev().step_by(c as usize % 4 + 1) {
            out[1] = mix(out[1], i);
        }
        // These would overflow if they stepped before they tested.
        for i in (a as u8).max(240)..=255 {
            out[2] = mix(out[2], i as u32);
        }
        for i in (u32::MAX - a % 50..u32::MAX).step_by(b as usize + 1) {
            out[3] = mix(out[3], i);
        }
        for i in (a as i8..b as i8).step_by(9) {
            out[4] = mix(out[4], i as u32);
        }
        let (mut n, mut steps) = (a % 1000 + 1, 0);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        out[5] = steps;
        'rows: for row in 0..6 {
            for col in 0..c % 9 {
                if (row + col) % 5 == b % 5 {
                    continue 'rows;
                }
                if row * col > a % 30 {
                    break 'rows;
                }
                out[6] = mix(out[6], row * 10 + col);
            }
        }
        let (mut x, mut y) = (a % 10, 1);
        out[7] = loop {
            (x, y) = (y, x + y);
            if y > b % 5000 {
                break x;
            }
        };
        out
    }
}}

both! { variables_found_late: [u32; 1] -> [u32; 4] {
    /// Each variable changes only once the one before it is known to.
    pub fn f([a]: [u32; 1]) -> [u32; 4] {
        let (mut i, mut first, mut second, mut third) = (0, 0, 0, 0);
        while i < a % 12 {
            if second > 1 {
                third += 1;
            }
            if first > 1 {
                second += 1;
            }
            if i > 1 {
                first += 1;
            }
            i += 1;
        }
        [i, first, second, third]
    }
}}

both! { early_exits: [i32; 2] -> [i32; 5] {
    fn classify(a: i32, b: i32, visits: &mut i32) -> i32 {
        if a < 0 {
            return -1;
        }
        *visits += 1;
        for bit in 0..8 {
            if b >> bit & 1 == 1 {
                return bit;
            }
            *visits += 10;
        }
        99
    }

    fn incremented(mut x: i32) -> i32 {
        x = x.wrapping_add(1);
        x
    }

    pub fn f([a, b]: [i32; 2]) -> [i32; 5] {
        let mut visits = 0;
        let class = classify(a, b, &mut visits);
        let label = 'found: {
            if a == b {
                break 'found 1;
            }
            if a % 2 == 0 {
                break 'found 2;
            }
            3
        };
        [class, visits, label, incremented(a), a]
    }
}}

both! { evaluation_order: [u32; 2] -> [u32; 8] {
    fn next(counter: &mut u32) -> u32 {
        *counter += 1;
        *counter
    }

    pub fn f([a, b]: [u32; 2]) -> [u32; 8] {
        let mut n = a % 100;
        let difference = (next(&mut n) * 100) - next(&mut n);
        let both = b % 2 == 0 && next(&mut n) % 2 == 0;
        let either = b % 3 == 0 || next(&mut n) % 2 == 0;
        let before = n + { n += 5; n };
        n += { n *= 2; 1 };
        let mut cells = [0; 4];
        cells[next(&mut n) as usize % 4] = next(&mut n);
        let shadowed = { let n = n + 1; let n = n * 2; n };
        [difference, both as u32, either as u32, before, n, cells[0], cells[3], shadowed]
    }
}}

both! { a_sum_reads_its_left_side_last: [i16; 2] -> [f32; 2] {
    pub fn f([a, b]: [i16; 2]) -> [f32; 2] {
        let mut z = [Complex::new(a as f32, 1.0)];
        let (at, w) = (z.as_mut_ptr(), Complex::new(2.0, b as f32));
        unsafe {
            *at += { (*at).im = 5.0; w };
            *at -= { (*at).re *= 2.0; w } * Complex::new(0.0, 1.0);
        }
        [z[0].re, z[0].im]
    }
}}

both! { matches: [i16; 2] -> [i32; 4] {
    #[derive(Clone, Copy, PartialEq)]
    enum Sign { Minus, Zero, Plus }
    const LUCKY: i16 = 7;

    fn sign(x: i16) -> Sign {
        match x {
            i16::MIN..0 => Sign::Minus,
            0 => Sign::Zero,
            1.. => Sign::Plus,
        }
    }

    pub fn f([a, b]: [i16; 2]) -> [i32; 4] {
        let first = match a {
            LUCKY => 0,
            -3..=-1 | 10 | 20 => 1,
            n if n % 2 == 0 => n as i32,
            _ => 2,
        };
        let second = match (sign(a), sign(b), a < b) {
            (Sign::Zero, ..) | (_, Sign::Zero, _) => 0,
            (x, y, true) if x == y => 1,
            (Sign::Minus, _, _) => 2,
            (Sign::Plus, _, true) => 3,
            (Sign::Plus, _, false) => 4,
        };
        [first, second, sign(a) as i32, (sign(a) != sign(b)) as i32]
    }
}}

both! { closures: [u32; 2] -> [u32; 6] {
    fn twice(f: impl Fn(u32) -> u32, x: u32) -> u32 {
        f(f(x))
    }

    fn repeat<F>(times: u32, mut f: F) where F: FnMut(u32) {
        for i in 0..times {
            f(i);
        }
    }

    fn adder(amount: u32) -> impl Fn(u32) -> u32 {
        move |x| x.wrapping_add(amount)
    }

    fn halve(x: u32) -> u32 {
        x / 2
    }

    pub fn f([a, b]: [u32; 2]) -> [u32; 6] {
        let mut total = 0;
        repeat(a % 9, |i| total += i * i);
        let mut offset = b % 10;
        let frozen = move |x| x + offset;
        offset += 100;
        let guarded = |x: u32| {
            if x > 50 {
                return 0;
            }
            x + 1
        };
        [total, twice(adder(b), a), twice(halve, a), frozen(1), offset, twice(guarded, b % 60)]
    }
}}
