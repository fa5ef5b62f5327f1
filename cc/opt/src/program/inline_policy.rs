//! Decides which calls to inline, weighing the cycles that a call costs against the growth of the code.

use cranelift_entity::SecondaryMap;

use zsim_cost::call_size;
use zsim_ir::{Block, Call, Callee, Function, Inlining, Kind, Leaf, Linkage, Module, Symbol, Terminator, Value};

use super::calls::{direct_calls, matches_signature};
use super::library::Routine;
use super::unused::{named_from_outside, referenced_by_data};
use crate::Level;
use crate::context::{Context, direct_callee};
use crate::support::values::{Base, instructions, split_offset};

/// How much the code may grow for a call whose heat is 1.
const GROWTH: f32 = 7.0;
const HINTED_GROWTH: f32 = 36.0;
/// Heat adds at most this many times `GROWTH`.
const MOST_GAIN: f32 = 14.0;
/// The share of its allowance that the coldest call keeps.
const LEAST_GAIN: f32 = 0.5;
/// The instructions that go with a test of a constant argument, and with an access to the caller's slot.
const TEST_SAVING: u32 = 5;
const ACCESS_SAVING: u32 = 3;
/// How many parameters those savings are counted for.
const PARAMETERS: usize = 8;

/// No caller grows past this, unless it is told to.
const MOST_CALLER_SIZE: u32 = 6000;
/// A call that runs less often than this stays, so that its caller need not save registers for its body.
const RARE: f32 = 0.02;
/// A call that runs this often is part of its caller's main path.
const OFTEN: f32 = 0.7;
/// A caller grows by at most the first plus the second times the square root of its size, best calls first.
const LEAST_BUDGET: f32 = 60.0;
const BUDGET_PER_ROOT: f32 = 12.0;
/// In a module with fewer instructions than this, those budgets are larger in proportion.
const LARGE_MODULE: f32 = 40_000.0;
/// A caller of at most this size is kept small, so that it may be inlined in turn.
const SMALL: u32 = 40;
/// A larger callee is not worth moving just to save one call. A long chain of such moves would take quadratic time.
const LARGE: u32 = 500;
/// The bytes of stack that inlining may add to a frame, which may be one of many in a recursion.
const MOST_FRAME_BYTES: u32 = 256;

/// What matters of a callee.
#[derive(Clone, Copy, Default)]
struct Profile {
    size: u32,
    frame_bytes: u32,
    can_inline: bool,
    allocates: bool,
    /// Whether it calls `__builtin_constant_p`, and so was written to be specialised.
    asks_for_constants: bool,
    /// What is saved if a parameter is a constant, and if it is a slot's address.
    if_constant: [u32; PARAMETERS],
    if_slot: [u32; PARAMETERS],
}

#[derive(Clone, Copy)]
struct Site<'a> {
    caller: &'a Function,
    call: &'a Call,
    callee: &'a Function,
    symbol: Symbol,
    profile: Profile,
    frequency: f32,
    /// Whether the caller is itself worth inlining.
    is_small: bool,
}

pub struct Policy {
    profiles: SecondaryMap<Symbol, Option<Profile>>,
    /// How often each function is named, counting the outside world as many times.
    references: SecondaryMap<Symbol, u32>,
    /// What budgets are multiplied by.
    generosity: f32,
}

impl Policy {
    pub fn new(module: &Module) -> Policy {
        let mut references: SecondaryMap<Symbol, u32> = SecondaryMap::new();
        let outside = named_from_outside(module);
        for (symbol, info) in &module.symbols {
            references[symbol] += if outside[symbol] || info.linkage == Linkage::InlineOnly { 2 } else { 0 };
            for target in info.alias_of.into_iter().chain(referenced_by_data(module, symbol)) {
                references[target] += 2;
            }
            if let Some(function) = &module.functions[symbol] {
                function.for_each_reference(|target| references[target] += 1);
            }
        }
        let size: usize = module
            .defined_functions()
            .map(|(_, function)| instructions(function).filter(|&value| !function.is_bind(value)).count())
            .sum();
        Policy { profiles: SecondaryMap::new(), references, generosity: (LARGE_MODULE / size as f32).max(1.0) }
    }

    /// A function has changed.
    pub fn forget(&mut self, symbol: Symbol) {
        self.profiles[symbol] = None;
    }

