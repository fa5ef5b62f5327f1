//! From a plan to host code, through Cranelift.

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, SourceLoc, Value, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use super::edge_profile::{Counters, EdgeProfile, RecordId};
use super::emit;
use super::flow::FlowGraph;
use super::layout::{self, COUNTERS, ENTRY_NUMBER_BITS};
use super::native::HostCode;
use super::plan::Plan;
use crate::fast::step::StepId;

/// Saves no registers, which suits code whose state is in memory at every call.
const UNIT_CONVENTION: CallConv = CallConv::Winch;

/// The two functions that belong to no unit.
pub(super) struct Trampolines {
    /// Calls a compiled unit from Rust.
    pub(super) gate: HostCode,
    /// Stands in for a unit that is not compiled, and returns the program point that it was asked to run.
    pub(super) stub: HostCode,
}

pub(super) struct CompiledUnit {
    pub(super) code: HostCode,
    pub(super) trampolines: Arc<Trampolines>,
    pub(super) profile: EdgeProfile,
    /// The steps at which it can be entered, and what to pass it.
    pub(super) entries: Vec<(StepId, u64)>,
    /// The steps whose links it calls through, and their program points.
    pub(super) callees: Vec<(StepId, u64)>,
    /// Offsets in the code, in order, and what holds from each on.
    trap_sites: Vec<(u32, TrapSite)>,
    /// The most cycles that can pass between two checks of the budget.
    pub(super) longest_path: u64,
    /// The code holds their addresses.
    _case_tables: Vec<Box<[u16]>>,
}

impl CompiledUnit {
    /// What a trap at a host address means, if that is in this code.
    pub(super) fn trap_site(&self, address: u64) -> Option<TrapSite> {
        let offset = self.code.offset_of(address)?;
        let after = self.trap_sites.partition_point(|&(start, _)| start <= offset);
        Some(self.trap_sites[after - 1].1)
    }
}

/// A stretch of host code, as a trap finds it. It travels through Cranelift as a source location.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TrapSite {
    /// The node to roll back to.
    pub(super) restart: RecordId,
    /// An access whose address the host adds up without wrapping.
    pub(super) access: Option<RecordId>,
}

impl TrapSite {
    pub(super) fn to_source_location(self) -> SourceLoc {
        SourceLoc::new(self.access.map_or(0, |access| access.as_u32() + 1) << 16 | self.restart.as_u32())
    }

    fn from_source_location(location: SourceLoc) -> TrapSite {
        let (restart, access) = (location.bits() & 0xffff, (location.bits() >> 16).checked_sub(1));
        TrapSite { restart: RecordId::from_u32(restart), access: access.map(RecordId::from_u32) }
    }
}

pub(super) enum Failure {
    /// The host has no code generator, or refuses executable memory.
    Unsupported,
    /// Nothing in the plan can be translated.
    Untranslatable,
    OutOfCounters,
}

pub(super) struct Translator {
    compiler: Compiler,
    trampolines: Arc<Trampolines>,
    counters: Counters,
}

impl Translator {
    pub(super) fn new(verify: bool) -> Result<Translator, Failure> {
        let mut compiler = Compiler::new(verify).ok_or(Failure::Unsupported)?;
        let gate = compiler.small_function(compiler.isa.default_call_conv(), 3, emit_gate)?;
        let stub = compiler
            .small_function(UNIT_CONVENTION, 1, |cursor, words| cursor.ins().ushr_imm_u(words[0], ENTRY_NUMBER_BITS))?;
        Ok(Translator {
            compiler,
            trampolines: Arc::new(Trampolines { gate, stub }),
            counters: Counters { free: COUNTERS, exhausted: false },
        })
    }

    /// Starts again from the first counter. No earlier code may be in use.
    pub(super) fn free_counters(&mut self) {
        self.counters = Counters { free: COUNTERS, exhausted: false };
    }

