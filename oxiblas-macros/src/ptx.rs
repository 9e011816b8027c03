//! Prints a lowered kernel as a PTX module.

use std::fmt::Write;

use proc_macro2::Span;

use crate::ir::{Access, Class, Cmp, Inst, Label, Op, Operand, Piece, Pure, Reg, Sign, Space};
use crate::limits::LOG_WORDS;
use crate::lower::{Lowered, Part};

const FAULT_RECORD_BYTES: usize = 16;

/// A loop looks at the fault record once in this many trips.
const POLL_PERIOD: u32 = 1024;

const REGISTERS: [(&str, &str); 5] = [
    ("pred", "%p"),
    ("b32", "%r"),
    ("b64", "%rd"),
    ("f32", "%f"),
    ("f64", "%fd"),
];

pub struct Ptx {
    pub text: String,
    /// The Rust behind lines of `text`, which count from 1.
    pub sources: Vec<(u32, Span)>,
}

pub fn print(name: &str, kernel: &Lowered) -> Ptx {
    let mut printer = Printer {
        kernel,
        body: String::new(),
        line: 0,
        numbers: vec![None; kernel.code.regs],
        counts: [0; 5],
        labels: vec![0; kernel.code.labels],
    };
    let labels = kernel.code.insts.iter().filter_map(|inst| match inst.op {
        Op::Label(label) => Some(label),
        _ => None,
    });
    for (number, label) in labels.enumerate() {
        printer.labels[label.0 as usize] = number;
    }
    let mut sources = Vec::new();
    for inst in &kernel.code.insts {
        sources.extend(inst.source.map(|span| (printer.line, span)));
        printer.inst(inst);
    }
    let mut text = printer.head(name);
    let first = text.lines().count() as u32 + 1;
    sources.iter_mut().for_each(|(line, _)| *line += first);
    text += &printer.body;
    text += "    ret;\n}\n";
    Ptx { text, sources }
}

struct Printer<'a> {
    kernel: &'a Lowered,
    body: String,
    line: u32,
    /// Registers and labels are numbered as they appear, so that dead code leaves no trace.
    numbers: Vec<Option<u32>>,
    counts: [u32; 5],
    labels: Vec<usize>,
}

