//! Linear MMSE detection: x = (HᴴH + σ²I)⁻¹·Hᴴy for each subcarrier, in one kernel.

use oxiblas::{Buffer, Grid, Result, gpu_kernel, gpu_module};

#[gpu_module]
pub mod system {
    pub const ANTENNAS: usize = 64;
    pub const USERS: usize = 8;
    /// The lanes that share a subcarrier's antennas.
    pub const TEAM: usize = 8;

    /// H, a column for each user.
    pub type Channel = [[Complex32; ANTENNAS]; USERS];
    pub type Received = [Complex32; ANTENNAS];
    pub type Symbols = [Complex32; USERS];
}
pub use system::{ANTENNAS, Channel, Received, Symbols, USERS};

#[gpu_module(device_only)]
mod cholesky {
    /// Solves A·x = b, from the lower triangle of a positive definite A. All of it stays in registers.
    pub fn solve<const N: usize>(
        mut a: [[Complex32; N]; N],
        mut b: [Complex32; N],
    ) -> [Complex32; N] {
        // L replaces A column by column, and L⁻¹b replaces b.
        let mut inverse_diagonal = [0.0; N];
        for j in 0..N {
            inverse_diagonal[j] = a[j][j].re.sqrt().recip();
            b[j] *= inverse_diagonal[j];
            for i in j + 1..N {
                a[i][j] *= inverse_diagonal[j];
                b[i] -= a[i][j] * b[j];
                for k in j + 1..=i {
                    a[i][k] -= a[i][j] * a[k][j].conj();
                }
            }
        }
        for j in (0..N).rev() {
            b[j] *= inverse_diagonal[j];
            for i in 0..j {
                b[i] -= a[j][i].conj() * b[j];
            }
        }
        b
    }
}

#[gpu_kernel(threads = 128, min_blocks = 3, uses(system, cholesky))]
fn mmse(noise: f32, channels: &[Channel], received: &[Received], symbols: &mut [Symbols]) {
    let (subcarrier, member) = (thread::global_x() / TEAM, thread::x() % TEAM);
    // Lanes beyond the end repeat the last subcarrier, since shuffles need them.
    let source = subcarrier.min(symbols.len() - 1);
    let (channel, y) = (&channels[source], &received[source]);

    let mut gram = [[Complex32::ZERO; USERS]; USERS];
    let mut matched = [Complex32::ZERO; USERS];
    for step in 0..ANTENNAS / (2 * TEAM) {
        let pair = step * TEAM + member;
        let h: [[Complex32; 2]; USERS] = array::from_fn(|user| *channel[user].chunk(pair));
        let y = *y.chunk::<2>(pair);
        for antenna in 0..2 {
            for i in 0..USERS {
                matched[i] += h[i][antenna].conj() * y[antenna];
                for j in 0..=i {
                    gram[i][j] += h[i][antenna].conj() * h[j][antenna];
                }
            }
        }
    }

    for i in 0..USERS {
        matched[i] = warp::sum_within::<TEAM, _>(matched[i]);
        for j in 0..i {
            gram[i][j] = warp::sum_within::<TEAM, _>(gram[i][j]);
        }
        gram[i][i].re = warp::sum_within::<TEAM, _>(gram[i][i].re) + noise;
    }
    let solution = solve(gram, matched);
    if member == 0 && subcarrier == source {
        symbols[subcarrier] = solution;
    }
}

/// Estimates the users' symbols on every subcarrier. `noise` is σ².
pub fn detect(
    noise: f32,
    channels: &Buffer<Channel>,
    received: &Buffer<Received>,
    symbols: &mut Buffer<Symbols>,
) -> Result<()> {
    let grid = Grid::covering(symbols.len() * system::TEAM);
    mmse::launch(channels.device(), grid, noise, channels, received, symbols)
}