    fn profile(&mut self, context: &Context, symbol: Symbol, function: &Function) -> Profile {
        *self.profiles[symbol].get_or_insert_with(|| {
            let info = &context.module.symbols[symbol];
            let is_obstacle = |(_, _, callee): (_, _, Symbol)| {
                callee == symbol || context.module.symbols[callee].effects.returns_twice
            };
            let (if_constant, if_slot) = savings(function, context);
            Profile {
                if_constant,
                if_slot,
                size: context.costs.function_size(function),
                frame_bytes: function.slots.values().fold(0, |total, slot| slot.size.saturating_add(total)),
                can_inline: function.inlining != Inlining::Never
                    && function.labels.is_empty()
                    && info.has_transparent_body()
                    && !info.effects.returns_twice
                    && !direct_calls(function).any(is_obstacle),
                asks_for_constants: direct_calls(function)
                    .any(|(_, _, callee)| context.facts[callee].routine == Some(Routine::IsConstant)),
                allocates: function.values.values().any(|inst| matches!(inst.kind, Kind::Alloca { .. })),
            }
        })
    }

    /// The calls to inline, in the order of their blocks and positions: only the required ones unless `may_choose`.
    pub fn choose(&mut self, caller: &Function, context: &Context, may_choose: bool) -> Vec<(Block, Value, Symbol)> {
        let may_choose = may_choose && !caller.restrictions.no_inline;
        let mut candidates = Vec::new();
        for (block, data) in &caller.blocks {
            for &value in &data.body {
                if let Kind::Call(call) = caller.kind(value)
                    && let Some(symbol) = direct_callee(caller, call)
                    && let Some(callee) = context.module.functions[symbol].as_deref()
                    && (callee.inlining == Inlining::Always || (may_choose && !callee.restrictions.no_inline))
                    && matches_signature(caller, call, callee)
                    && self.profile(context, symbol, callee).can_inline
                {
                    candidates.push((block, value, symbol, &**call, callee));
                }
            }
        }
        if candidates.is_empty() {
            return Vec::new();
        }
        let heat = super::heat::of_blocks(caller, context.module);
        let mut caller_size = context.costs.function_size(caller);
        let is_small = caller_size <= SMALL && self.references[context.symbol] > 1;
        let mut budget = self.generosity * (LEAST_BUDGET + BUDGET_PER_ROOT * (caller_size as f32).sqrt());
        let mut order: Vec<usize> = (0..candidates.len()).collect();
        let mut worth = |&(block, _, symbol, _, callee): &(Block, Value, Symbol, &Call, &Function)| {
            heat[block] / (self.profile(context, symbol, callee).size + 1) as f32
        };
        let worths: Vec<f32> = candidates.iter().map(&mut worth).collect();
        order.sort_by(|&a, &b| worths[b].total_cmp(&worths[a]));
        order.retain(|&index| {
            let (block, _, symbol, call, callee) = candidates[index];
            let profile = self.profile(context, symbol, callee);
            let site = Site { caller, call, callee, symbol, profile, frequency: heat[block], is_small };
            let growth = profile.size.saturating_sub(call_size(call));
            let has_room = growth == 0 || caller_size + growth <= MOST_CALLER_SIZE;
            let is_chosen = callee.inlining == Inlining::Always
                || (has_room && (caller.restrictions.flatten || self.pays(&site, context, &mut budget)));
            if is_chosen {
                caller_size += growth;
                self.references[symbol] = self.references[symbol].saturating_sub(1);
                if self.references[symbol] > 0 {
                    callee.for_each_reference(|target| self.references[target] += 1);
                }
            }
            is_chosen
        });
        order.sort_unstable();
        order.into_iter().map(|index| (candidates[index].0, candidates[index].1, candidates[index].2)).collect()
    }