impl Printer<'_> {
    fn head(&self, name: &str) -> String {
        let kernel = self.kernel;
        let mut params: Vec<String> = (kernel.abi.parts.iter().enumerate())
            .map(
                |(index, (part, _))| match (part, part.size_and_align(), self.param(index)) {
                    (Part::Scalar(scalar), _, name) => {
                        format!("\n    .param .{} {name}", scalar.ptx())
                    }
                    (Part::TensorMap, (size, align), name) => {
                        format!("\n    .param .align {align} .b8 {name}[{size}]")
                    }
                },
            )
            .collect();
        let mut locals: Vec<String> = (REGISTERS.iter().zip(self.counts))
            .filter(|(_, count)| *count > 0)
            .map(|((ty, prefix), count)| format!(".reg .{ty} {prefix}<{count}>;"))
            .collect();
        if kernel.local.bytes > 0 {
            locals.push(format!(
                ".local .align {} .b8 $local[{}];",
                kernel.local.align, kernel.local.bytes
            ));
        }
        if kernel.block.early_start {
            locals.push("griddepcontrol.wait;".into());
            if !kernel.block.late_release {
                locals.push("griddepcontrol.launch_dependents;".into());
            }
        }
        if kernel.reports() {
            params.push("\n    .param .u64 $fault".into());
            locals.extend([
                ".reg .b64 %fault;".into(),
                "ld.param.u64 %fault, [$fault];".into(),
            ]);
        }
        if kernel
            .code
            .insts
            .iter()
            .any(|inst| matches!(inst.op, Op::Poll))
        {
            locals.extend([".reg .b32 %trips;".into(), "mov.b32 %trips, 0;".into()]);
        }

        let (version, target) = (kernel.arch.ptx_version(), kernel.arch);
        let mut text = format!(".version {version}\n.target {target}\n.address_size 64\n\n");
        if kernel.shared.bytes > 0 {
            let _ = writeln!(
                text,
                ".extern .shared .align {} .b8 $shared[];\n",
                kernel.shared.align
            );
        }
        let [x, y, z] = kernel.block.threads;
        let _ = writeln!(
            text,
            ".visible .entry {name}({}\n)\n.reqntid {x}, {y}, {z}",
            params.join(",")
        );
        if let Some(blocks) = kernel.block.resident {
            let _ = writeln!(text, ".minnctapersm {blocks}");
        }
        if kernel.block.cluster > 1 {
            let _ = writeln!(
                text,
                ".explicitcluster\n.reqnctapercluster {}, 1, 1",
                kernel.block.cluster
            );
        }
        text += "{\n";
        for line in locals {
            let _ = writeln!(text, "    {line}");
        }
        text + "\n"
    }

    /// The number keeps the name apart from PTX's own words and from other parameters.
    fn param(&self, index: usize) -> String {
        format!("p{index}_{}", self.kernel.abi.parts[index].1)
    }

    fn emit(&mut self, line: &str) {
        for part in ["    ", line, "\n"] {
            self.body.push_str(part);
        }
        self.line += 1;
    }

    fn reg(&mut self, reg: Reg) -> String {
        let count = &mut self.counts[reg.class as usize];
        let number = *self.numbers[reg.id as usize].get_or_insert(*count);
        *count = (*count).max(number + 1);
        format!("{}{number}", REGISTERS[reg.class as usize].1)
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Reg(reg) => self.reg(reg),
            Operand::Const(Class::F32, bits) => format!("0f{bits:08X}"),
            Operand::Const(Class::F64, bits) => format!("0d{bits:016X}"),
            Operand::Const(_, bits @ ..0x10_0000) => bits.to_string(),
            Operand::Const(class, bits) => match class.signed(bits) {
                small @ -0x10_0000..0 => small.to_string(),
                _ => format!("{bits:#x}"),
            },
        }
    }

    fn label(&self, label: Label) -> String {
        format!("$L{}", self.labels[label.0 as usize])
    }

    fn inst(&mut self, inst: &Inst) {
        let args: Vec<String> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let defs: Vec<String> = inst.defs.iter().map(|&def| self.reg(def)).collect();
        let mut guard = String::new();
        if let Some(condition) = inst.guard {
            for (def, name) in inst.defs.iter().zip(&defs) {
                let zero = self.operand(Operand::Const(def.class, 0));
                self.emit(&format!("mov.{} {name}, {zero};", untyped(def.class)));
            }
            guard = format!(
                "@{}{} ",
                if condition.when { "" } else { "!" },
                self.reg(condition.reg)
            );
        }
        let text = match &inst.op {
            Op::Pure(op) => pure(*op, inst, &defs[0], &args),
            Op::Move => format!(
                "mov.{} {}, {}",
                untyped(inst.defs[0].class),
                defs[0],
                args[0]
            ),
            Op::Param(index) => match (
                self.kernel.abi.parts[*index].0,
                &defs[0],
                self.param(*index),
            ) {
                (Part::Scalar(scalar), def, name) => {
                    format!("ld.param.{} {def}, [{name}]", scalar.ptx())
                }
                (Part::TensorMap, def, name) => {
                    self.emit(&format!("mov.b64 {def}, {name};"));
                    format!("cvta.param.u64 {def}, {def}")
                }
            },
            Op::Base(space) => format!("mov.u32 {}, ${}", defs[0], space.name()),
            Op::Load(access) => {
                let (ty, values) = (access_type(access, defs.len()), vector(&defs));
                format!("ld.{ty} {values}, {}", address(&args[0], access.offset))
            }
            Op::Store(access) => {
                let (ty, values) = (access_type(access, args.len() - 1), vector(&args[1..]));
                format!("st.{ty} {}, {values}", address(&args[0], access.offset))
            }
            Op::Branch(label) => format!("bra {}", self.label(*label)),
            Op::NoUnroll => ".pragma \"nounroll\"".into(),
            Op::Fault => format!("st.volatile.global.v2.u64 [%fault], {}", vector(&args)),
            Op::Label(label) => {
                let line = self.label(*label) + ":\n";
                self.body += &line;
                self.line += 1;
                return;
            }
            Op::Print => return self.log(&args),
            Op::Poll => return self.poll(&defs[0]),
            Op::Inline(inline) => {
                let pieces = inline.pieces.iter().map(|piece| match piece {
                    Piece::Text(text) => text.as_str(),
                    Piece::Def(index) => &defs[*index],
                    Piece::Arg(index) => &args[*index],
                });
                return self.inline(&pieces.collect::<String>(), &guard, inline.single);
            }
        };
        self.emit(&format!("{guard}{text};"));
    }

    /// Several statements get a scope for their names. They are never guarded.
    fn inline(&mut self, text: &str, guard: &str, single: bool) {
        if single {
            return self.emit(&format!("{guard}{}", text.replace('\n', " ")));
        }
        self.emit("{");
        for line in text.lines() {
            self.emit(&format!("    {}", line.trim()));
        }
        self.emit("}");
    }

    /// The log follows the fault record: a count of words, and then the words.
    fn log(&mut self, words: &[String]) {
        let (count, len) = (FAULT_RECORD_BYTES, words.len());
        let mut text = format!(
            ".reg .pred fits;\n.reg .b64 at;\natom.global.add.u64 at, [%fault+{count}], {len};\n\
             setp.le.u64 fits, at, {};\nmad.lo.u64 at, at, 8, %fault;",
            LOG_WORDS - len
        );
        for (position, word) in (1..).zip(words) {
            text += &format!(
                "\n@fits st.global.u64 [at+{}], {word};",
                count + 8 * position
            );
        }
        self.inline(&text, "", false);
    }

    fn poll(&mut self, failed: &str) {
        let lines = [
            ".reg .pred due;",
            ".reg .b64 tag;",
            &format!(
                "add.u32 %trips, %trips, {:#x};",
                (1u64 << 32) / u64::from(POLL_PERIOD)
            ),
            "setp.eq.u32 due, %trips, 0;",
            "mov.b64 tag, 0;",
            "@due ld.volatile.global.u64 tag, [%fault+8];",
            &format!("setp.ne.u64 {failed}, tag, 0;"),
        ];
        self.inline(&lines.join("\n"), "", false);
    }
}

