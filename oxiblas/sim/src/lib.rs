//! Runs PTX on the CPU and checks it for races and bad accesses.
//!
//! ```
//! use oxiblas_sim::{FaultKind, Launch, Memory, Module};
//!
//! let module = Module::parse(
//!     ".version 8.0
//!      .target sm_80
//!      .address_size 64
//!      .visible .entry iota(.param .u64 out) {
//!          .reg .b32 %i;
//!          .reg .b64 %at;
//!          ld.param.u64 %at, [out];
//!          mov.u32 %i, %tid.x;
//!          mad.wide.u32 %at, %i, 1, %at;
//!          st.global.u8 [%at], %i;
//!      }",
//! )?;
//! let memory = Memory::new(1 << 20);
//! let out = memory.allocate(4)?;
//! let params = &out.address().to_le_bytes();
//! let launch = Launch { grid: [1, 1, 1], block: [4, 1, 1], shared_bytes: 0, params, sm: 90 };
//! module.run(&memory, &launch)?;
//!
//! let mut bytes = [0; 4];
//! out.read(0, &mut bytes);
//! assert_eq!(bytes, [0, 1, 2, 3]);
//!
//! // A second block writes the same bytes.
//! let fault = module.run(&memory, &Launch { grid: [2, 1, 1], ..launch }).unwrap_err();
//! assert!(matches!(fault.kind, FaultKind::Race { .. }));
//! assert_eq!(fault.ptx_line, 10);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Text passes through `syntax` and `decode` to become a `program`, which `exec` runs while
//! `check` watches its accesses.

mod check;
mod decode;
mod error;
mod exec;
mod launch;
mod memory;
mod module;
mod program;
mod registers;
mod simd;
mod syntax;
mod tensor_map;
mod words;

pub use error::{Access, Fault, FaultKind, OutOfMemory, ParseError, Space};
pub use launch::{Launch, shared_bytes_per_block};
pub use memory::{Allocation, Memory};
pub use module::{Module, param_offsets};
pub use tensor_map::TiledTensor;
