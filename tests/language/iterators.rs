//! Iterators, and the methods of slices.

both! { adapters: [u32; 5] -> [u32; 12] {
    fn mix(hash: u32, value: u32) -> u32 {
        hash.wrapping_mul(31).wrapping_add(value)
    }

    pub fn f(input: [u32; 5]) -> [u32; 12] {
        let (short, n) = (&input[..input[0] as usize % 6], input[1] as usize % 7);
        let mut pairs = 0;
        for (i, (a, b)) in short.iter().rev().zip(&input[1..]).enumerate().skip(1) {
            if *a % 4 == 0 {
                continue;
            }
            pairs = mix(pairs, a ^ b ^ i as u32);
            if b % 8 == 0 {
                break;
            }
        }
        let (low, high) = (input[2] as i8, input[3] as i8);
        let mut scaled = input;
        for (value, factor) in scaled.iter_mut().skip(n).zip(2u32..) {
            *value = value.wrapping_mul(factor);
        }
        [
            pairs,
            short.iter().map(|x| x % 100).sum(),
            (1..=n as u32).product(),
            (low..high).step_by(n + 1).rev().fold(0, |hash, i| mix(hash, i as u32)),
            (low..=high).rev().skip(n).take(3).fold(0, |hash, i| mix(hash, i as u32)),
            input.iter().filter(|x| *x % 2 == 0).count() as u32,
            short.iter().copied().max().unwrap_or(7) ^ input.into_iter().min().unwrap(),
            input.iter().filter(|x| **x > 9).position(|x| x % 3 == 0).map_or(9, |at| at as u32),
            short.iter().any(|&x| x > 1000) as u32 + 2 * short.iter().all(|x| x % 2 == 1) as u32,
            scaled.into_iter().filter_map(|x| x.checked_sub(50)).reduce(mix).unwrap_or_default(),
            (low..high).contains(&(input[4] as i8)) as u32 + 2 * (0.0..=1.0).contains(&(n as f32)) as u32,
            input.iter().map(|x| x >> 4).enumerate().fold(0, |hash, (i, x)| mix(hash, x + i as u32)),
        ]
    }
}}

both! { own_iterators: [u32; 3] -> u32 {
    struct Taps([u32; 3]);

    impl Taps {
        fn iter(&self) -> impl Iterator<Item = u32> {
            self.0.iter().rev().map(|tap| tap / 4)
        }
    }

    pub fn f(input: [u32; 3]) -> u32 {
        let (taps, mut hash) = (Taps(input), 0);
        for (i, tap) in taps.iter().enumerate() {
            hash ^= tap >> i;
        }
        hash
    }
}}

both! { closures_run_as_often_as_in_std: [u32; 4] -> [u32; 4] {
    pub fn f(input: [u32; 4]) -> [u32; 4] {
        let (mut mapped, mut tested) = (0, 0);
        let mut rest = input.iter().map(|x| { mapped += 1; x % 16 }).take(3);
        let found = rest.any(|x| { tested += 1; x > 9 });
        let after: u32 = rest.sum();
        [mapped, tested, found as u32, after]
    }
}}

both! { sums_of_floats: [f32; 4] -> [f32; 5] {
    pub fn f(input: [f32; 4]) -> [f32; 5] {
        let z: Complex<f32> = input.chunks_exact(2).map(|pair| Complex::new(pair[0], pair[1])).sum();
        let signs = input.iter().filter(|x| **x <= 0.0).sum::<f32>();
        [z.re, z.im, signs, input.iter().product(), input.windows(2).map(|w| w[1] - w[0]).sum()]
    }
}}

both! { slices: [u16; 6] -> [[u16; 6]; 4] {
    pub fn f(input: [u16; 6]) -> [[u16; 6]; 4] {
        let (cut, size) = (input[0] as usize % 7, input[1] as usize % 4 + 1);
        let mut turned = input;
        let (front, back) = turned.split_at_mut(cut);
        front.reverse();
        back.fill(input.contains(&0) as u16);
        let mut heads = [0; 6];
        for (head, chunk) in heads.iter_mut().zip(input.chunks(size)) {
            *head = chunk.last().unwrap() ^ chunk.len() as u16;
        }
        let mut swapped = [0; 6];
        swapped[..cut].copy_from_slice(input.split_at(6 - cut).1);
        for pair in swapped.chunks_exact_mut(size) {
            pair.swap(0, size - 1);
        }
        let mut marked = input;
        if let Some(value) = marked.get_mut(input[2] as usize % 9) {
            *value = input[..cut].first().copied().unwrap_or(3);
        }
        [turned, heads, swapped, marked]
    }
}}

both! { searches: [i32; 4] -> [usize; 6] {
    fn points(input: &[i32]) -> impl Iterator<Item = Complex<f32>> {
        input.windows(2).map(|pair| Complex::new(pair[0] as f32, pair[1] as f32))
    }

    fn nearest(distances: impl Iterator<Item = f32>) -> usize {
        let least = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        least.expect("there is a point").0
    }

    pub fn f(input: [i32; 4]) -> [usize; 6] {
        let z = [Complex::new(input[0] as f32, 1.0), Complex::new(2.0, input[1] as f32)];
        let order = (input[0] as f64).partial_cmp(&(input[1] as f64).sqrt());
        [
            nearest(points(&input).map(|z| z.re * z.im)),
            nearest(z.iter().map(Complex::norm_sqr)),
            (0..4).max_by(|&a, &b| (input[a] % 3).cmp(&(input[b] % 3))).unwrap(),
            (1..4).find(|&i| input[i] < input[i - 1]).unwrap_or(0),
            (order == Some(std::cmp::Ordering::Less)) as usize + 2 * order.is_none() as usize,
            9usize.checked_add_signed(input[2] as isize).unwrap_or(7usize.wrapping_add_signed(input[3] as isize)),
        ]
    }
}}