fn untyped(class: Class) -> &'static str {
    REGISTERS[class as usize].0
}

fn typed(class: Class, sign: Sign) -> &'static str {
    match (class, sign) {
        (Class::B32, Sign::Unsigned) => "u32",
        (Class::B32, Sign::Signed) => "s32",
        (Class::B64, Sign::Unsigned) => "u64",
        (Class::B64, Sign::Signed) => "s64",
        _ => untyped(class),
    }
}

fn vector(values: &[String]) -> String {
    match values {
        [single] => single.clone(),
        _ => format!("{{{}}}", values.join(", ")),
    }
}

fn address(base: &str, offset: i32) -> String {
    if offset == 0 {
        format!("[{base}]")
    } else {
        format!("[{base}+{offset}]")
    }
}

fn access_type(access: &Access, count: usize) -> String {
    let cache = if access.read_only && access.space == Space::Global {
        ".nc"
    } else {
        ""
    };
    let width = if count > 1 {
        format!(".v{count}")
    } else {
        String::new()
    };
    format!(
        "{}{cache}{width}.{}",
        access.space.name(),
        access.element.ptx()
    )
}

fn pure(op: Pure, inst: &Inst, def: &str, args: &[String]) -> String {
    let class = inst.args[0].class();
    let (bits, signed) = (untyped(class), typed(class, Sign::Signed));
    // An explicit rounding mode keeps ptxas from fusing or approximating.
    let rounding = if class.is_float() { ".rn" } else { "" };
    let opcode = match op {
        Pure::Add => format!("add{rounding}.{signed}"),
        Pure::Sub => format!("sub{rounding}.{signed}"),
        Pure::Mul if class.is_float() => format!("mul.rn.{bits}"),
        Pure::Mul => match inst.args[1]
            .constant()
            .filter(|factor| factor.is_power_of_two())
        {
            Some(factor) => return format!("shl.{bits} {def}, {}, {}", args[0], factor.ilog2()),
            None => format!("mul.lo.{signed}"),
        },
        Pure::Div(sign) => format!("div{rounding}.{}", typed(class, sign)),
        Pure::Rem(sign) => format!("rem.{}", typed(class, sign)),
        Pure::And => format!("and.{bits}"),
        Pure::Or => format!("or.{bits}"),
        Pure::Xor => format!("xor.{bits}"),
        Pure::Not => format!("not.{bits}"),
        Pure::Shl => format!("shl.{bits}"),
        Pure::Shr(sign) => format!("shr.{}", typed(class, sign)),
        Pure::Neg => format!("neg.{signed}"),
        Pure::Compare(cmp, sign) => {
            let test = match cmp {
                Cmp::Eq => "eq",
                Cmp::Ne if class.is_float() => "neu",
                Cmp::Ne => "ne",
                Cmp::Lt => "lt",
                Cmp::Le => "le",
            };
            format!("setp.{test}.{}", typed(class, sign))
        }
        Pure::Select => {
            let ty = untyped(inst.defs[0].class);
            return format!("selp.{ty} {def}, {}, {}, {}", args[1], args[2], args[0]);
        }
        Pure::Convert(to, sign) => {
            let rounding = match (class.is_float(), to.is_float()) {
                (true, false) => ".rzi",
                (_, true) if class != Class::F32 => ".rn",
                _ => "",
            };
            format!("cvt{rounding}.{}.{}", typed(to, sign), typed(class, sign))
        }
        Pure::Bitcast(to) => format!("mov.b{}", to.bits()),
    };
    format!("{opcode} {def}, {}", args.join(", "))
}