    /// If it does, what it adds to the program comes off `budget`.
    fn pays(&self, site: &Site, context: &Context, budget: &mut f32) -> bool {
        let Site { profile, frequency, .. } = *site;
        let symbols = &context.module.symbols;
        let has_own_place =
            symbols[site.symbol].section.is_some() && symbols[site.symbol].section != symbols[context.symbol].section;
        if profile.allocates || has_own_place || profile.frame_bytes > MOST_FRAME_BYTES {
            return false;
        }
        let has_constant = site.call.args.iter().any(|&argument| site.caller.as_constant(argument).is_some());
        let growth = profile.size.saturating_sub(call_size(site.call));
        let restrictions = &site.callee.restrictions;
        let is_hinted = site.callee.inlining == Inlining::Hinted;
        let may_copy = is_hinted || !restrictions.no_inline_small_functions;
        let may_grow = is_hinted || (may_copy && !restrictions.no_inline_functions);
        let is_specialised = profile.asks_for_constants && has_constant && profile.size <= SMALL;
        if (may_copy && growth == 0) || (may_grow && is_specialised) {
            return true;
        }
        let is_last = self.references[site.symbol] == 1 && !restrictions.no_inline_called_once;
        if context.wants_small_code() {
            return is_last;
        }
        if frequency < RARE || symbols[site.symbol].effects.cold {
            return false;
        }
        let saving = site.saving(context);
        let spoils_caller = site.is_small && frequency < OFTEN && profile.size > SMALL;
        if is_last && !spoils_caller && (profile.size <= LARGE || saving > 0 || frequency > 1.0) {
            return true;
        }
        let growth = growth.saturating_sub(saving) as f32;
        let pays = may_grow && growth <= site.allowance(context).min(*budget);
        *budget -= if pays { growth } else { 0.0 };
        pays
    }
}

impl Site<'_> {
    /// How much of the callee these arguments are expected to fold away.
    fn saving(&self, context: &Context) -> u32 {
        let savings =
            self.call.args.iter().take(PARAMETERS).enumerate().map(|(index, &argument)| {
                match split_offset(self.caller, context.model, argument).0 {
                    _ if is_in_slot(self.caller, context, argument) => self.profile.if_slot[index],
                    Base::Value(base) if self.caller.as_constant(base).is_none() => 0,
                    _ => self.profile.if_constant[index],
                }
            });
        savings.sum::<u32>().min(self.profile.size / 2)
    }

    /// How much the code may grow for this call.
    fn allowance(&self, context: &Context) -> f32 {
        // A slot stays in memory while any call is handed its address.
        let mut arguments = self.call.args.iter().zip(self.profile.if_slot);
        let frees_slot = arguments.any(|(&argument, saving)| saving > 0 && is_in_slot(self.caller, context, argument));
        let base = match (context.options.level, self.callee.inlining) {
            (Level::O1, _) => GROWTH / 2.0,
            (Level::O3, _) | (_, Inlining::Hinted) => HINTED_GROWTH,
            _ if frees_slot => HINTED_GROWTH,
            _ => GROWTH,
        };
        let gain = (self.frequency * context.heat()).sqrt().max(LEAST_GAIN);
        context.room_to_inline() * (base * gain).min(base + MOST_GAIN * GROWTH)
    }
}

/// For each parameter, what would fold away if it were a constant, and if it were a slot's address.
fn savings(function: &Function, context: &Context) -> ([u32; PARAMETERS], [u32; PARAMETERS]) {
    let (mut if_constant, mut if_slot) = ([0; PARAMETERS], [0; PARAMETERS]);
    let add = |savings: &mut [u32; PARAMETERS], value: Value, saving: u32| {
        if let Some(Leaf::Param(index)) = function.as_leaf(value)
            && let Some(total) = savings.get_mut(index as usize)
        {
            *total += saving;
        }
    };
    for value in instructions(function) {
        match *function.kind(value) {
            Kind::Load { address, .. } | Kind::Store { address, .. } => {
                if let (Base::Value(base), _) = split_offset(function, context.model, address) {
                    add(&mut if_slot, base, ACCESS_SAVING);
                }
            }
            Kind::Op(op, [left, right, _], _) if op.arity() == 2 && function.as_constant(right).is_some() => {
                add(&mut if_constant, left, if op.is_compare() { TEST_SAVING } else { 1 });
            }
            Kind::Op(op, [_, right, _], _) if op.divides() => add(&mut if_constant, right, TEST_SAVING),
            Kind::Call(ref call) => {
                if let Callee::Function(callee) = call.callee {
                    add(&mut if_constant, callee, 2 * TEST_SAVING);
                }
            }
            _ => {}
        }
    }
    for data in function.blocks.values() {
        if let Terminator::Switch { value, ref cases, .. } = data.terminator {
            add(&mut if_constant, value, TEST_SAVING * cases.len() as u32);
        }
    }
    (if_constant, if_slot)
}

fn is_in_slot(function: &Function, context: &Context, pointer: Value) -> bool {
    matches!(split_offset(function, context.model, pointer).0, Base::Value(base) if matches!(function.as_leaf(base), Some(Leaf::Slot(_))))
}
