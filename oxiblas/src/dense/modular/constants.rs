//! The tables that follow from the moduli, computed at compile time.

use super::records::{
    Basis, CHOICES, LIMB_BITS, Limbs, MODULI, MOST_MODULI, SUM_EXPONENT, WEIGHT_EXPONENT, moduli,
    two_to,
};
use super::split::{NARROW_MODULI, Worths};

/// `array::from_fn` for constants.
macro_rules! table {
    ($index:ident in $len:expr => $element:expr) => {{
        let $index = 0;
        let (mut table, mut $index) = ([$element; $len], 1);
        while $index < $len {
            table[$index] = $element;
            $index += 1;
        }
        table
    }};
}

/// For each modulus, what the split needs.
pub(super) const WORTHS: [Worths; MOST_MODULI] =
    table!(index in MOST_MODULI => worths(MODULI[index]));

// A scaled part is below √(P / 2). Four signed digits reach 127·2^24, and eight 127·2^56.
const _: () = assert!(product(NARROW_MODULI) / 2 < (127i128 << 24).pow(2));
const _: () = assert!(product(MOST_MODULI) / 2 < (127i128 << 56).pow(2));

/// For each choice, the basis in precision `T`.
pub(super) fn bases<T>() -> [Basis; CHOICES] {
    const { table!(choice in CHOICES => basis(moduli::<T>(choice))) }
}

/// For each choice, the largest 2-norm of a scaled line of `terms` entries.
///
/// Rounding adds at most √(terms / 2) to it. By Cauchy–Schwarz each part of each integer product
/// is then below 0.999·P / 2, with room for the rounding errors of the norm itself.
pub(super) fn reaches<T>(terms: usize) -> [f64; CHOICES] {
    let products = const { table!(choice in CHOICES => product(moduli::<T>(choice)) as f64) };
    products.map(|product| 0.999 * (product / 2.0).sqrt() - (terms as f64 / 2.0).sqrt())
}

/// The error that the certificate allows, relative to M: the lesser of 4·√k and k, times u.
pub(super) fn tolerance<T: crate::Real>(terms: usize) -> f32 {
    let units = (4.0 * (terms as f64).sqrt()).min(terms as f64);
    ((units * T::epsilon().into_f64() / 2.0) as f32).next_down()
}

const fn product(count: usize) -> i128 {
    match count {
        0 => 1,
        _ => product(count - 1) * MODULI[count - 1] as i128,
    }
}

/// The least j with j² = -1 modulo p.
const fn root(p: u32) -> i128 {
    let mut j = 1;
    while (j * j + 1) % p != 0 {
        j += 1;
        assert!(j < p, "-1 is a square modulo each modulus");
    }
    j as i128
}

const fn inverse(value: i128, p: i128) -> i128 {
    let (value, mut inverse) = (value % p, 1);
    while value * inverse % p != 1 {
        inverse += 1;
        assert!(inverse < p, "the moduli are odd and pairwise coprime");
    }
    inverse
}

const fn worths(p: u32) -> Worths {
    /// Four digits from `first` on, each times `factor`.
    const fn word(first: usize, factor: i128, p: i128) -> u32 {
        u32::from_le_bytes(table!(byte in 4 => {
            let centred = ((factor << (8 * (first + byte))) + p / 2) % p;
            (centred as u8).wrapping_sub((p / 2) as u8)
        }))
    }
    let (p, j) = (p as i128, root(p));
    [
        [word(0, 1, p), word(4, 1, p)],
        [word(0, j, p), word(4, j, p)],
    ]
}

/// Digits of either sign, least first: they are half as large as unsigned ones.
const fn digits(value: i128) -> [i128; 3] {
    const fn carry(value: i128) -> i128 {
        (value + (1 << (LIMB_BITS - 1))) >> LIMB_BITS
    }
    let (upper, top) = (carry(value), carry(carry(value)));
    [
        value - (upper << LIMB_BITS),
        upper - (top << LIMB_BITS),
        top,
    ]
}

const fn limbs(value: i128, exponent: i32) -> Limbs {
    table!(l in 3 => (digits(value)[l] << (l as u32 * LIMB_BITS)) as f64 * two_to(exponent))
}

/// For each modulus in use, the multiple of the others that is -2^32 / 2 modulo it, or -2^32 / 2j
/// for the imaginary part. The factor -2^32 undoes the one in the stored residues.
const fn weights(count: usize, imaginary: bool) -> [i128; MOST_MODULI] {
    let (mut weights, mut index) = ([0; MOST_MODULI], 0);
    while index < count {
        let p = MODULI[index];
        let (others, divisor) = (
            product(count) / p as i128,
            if imaginary { 2 * root(p) } else { 2 },
        );
        let p = p as i128;
        let factor = (p - (1 << 32) % p) * inverse(others % p * divisor, p);
        weights[index] = others * ((factor + p / 2) % p - p / 2);
        index += 1;
    }
    weights
}

/// Whether every sum that the join can form from these weights fits in a double.
const fn sums_are_exact(weights: [i128; MOST_MODULI], count: usize) -> bool {
    let mut limb = 0;
    while limb < 3 {
        let (mut by_sign, mut quotient, mut index) = ([0; 2], 0, 0);
        while index < count {
            let (digit, p) = (digits(weights[index])[limb], MODULI[index] as i128);
            by_sign[(digit < 0) as usize] += 2 * p * digit.abs();
            quotient += p;
            index += 1;
        }
        // In the top limb, subtracting the multiple of P only cancels.
        let multiple = if limb < 2 {
            quotient * digits(product(count))[limb].abs()
        } else {
            0
        };
        if by_sign[0] + multiple > 1 << 53 || by_sign[1] + multiple > 1 << 53 {
            return false;
        }
        limb += 1;
    }
    true
}

const fn basis(count: usize) -> Basis {
    let (re, im) = (weights(count, false), weights(count, true));
    assert!(sums_are_exact(re, count) && sums_are_exact(im, count));
    Basis {
        weights: table!(index in MOST_MODULI => {
            let (re, im) = (limbs(re[index], WEIGHT_EXPONENT), limbs(im[index], WEIGHT_EXPONENT));
            [[re[0], im[0]], [re[1], im[1]], [re[2], im[2]]]
        }),
        product: limbs(product(count), SUM_EXPONENT),
        reciprocal: two_to(-SUM_EXPONENT) / product(count) as f64,
    }
}
