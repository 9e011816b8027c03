//! `Option`, and patterns in conditions.

use oxiblas::{Buffer, Device, Grid, Result, gpu_kernel};

both! { patterns: [i8; 3] -> [i32; 8] {
    fn halve(x: i8) -> Option<i8> {
        if x % 2 == 0 { Some(x / 2) } else { None }
    }

    fn quarter_sum(a: i8, b: i8) -> Option<i8> {
        halve(halve(a.checked_add(b)?)?)
    }

    fn or_minus_one(x: Option<i8>) -> i32 {
        let Some(x) = x else { return -1 };
        x.into()
    }

    pub fn f([a, b, c]: [i8; 3]) -> [i32; 8] {
        let (mut rest, mut halvings) = (a | 64, 0);
        while let Some(half) = halve(rest) {
            (rest, halvings) = (half, halvings + 1);
        }
        let mut best = None;
        for (i, x) in [a, b, c].into_iter().enumerate() {
            if x > 0 && best.is_none_or(|(_, most)| x > most) {
                best = Some((i, x));
            }
        }
        if let Some((_, most)) = &mut best {
            *most /= 2;
        }
        let chained = if let Some(x) = halve(a) && x > b && let Some(a) = c.checked_div(x) { a } else { a };
        let matched = match (halve(b), best) {
            (Some(0), _) | (_, Option::Some((2, _))) => 0,
            (Some(x), None) => i32::from(x),
            (_, Some((i, x))) => i as i32 * 100 + x as i32,
            (None, None) => 1,
        };
        [
            halvings,
            chained as i32,
            matched,
            or_minus_one(quarter_sum(a, b)),
            or_minus_one(a.checked_mul(b).or(a.checked_sub(c)).filter(|x| *x != 0)),
            matches!(halve(c), Some(1..=9 | -3) if a < b) as i32,
            (a.checked_add(b) == None) as i32 + 2 * ([halve(a), None] != [halve(b), c.checked_mul(9)]) as i32,
            (b != 0).then(|| (a as i32).div_euclid(b as i32)).unwrap_or_else(|| c.signum() as i32),
        ]
    }
}}

#[gpu_kernel(threads = 32)]
fn neighbours(x: &[u32], y: &mut [u32]) {
    let i = thread::x();
    if let Some(sum) = y.get_mut(i) {
        let left = x.get(i.wrapping_sub(1)).copied().unwrap_or(100);
        *sum = left
            + if let Some(&right) = x.get(i + 1) {
                right
            } else {
                200
            };
    }
}

/// The simulator would report a read or write beyond either end.
#[test]
fn an_absent_element_is_not_touched() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::from_slice(&device, &[1, 2, 4])?;
    let mut y = crate::both::poisoned(&device, 3)?;
    neighbours::launch(&device, Grid::blocks(1), &x, &mut y)?;
    assert_eq!(y.to_vec()?, [102, 5, 202]);
    Ok(())
}
