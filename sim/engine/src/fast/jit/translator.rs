//! From a plan to a region of host code, through Cranelift.

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, Value, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use super::emit;
use super::flow::FlowGraph;
use super::layout::{self, COUNTERS, ENTRY_NUMBER_BITS};
use super::ledger::{Counters, Ledger};
use super::native::HostCode;
use super::plan::Plan;
use crate::fast::graph::StepId;

/// Saves no registers, which suits code whose state is in memory at every call.
const REGION_CONVENTION: CallConv = CallConv::Winch;

/// The two functions that belong to no region.
pub(super) struct Fixtures {
    /// Calls a region from Rust.
    pub(super) gate: HostCode,
    /// Stands in for a region, and returns the place that it was asked to run.
    pub(super) stub: HostCode,
}

pub(super) struct Region {
    pub(super) code: HostCode,
    pub(super) fixtures: Arc<Fixtures>,
    pub(super) ledger: Ledger,
    /// The steps at which it can be entered, and what to pass it.
    pub(super) entries: Vec<(StepId, u64)>,
    /// The steps whose links it calls through, and their places.
    pub(super) callees: Vec<(StepId, u64)>,
    /// Offsets in the code, in order, and the bits of the `TrapSite` that starts at each.
    pub(super) trap_sites: Vec<(u32, u32)>,
    /// The most cycles that can pass between two checks of the fuel.
    pub(super) longest_path: u64,
    _case_tables: Vec<Box<[u16]>>,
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
    fixtures: Arc<Fixtures>,
    counters: Counters,
}

impl Translator {
    pub(super) fn new(verify: bool) -> Result<Translator, Failure> {
        let mut compiler = Compiler::new(verify).ok_or(Failure::Unsupported)?;
        // The fuel lives in the pinned register, which Rust expects to get back as it was.
        let gate = compiler.small_function(compiler.isa.default_call_conv(), 3, |cursor, words| {
            let (signature, flags) =
                (cursor.func.import_signature(signature(REGION_CONVENTION, 1)), MemFlagsData::trusted());
            let (saved, fuel) =
                (cursor.ins().get_pinned_reg(types::I64), cursor.ins().load(types::I64, flags, words[2], 0));
            cursor.ins().set_pinned_reg(fuel);
            let call = cursor.ins().call_indirect(signature, words[0], &[words[1]]);
            let fuel = cursor.ins().get_pinned_reg(types::I64);
            cursor.ins().store(flags, fuel, words[2], 0);
            cursor.ins().set_pinned_reg(saved);
            cursor.func.dfg.first_result(call)
        })?;
        let stub = compiler.small_function(REGION_CONVENTION, 1, |cursor, words| {
            cursor.ins().ushr_imm_u(words[0], ENTRY_NUMBER_BITS)
        })?;
        Ok(Translator {
            compiler,
            fixtures: Arc::new(Fixtures { gate, stub }),
            counters: Counters { free: COUNTERS, exhausted: false },
        })
    }

    /// Starts again from the first counter. No earlier region may be in use.
    pub(super) fn free_counters(&mut self) {
        self.counters = Counters { free: COUNTERS, exhausted: false };
    }

    pub(super) fn translate(&mut self, plan: &Plan) -> Result<Region, Failure> {
        let machine = &plan.executable.machine;
        let mut graph = FlowGraph::of(plan);
        if graph.entries.is_empty() {
            return Err(Failure::Untranslatable);
        }
        let worst_wait = machine.regions.iter().map(|region| region.wait_states).max().unwrap_or(0);
        let longest_path = graph.place_counters(worst_wait, &mut self.counters);
        let (mut ledger, accounts) = Ledger::of(&graph);

        let context = &mut self.compiler.context;
        context.clear();
        context.func.signature = signature(REGION_CONVENTION, 1);
        let emitted = emit::emit(&mut context.func, plan, &graph, &accounts, &mut self.counters);
        if self.counters.exhausted {
            return Err(Failure::OutOfCounters);
        }
        let code = self.compiler.finish(plan.unit)?;
        let places =
            self.compiler.context.compiled_code().into_iter().flat_map(|code| code.buffer.get_srclocs_sorted());
        let mut trap_sites: Vec<(u32, u32)> = places.map(|place| (place.start, place.loc.bits())).collect();
        trap_sites.dedup_by_key(|&mut (_, site)| site);
        ledger.wait_counters = emitted.wait_counters;
        ledger.repairs = emitted.repairs;
        ledger.repairs.sort_by_key(|&(account, _)| account);
        Ok(Region {
            code,
            fixtures: Arc::clone(&self.fixtures),
            ledger,
            entries: graph
                .entries
                .iter()
                .map(|&node| &graph.nodes[node])
                .zip(0..)
                .map(|(node, number)| (node.id, layout::entry(node.place(), number)))
                .collect(),
            callees: emitted.callees,
            trap_sites,
            longest_path,
            _case_tables: emitted.case_tables,
        })
    }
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