    pub(super) fn translate(&mut self, plan: &Plan) -> Result<CompiledUnit, Failure> {
        let mut graph = FlowGraph::of(plan);
        if graph.entries.is_empty() {
            return Err(Failure::Untranslatable);
        }
        let longest_path = graph.place_counters(&mut self.counters);
        if plan.settings.punctual {
            graph.place_budget_checks();
        }
        let (mut profile, records) = EdgeProfile::of(&graph);

        let context = &mut self.compiler.context;
        context.clear();
        context.func.signature = signature(UNIT_CONVENTION, 1);
        let emitted = emit::emit(&mut context.func, plan, &graph, &records, &mut self.counters);
        if self.counters.exhausted {
            return Err(Failure::OutOfCounters);
        }
        let code = self.compiler.finish(plan.unit.as_u32())?;
        profile.stall_counters = emitted.stall_counters;
        profile.repairs = emitted.repairs;
        profile.repairs.sort_by_key(|&(node, _)| node);

        let entry_nodes = graph.entries.iter().map(|&node| &graph.nodes[node]);
        let entries = entry_nodes.zip(0..).map(|(node, number)| (node.id, layout::entry(node.program_point(), number)));
        Ok(CompiledUnit {
            code,
            trampolines: Arc::clone(&self.trampolines),
            profile,
            entries: entries.collect(),
            callees: emitted.callees,
            trap_sites: self.compiler.trap_sites(),
            longest_path,
            _case_tables: emitted.case_tables,
        })
    }
}

/// The body of the gate, which takes the code to call, its entry, and the address of the budget.
fn emit_gate(cursor: &mut FuncCursor<'_>, parameters: &[Value]) -> Value {
    let (code, entry, budget_address) = (parameters[0], parameters[1], parameters[2]);
    let signature = cursor.func.import_signature(signature(UNIT_CONVENTION, 1));
    let flags = MemFlagsData::trusted();

    // The budget lives in the pinned register, which Rust expects to get back as it was.
    let saved = cursor.ins().get_pinned_reg(types::I64);
    let budget = cursor.ins().load(types::I64, flags, budget_address, 0);
    cursor.ins().set_pinned_reg(budget);
    let call = cursor.ins().call_indirect(signature, code, &[entry]);
    let budget = cursor.ins().get_pinned_reg(types::I64);
    cursor.ins().store(flags, budget, budget_address, 0);
    cursor.ins().set_pinned_reg(saved);
    cursor.func.dfg.first_result(call)
}

fn signature(convention: CallConv, words: usize) -> Signature {
    let word = AbiParam::new(types::I64);
    Signature { params: vec![word; words], returns: vec![word], call_conv: convention }
}

struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    verify: bool,
}

impl Compiler {
    fn new(verify: bool) -> Option<Compiler> {
        if !cfg!(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_endian = "little")) {
            return None;
        }
        let mut flags = settings::builder();
        // The emitter folds constants and picks addressing modes itself, so the optimiser would only add time.
        flags.set("opt_level", "none").ok()?;
        flags.set("enable_verifier", if verify { "true" } else { "false" }).ok()?;
        flags.set("preserve_frame_pointers", "true").ok()?;
        flags.set("enable_pinned_reg", "true").ok()?;
        flags.set("unwind_info", "false").ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Compiler { isa, context: Context::new(), verify })
    }

    fn small_function(
        &mut self,
        convention: CallConv,
        words: usize,
        body: impl FnOnce(&mut FuncCursor<'_>, &[Value]) -> Value,
    ) -> Result<HostCode, Failure> {
        self.context.clear();
        self.context.func.signature = signature(convention, words);
        let mut cursor = FuncCursor::new(&mut self.context.func);
        let block = cursor.func.dfg.make_block();
        cursor.insert_block(block);
        let parameters: Vec<Value> =
            (0..words).map(|_| cursor.func.dfg.append_block_param(block, types::I64)).collect();
        let result = body(&mut cursor, &parameters);
        cursor.ins().return_(&[result]);
        self.finish(words as u32)
    }

    /// The trap sites of the function that has just been compiled.
    fn trap_sites(&self) -> Vec<(u32, TrapSite)> {
        let compiled = self.context.compiled_code().expect("a function has been compiled");
        let stretches = compiled.buffer.get_srclocs_sorted().iter();
        let mut sites: Vec<_> = stretches.map(|it| (it.start, TrapSite::from_source_location(it.loc))).collect();
        sites.dedup_by_key(|&mut (_, site)| site);
        sites
    }

    fn finish(&mut self, colour: u32) -> Result<HostCode, Failure> {
        let compiled = match self.context.compile(&*self.isa, &mut ControlPlane::default()) {
            Ok(compiled) => compiled,
            Err(error) if self.verify => panic!("the translator made bad code: {:?}\n{}", error.inner, error.func),
            Err(_) => return Err(Failure::Untranslatable),
        };
        // An old processor can need a library routine for some operation. The interpreter keeps that code.
        if !compiled.buffer.relocs().is_empty() {
            return Err(Failure::Untranslatable);
        }
        HostCode::place(compiled.code_buffer(), colour).map_err(|_| Failure::Unsupported)
    }
}
