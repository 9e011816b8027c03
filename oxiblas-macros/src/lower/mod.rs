//! From the typed tree to IR, by partial evaluation.
//!
//! Lowering runs the program on symbolic values: calls are inlined, constant branches are taken and
//! constant loops unrolled, and only what depends on the launch becomes instructions. Variables
//! start out as mere names for values; `storage` says how some turn out to need more.
//!
//! Users' builds run macros unoptimised, so the busiest paths use loops and not iterator adapters.

mod abi;
mod arithmetic;
mod call;
mod checks;
mod control;
mod expr;
mod inline;
mod intrinsic;
mod iterate;
mod memory;
mod pattern;
mod place;
mod print;
mod storage;
mod value;

use std::rc::Rc;

use proc_macro2::Span;
use syn::Error;

pub use abi::{Abi, Part};
pub use checks::CheckKind;
use control::Region;
pub use print::Print;
use storage::{Needs, Variable};
pub use value::Value;
use value::{Leaf, Place};

use crate::arch::Arch;
use crate::compiler::{Compiler, Recursive};
use crate::ir::{Builder, Class, Code, Op, Operand, Space};
use crate::limits;
use crate::shape::{Form, Shape, WIDEST_ACCESS};
use crate::tree::{Body, Expr};

/// The threads of a block, fixed at compile time.
#[derive(Clone, Copy)]
pub struct Block {
    pub threads: [u32; 3],
    /// How many blocks a multiprocessor should have registers for.
    pub resident: Option<u32>,
    /// The blocks of a cluster, along x.
    pub cluster: u32,
    /// Blocks may be placed while the stream's previous kernel still runs, and then wait for it.
    pub early_start: bool,
    /// Even so, those of the next kernel are placed only when these have ended.
    pub late_release: bool,
}

/// The shared or local memory of a kernel.
#[derive(Clone, Copy)]
pub struct Arena {
    pub bytes: u64,
    pub align: u64,
    base: Operand,
}

/// A kernel, ready to print.
pub struct Lowered {
    pub code: Code,
    pub abi: Abi,
    pub arch: Arch,
    pub block: Block,
    pub shared: Arena,
    pub local: Arena,
    pub checks: Vec<(CheckKind, Span)>,
    pub prints: Vec<Print>,
}

impl Lowered {
    /// Whether it takes the address of a fault record, which the print log follows.
    pub fn reports(&self) -> bool {
        !self.checks.is_empty() || !self.prints.is_empty()
    }
}

/// Why evaluation does not go on to the next expression.
enum Stop {
    Error(Error),
    /// A `break` or `return` that is sure to be taken, to this position among the regions.
    Jump(usize, Value),
    /// The code from here on never runs.
    Diverged,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Flow<T> = Result<T, Stop>;

/// One activation of a function or closure.
#[derive(Clone)]
struct Frame {
    body: Rc<Body>,
    places: Vec<Option<Place>>,
    /// Inside a `track_caller` module, the call that entered it.
    caller: Option<Span>,
}

impl Frame {
    fn new(body: Rc<Body>, caller: Option<Span>) -> Self {
        Self {
            places: vec![None; body.locals.len()],
            body,
            caller,
        }
    }

    fn shape(&self, expr: &Expr) -> Shape {
        self.body.shapes[expr.slot].clone()
    }

    /// Where errors and faults in `expr` are reported.
    fn site(&self, expr: &Expr) -> Span {
        self.caller.unwrap_or(expr.span)
    }
}

fn fail<T>(span: Span, message: impl std::fmt::Display) -> Flow<T> {
    Err(Error::new(span, message).into())
}

struct Lowerer<'c, 'a> {
    compiler: &'c mut Compiler<'a>,
    builder: Builder,
    needs: Needs,
    variables: Vec<Variable>,
    regions: Vec<Region>,
    /// Changes whenever what was last read from or written to a register variable may be stale.
    epoch: usize,
    /// Counts reads, and writes, of register variables.
    reads: usize,
    writes: usize,
    /// The bodies being inlined.
    calls: Vec<usize>,
    /// Inside a constant, every loop is unrolled and every failure is a compile error.
    in_constant: bool,
    /// The product of the trips of the enclosing loops that were unrolled unasked.
    unrolled: u64,
    steps: usize,
    arch: Arch,
    block: Option<Block>,
    shared: Arena,
    local: Arena,
    checks: Vec<(CheckKind, Span)>,
    prints: Vec<Print>,
    /// A loop was lowered before any check was known.
    skipped_poll: bool,
    /// The result of each enclosing `contained` call, should it give up.
    fallbacks: Vec<Value>,
}

impl<'a> Recursive<'a> for Lowerer<'_, 'a> {
    fn compiler(&mut self) -> &mut Compiler<'a> {
        self.compiler
    }
}

