//! Decides which calls to inline, weighing the cycles that a call costs against the growth of the code.

use cranelift_entity::SecondaryMap;
use zsim_ir::analysis::{Cfg, Dominators, Loops};
use zsim_ir::{Block, Call, Function, Inlining, Kind, Leaf, Linkage, Module, Symbol, Value};

use super::calls::{direct_calls, matches_signature};
use super::unused::{for_each_reference, named_from_outside, referenced_by_data};
use crate::Level;
use crate::context::{Context, direct_callee};

/// How much the code may grow for a call that runs once each time its caller does.
const GROWTH: f32 = 16.0;
const HINTED_GROWTH: f32 = 50.0;
/// The most that frequency multiplies that by.
const MOST_GAIN: f32 = 8.0;
/// What a constant or a slot's address, as an argument, is expected to save.
const KNOWN_ARGUMENT_SAVING: u32 = 3;
/// No caller grows past this, unless it is told to.
const MOST_CALLER_SIZE: u32 = 6000;
/// A call that runs less often than this stays, so that its caller need not save registers for its body.
const RARE: f32 = 0.02;
/// A caller of at most this size is kept small, so that it may be inlined in turn.
const SMALL: u32 = 40;
/// The bytes of stack that inlining may add to a frame, which may be one of many in a recursion.
const MOST_FRAME_BYTES: u32 = 256;

/// What matters of a callee.
#[derive(Clone, Copy, Default)]
struct Profile {
    size: u32,
    frame_bytes: u32,
    can_inline: bool,
    allocates: bool,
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
}

impl Policy {
    pub fn new(module: &Module) -> Policy {
        let mut references: SecondaryMap<Symbol, u32> = SecondaryMap::new();
        let outside = named_from_outside(module);
        for (symbol, info) in &module.symbols {
            references[symbol] += if outside[symbol] || info.linkage == Linkage::InlineOnly { 2 } else { 0 };
            info.alias_of
                .into_iter()
                .chain(referenced_by_data(module, symbol))
                .for_each(|target| references[target] += 2);
            module.functions[symbol]
                .iter()
                .for_each(|function| for_each_reference(function, |target| references[target] += 1));
        }
        Policy { profiles: SecondaryMap::new(), references }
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
            Profile {
                size: context.costs.function_size(function),
                frame_bytes: function.slots.values().fold(0, |total, slot| slot.size.saturating_add(total)),
                can_inline: function.inlining != Inlining::Never
                    && function.labels.is_empty()
                    && info.linkage != Linkage::Weak
                    && !info.effects.returns_twice
                    && !direct_calls(function).any(is_obstacle),
                allocates: function.values.values().any(|inst| matches!(inst.kind, Kind::Alloca { .. })),
            }
        })
    }

    /// The calls to inline, in the order of their blocks and positions: only the required ones unless `may_choose`.
    pub fn choose(&mut self, caller: &Function, context: &Context, may_choose: bool) -> Vec<(Block, Value, Symbol)> {
        let mut candidates = Vec::new();
        for (block, data) in &caller.blocks {
            for &value in &data.body {
                if let Kind::Call(call) = caller.kind(value)
                    && let Some(symbol) = direct_callee(caller, call)
                    && let Some(callee) = context.module.functions[symbol].as_deref()
                    && (may_choose || callee.inlining == Inlining::Always)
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
        let cfg = Cfg::new(caller);
        let frequencies = context.frequencies(caller, &cfg, &Loops::new(&cfg, &Dominators::new(&cfg)));
        let mut caller_size = context.costs.function_size(caller);
        let is_small = caller_size <= SMALL && self.references[context.symbol] > 1;
        let mut order: Vec<usize> = (0..candidates.len()).collect();
        order.sort_by(|&a, &b| frequencies.block(candidates[b].0).total_cmp(&frequencies.block(candidates[a].0)));
        order.retain(|&index| {
            let (block, _, symbol, call, callee) = candidates[index];
            let profile = self.profile(context, symbol, callee);
            let site = Site { caller, call, callee, symbol, profile, frequency: frequencies.block(block), is_small };
            let is_chosen = callee.inlining == Inlining::Always
                || (caller_size + profile.size <= MOST_CALLER_SIZE.max(caller_size + call_size(call))
                    && self.pays(&site, context));
            if is_chosen {
                caller_size += profile.size.saturating_sub(call_size(call));
                self.references[symbol] = self.references[symbol].saturating_sub(1);
                if self.references[symbol] > 0 {
                    for_each_reference(callee, |target| self.references[target] += 1);
                }
            }
            is_chosen
        });
        order.sort_unstable();
        order.into_iter().map(|index| (candidates[index].0, candidates[index].1, candidates[index].2)).collect()
    }

    fn pays(&self, site: &Site, context: &Context) -> bool {
        let Site { profile, frequency, .. } = *site;
        let symbols = &context.module.symbols;
        let has_own_place =
            symbols[site.symbol].section.is_some() && symbols[site.symbol].section != symbols[context.symbol].section;
        let is_last = self.references[site.symbol] == 1;
        let has_frame_room = profile.frame_bytes <= MOST_FRAME_BYTES;
        if profile.allocates || has_own_place || !has_frame_room {
            return false;
        }
        let growth = profile.size.saturating_sub(call_size(site.call));
        if growth == 0 || context.wants_small_code() {
            return growth == 0 || is_last;
        }
        if frequency < RARE || symbols[site.symbol].effects.cold {
            return false;
        }
        if is_last && !(site.is_small && frequency < 0.7 && profile.size > SMALL) {
            return true;
        }
        let is_known = |&&argument: &&Value| {
            matches!(site.caller.as_leaf(argument), Some(Leaf::Constant(_) | Leaf::Slot(_) | Leaf::Symbol(..)))
        };
        let saving = site.call.args.iter().filter(is_known).count() as u32 * KNOWN_ARGUMENT_SAVING;
        let allowance = match (context.options.level, site.callee.inlining) {
            (Level::O1, _) => GROWTH / 2.0,
            (Level::O3, _) | (_, Inlining::Hinted) => HINTED_GROWTH,
            _ => GROWTH,
        };
        let room = if context.model.pointer_bits < 32 { 0.5 } else { 1.0 };
        growth as f32 <= (allowance + saving as f32) * room * frequency.sqrt().min(MOST_GAIN)
    }
}

fn call_size(call: &Call) -> u32 {
    2 + call.args.len() as u32
}
