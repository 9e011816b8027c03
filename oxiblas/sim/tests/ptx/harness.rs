//! Wraps a few lines of PTX in a kernel, and runs it on one buffer.

use std::io::Write;
use std::process::{Command, Stdio};

use bytemuck::Pod;
use oxiblas_sim::{Fault, Launch, Memory, Module, TiledTensor};

/// Sets `%t`, `%b` and `%i` to the thread's, block's and global index, and `%data` to the buffer.
/// `%mine` and `%slot` address word `%i` of the buffer and word `%t` of shared memory.
const PROLOGUE: &str = "
.extern .shared .align 16 .b8 smem[];
.visible .entry test(.param .u64 data) {
    .reg .pred %p<10>; .reg .b16 %h<10>; .reg .b32 %r<40>, %t, %b, %i, %slot;
    .reg .b64 %rd<40>, %data, %mine; .reg .f32 %f<100>; .reg .f64 %fd<40>;
    ld.param.u64 %data, [data];
    mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %i, %ntid.x; mov.u32 %slot, smem;
    mad.lo.u32 %i, %b, %i, %t; mad.wide.u32 %mine, %i, 4, %data; mad.lo.u32 %slot, %t, 4, %slot;
";

pub const CLUSTER_SYNC: &str = "barrier.cluster.arrive.release; barrier.cluster.wait.acquire;";
pub const LOAD_TILE: &str =
    "cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes";
pub const STORE_TILE: &str = "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group";

/// Spins until the phase with this parity is complete.
pub fn await_phase(barrier: &str, parity: &str) -> String {
    format!(
        "{{ .reg .pred done; $retry: mbarrier.try_wait.parity.shared::cta.b64 done, [{barrier}], {parity}; \
         @!done bra $retry; }}"
    )
}

/// Requires that a kernel ends with a fault of this kind.
macro_rules! assert_fault {
    ($kernel:expr, $kind:pat) => {{
        let fault = $kernel.fault();
        assert!(matches!(fault.kind, $kind), "{fault}");
    }};
}

pub(crate) use assert_fault;

pub fn module_text(target: &str, body: &str) -> String {
    format!(".version 8.4\n.target {target}\n.address_size 64{PROLOGUE}{body}\n}}\n")
}

/// Parses `ptx`. If `OXIBLAS_PTXAS` names NVIDIA's assembler, that must accept it too.
pub fn parse(ptx: &str) -> Module {
    if let Some(ptxas) = std::env::var_os("OXIBLAS_PTXAS") {
        let arguments = ["-arch=sm_90a", "-o", "/dev/null", "/dev/stdin"];
        let mut child = Command::new(ptxas)
            .args(arguments)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(ptx.as_bytes())
            .unwrap();
        assert!(child.wait().unwrap().success(), "ptxas refuses:\n{ptx}");
    }
    Module::parse(ptx).unwrap_or_else(|error| panic!("{error}\n{ptx}"))
}

pub struct Kernel {
    ptx: String,
    blocks: u32,
    threads: u32,
    shared_bytes: u32,
    /// Their addresses are offsets in the buffer.
    maps: Vec<TiledTensor>,
    zeros: usize,
}

/// One block of one warp, with 1 KiB of shared memory.
pub fn kernel(body: &str) -> Kernel {
    Kernel {
        ptx: module_text("sm_90a", body),
        blocks: 1,
        threads: 32,
        shared_bytes: 1024,
        maps: Vec::new(),
        zeros: 1024,
    }
}

impl Kernel {
    pub fn grid(self, blocks: u32, threads: u32) -> Self {
        Self {
            blocks,
            threads,
            ..self
        }
    }

    pub fn shared(self, shared_bytes: u32) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    pub fn cluster(mut self, blocks: u32) -> Self {
        let directives = format!(") .explicitcluster .reqnctapercluster {blocks}, 1, 1 {{");
        self.ptx = self.ptx.replacen(") {", &directives, 1);
        self
    }

    /// Passes tensor maps of parts of the buffer, as `%map0` and onwards.
    pub fn maps(mut self, maps: &[TiledTensor]) -> Self {
        for n in (0..maps.len()).rev() {
            let param = format!(".u64 data, .param .align 64 .b8 map{n}[128]");
            let address = format!(
                "[data]; .reg .b64 %map{n}; mov.b64 %map{n}, map{n}; cvta.param.u64 %map{n}, %map{n};"
            );
            self.ptx = (self.ptx.replacen(".u64 data", &param, 1)).replacen("[data];", &address, 1);
        }
        self.maps = maps.to_vec();
        self
    }

    /// Sets the size of the buffer for [`Self::fault`], which is 1 KiB at first.
    pub fn zeros(self, zeros: usize) -> Self {
        Self { zeros, ..self }
    }

    fn launch<T: Pod>(&self, data: &[T]) -> Result<Vec<T>, Fault> {
        let memory = Memory::new(1 << 30);
        let buffer = memory.allocate(size_of_val(data)).unwrap();
        buffer.write(0, bytemuck::cast_slice(data));
        let mut params = buffer.address().to_le_bytes().to_vec();
        for map in &self.maps {
            let address = buffer.address() + map.address;
            params.resize(params.len().next_multiple_of(64), 0);
            params.extend(TiledTensor { address, ..*map }.encode());
        }
        let launch = Launch {
            grid: [self.blocks, 1, 1],
            block: [self.threads, 1, 1],
            shared_bytes: self.shared_bytes,
            params: &params,
            sm: 90,
        };
        parse(&self.ptx).run(&memory, &launch)?;
        let mut result = data.to_vec();
        buffer.read(0, bytemuck::cast_slice_mut(&mut result));
        Ok(result)
    }

    /// The buffer after a launch that passes every check.
    #[track_caller]
    pub fn run<T: Pod>(&self, data: &[T]) -> Vec<T> {
        self.launch(data)
            .unwrap_or_else(|fault| panic!("{fault}\n{}", self.ptx))
    }

    /// [`Self::run`] on a zeroed word for each thread.
    #[track_caller]
    pub fn words(&self) -> Vec<u32> {
        self.run(&vec![0; (self.blocks * self.threads) as usize])
    }

    /// The fault of a launch on zeros.
    #[track_caller]
    pub fn fault(&self) -> Fault {
        self.launch(&vec![0u8; self.zeros])
            .err()
            .unwrap_or_else(|| panic!("no fault in\n{}", self.ptx))
    }

    /// The text of a line.
    pub fn line(&self, number: u32) -> &str {
        self.ptx.lines().nth(number as usize - 1).unwrap().trim()
    }
}

/// Runs `instruction` on each case. It finds a case's three values in registers 1 to 3 of each
/// kind, and must write register 0 of the kind of its first operand.
pub fn evaluate(instruction: &str, cases: &[[u64; 3]]) -> Vec<u64> {
    let mut body = String::from("mad.wide.u32 %rd9, %i, 32, %data;\n");
    for n in 1..=3 {
        for (ty, kind) in [
            ("b16", "h"),
            ("b32", "r"),
            ("b64", "rd"),
            ("f32", "f"),
            ("f64", "fd"),
        ] {
            body += &format!("ld.global.{ty} %{kind}{n}, [%rd9+{}];\n", 8 * n);
        }
        body += &format!("and.b32 %r9, %r{n}, 1; setp.ne.u32 %p{n}, %r9, 0;\n");
    }
    let store = match instruction.split([' ', ',']).nth(1).unwrap() {
        "%p0" => "@%p0 st.global.b32 [%rd9], 1",
        "%h0" => "st.global.b16 [%rd9], %h0",
        "%r0" => "st.global.b32 [%rd9], %r0",
        "%f0" => "st.global.b32 [%rd9], %f0",
        "%fd0" => "st.global.b64 [%rd9], %fd0",
        _ => "st.global.b64 [%rd9], %rd0",
    };
    let mut rows: Vec<_> = cases.iter().map(|&[a, b, c]| [0, a, b, c]).collect();
    rows.resize(cases.len().next_multiple_of(32), [0; 4]);
    let kernel =
        kernel(&format!("{body}{instruction};\n{store};")).grid(rows.len() as u32 / 32, 32);
    kernel.run(&rows)[..cases.len()]
        .iter()
        .map(|row| row[0])
        .collect()
}

/// Compares `instruction` with `expected` on seeded cases whose values come from `draw`.
#[track_caller]
pub fn agrees(instruction: &str, draw: fn(&mut Rng) -> u64, expected: impl Fn([u64; 3]) -> u64) {
    let mut rng = Rng(1);
    let cases: Vec<[u64; 3]> = (0..4096)
        .map(|_| std::array::from_fn(|_| draw(&mut rng)))
        .collect();
    for (&case, actual) in cases.iter().zip(evaluate(instruction, &cases)) {
        let expected = expected(case);
        assert!(
            actual == expected,
            "{instruction} of {case:x?} is {actual:x}, not {expected:x}"
        );
    }
}

/// Checks instructions whose operands are all immediates.
#[track_caller]
pub fn gives(table: &[(&str, u64)]) {
    for &(instruction, expected) in table {
        let actual = evaluate(instruction, &[[0; 3]])[0];
        assert!(
            actual == expected,
            "{instruction} is {actual:x}, not {expected:x}"
        );
    }
}

/// SplitMix64.
pub struct Rng(pub u64);

impl Rng {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    /// An integer that is often small, or next to a power of two.
    pub fn integer(&mut self) -> u64 {
        match self.below(4) {
            0 => self.below(70),
            1 => (1u64 << (16 * self.below(4) + 15) << self.below(2)).wrapping_sub(self.below(2)),
            _ => self.bits(),
        }
    }

    /// Uniform in [-1, 1).
    pub fn real(&mut self) -> f64 {
        self.bits() as i64 as f64 / 2f64.powi(63)
    }

    /// The bits of an `f32` that is often special.
    pub fn single(&mut self) -> u64 {
        let specials = [
            0.0,
            0.5,
            1.0,
            2.5,
            f32::INFINITY,
            f32::NAN,
            f32::MAX,
            1e-40,
            2e-38,
            3e9,
        ];
        let value = match self.below(3) {
            0 => specials[self.below(10) as usize].copysign(self.real() as f32),
            1 => self.real() as f32 * 300.0,
            _ => f32::from_bits(self.bits() as u32),
        };
        value.to_bits().into()
    }

    /// The bits of an `f64` that is often special, but never a NaN.
    pub fn double(&mut self) -> u64 {
        let specials = [
            0.0,
            0.5,
            1.0,
            2.5,
            f64::INFINITY,
            f64::MAX,
            1e-310,
            1e-40,
            1e19,
        ];
        let value = match self.below(3) {
            0 => specials[self.below(9) as usize].copysign(self.real()),
            1 => self.real() * 300.0,
            _ => self.real() * 2f64.powi(self.below(400) as i32 - 200),
        };
        value.to_bits()
    }
}