impl<'c, 'a> Lowerer<'c, 'a> {
    fn new(
        compiler: &'c mut Compiler<'a>,
        block: Option<Block>,
        needs: Needs,
        steps: usize,
    ) -> Self {
        let mut builder = Builder::default();
        let [shared, local] = [Space::Shared, Space::Local].map(|space| Arena {
            bytes: 0,
            align: WIDEST_ACCESS,
            base: builder.input(Op::Base(space), Class::B32, WIDEST_ACCESS.ilog2()),
        });
        Self {
            compiler,
            builder,
            needs,
            variables: Vec::new(),
            regions: Vec::new(),
            epoch: 0,
            reads: 0,
            writes: 0,
            calls: Vec::new(),
            in_constant: false,
            unrolled: 1,
            steps,
            arch: Arch::default(),
            block,
            shared,
            local,
            checks: Vec::new(),
            prints: Vec::new(),
            skipped_poll: false,
            fallbacks: Vec::new(),
        }
    }

    fn spend(&mut self, steps: usize, span: Span) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > limits::STEPS {
            let limit = limits::STEPS;
            return fail(
                span,
                format!(
                    "unrolling this takes more than {limit} steps; put `#[unroll(never)]` on an outer loop"
                ),
            );
        }
        Ok(())
    }
}

/// Compiles a kernel whose parameters are called `names`.
pub fn kernel(
    compiler: &mut Compiler,
    body: &Rc<Body>,
    names: &[(String, Span)],
    block: Block,
) -> syn::Result<Lowered> {
    let (mut needs, mut steps) = (Needs::default(), 0);
    loop {
        let mut lowerer = Lowerer::new(compiler, Some(block), needs, steps);
        let (abi, args) = lowerer.parameters(body, names)?;
        let outcome = lowerer.enter(Frame::new(body.clone(), None), &body.function, args);
        // A pass that learnt something worked from wrong guesses, so even its errors are void.
        if std::mem::take(&mut lowerer.needs.grew) && lowerer.steps <= limits::STEPS {
            (needs, steps) = (lowerer.needs, lowerer.steps);
            continue;
        }
        if let Err(Stop::Error(error)) = outcome {
            return Err(error);
        }
        let Lowerer {
            builder,
            arch,
            shared,
            local,
            checks,
            prints,
            ..
        } = lowerer;
        let arch = if block.cluster > 1 || block.early_start {
            arch.max(Arch::Sm90)
        } else {
            arch
        };
        let mut code = builder.finish();
        code.optimise();
        return Ok(Lowered {
            code,
            abi,
            arch,
            block,
            shared,
            local,
            checks,
            prints,
        });
    }
}

/// The value of a body without parameters, of an integer, `bool` or enum type.
pub fn integer_constant(compiler: &mut Compiler, body: &Rc<Body>) -> syn::Result<i128> {
    let expr = &body.function.value;
    let value = Lowerer::new(compiler, None, Needs::default(), 0).item_value(body, expr.span);
    match (value, &body.shapes[expr.slot].form) {
        (Err(Stop::Error(error)), _) => Err(error),
        (Ok(value), Form::Scalar(scalar)) if !scalar.is_float() => match value[0] {
            Leaf::Scalar(Operand::Const(_, bits)) => Ok(scalar.value(bits)),
            _ => unreachable!("the value of an item is constant"),
        },
        _ => Err(Error::new(expr.span, "expected an integer, `bool` or enum")),
    }
}
