//! A block's share of a state: every value of twelve qubits, gathered into shared memory.
//!
//! The twelve are an operation's targets and the lowest qubits besides, so that loads are
//! contiguous whichever the targets are.

use oxiblas::Grid;

#[oxiblas::gpu_module]
pub mod tile {
    pub const QUBITS: usize = 12;
    pub const THREADS: usize = 256;
    /// The amplitudes of each thread.
    pub const SHARE: usize = (1 << QUBITS) / THREADS;

    /// A *position* in a tile has the targets in its top bits, lowest first.
    #[derive(Clone, Copy)]
    pub struct Tiling {
        /// What each bit of a position adds to an index of the state.
        pub strides: [usize; QUBITS],
        /// The same in ascending order, and the slot of shared memory that each selects.
        pub sorted_strides: [usize; QUBITS],
        pub sorted_slots: [usize; QUBITS],
        /// The qubits that are 1 in every amplitude that takes part.
        pub controls: usize,
    }

    /// Where a position is kept. Folding the four lowest targets into the bank spares conflicts.
    pub const fn slot(position: usize, targets: usize) -> usize {
        position ^ (position >> (QUBITS - targets)).reverse_bits() >> 60
    }

    /// The sum without carries of the `parts` whose bit is set in `bits`.
    #[device_only]
    pub fn select(parts: [usize; QUBITS], bits: usize) -> usize {
        let mut sum = 0;
        for bit in 0..QUBITS {
            sum ^= if bits >> bit & 1 == 1 { parts[bit] } else { 0 };
        }
        sum
    }

    #[device_only]
    pub fn dot<const N: usize>(
        vector: [Complex32; N],
        entry: impl Fn(usize) -> Complex32,
    ) -> Complex32 {
        let mut sum = entry(0) * vector[0];
        for col in 1..N {
            sum += entry(col) * vector[col];
        }
        sum
    }

    #[device_only]
    impl Tiling {
        /// Lets `work` change the block's tile, and gives it the index of position 0.
        pub fn update(
            self,
            state: &mut [Complex32],
            work: impl Fn(&mut [Complex32; 1 << QUBITS], usize),
        ) {
            // The block's number goes into the bits that are left.
            let (mut origin, mut taken) = (block::x(), self.controls | select(self.strides, !0));
            while taken != 0 {
                let below = (taken - 1) & !taken;
                origin = (origin & !below) << 1 | origin & below;
                taken &= taken - 1;
            }
            origin |= self.controls;

            // One check for the whole tile, in place of one for each amplitude.
            let mut last = origin;
            for stride in self.sorted_strides {
                last |= stride;
            }
            assert!(last < state.len());
            // SAFETY: the index has no bit that `last` lacks.
            let mut amplitude = |own, step| unsafe {
                state.get_unchecked_mut(own | select(self.sorted_strides, step * THREADS))
            };
            let slot =
                |own, step| (own ^ select(self.sorted_slots, step * THREADS)) % (1 << QUBITS);
            let own = [
                origin | select(self.sorted_strides, thread::x()),
                select(self.sorted_slots, thread::x()),
            ];

            let tile: &mut [Complex32; 1 << QUBITS] = shared::alloc();
            let loaded: [Complex32; SHARE] = array::from_fn(|step| *amplitude(own[0], step));
            for step in 0..SHARE {
                tile[slot(own[1], step)] = loaded[step];
            }
            block::sync();
            work(tile, origin);
            block::sync();
            // This changes nothing, but ptxas cannot tell, and so keeps no address in a register until here.
            let own = warp::shuffle(own, warp::lane());
            for step in 0..SHARE {
                *amplitude(own[0], step) = tile[slot(own[1], step)];
            }
        }
    }
}

impl tile::Tiling {
    /// For ascending `targets` among `qubits`, with the grid of all its tiles.
    ///
    /// At least twelve qubits are not `controls`.
    pub fn new(qubits: usize, targets: &[usize], controls: &[usize]) -> (Self, Grid) {
        let others =
            (0..qubits).filter(|qubit| !targets.contains(qubit) && !controls.contains(qubit));
        let mut members: Vec<_> = others.take(tile::QUBITS - targets.len()).collect();
        members.extend(targets);
        let mut bits: [usize; tile::QUBITS] = std::array::from_fn(|bit| bit);
        bits.sort_by_key(|&bit| members[bit]);
        let tiling = Self {
            strides: std::array::from_fn(|bit| 1 << members[bit]),
            sorted_strides: bits.map(|bit| 1 << members[bit]),
            sorted_slots: bits.map(|bit| tile::slot(1 << bit, targets.len())),
            controls: controls.iter().map(|qubit| 1 << qubit).sum(),
        };
        (
            tiling,
            Grid::blocks(1 << (qubits - controls.len() - tile::QUBITS)),
        )
    }
}
