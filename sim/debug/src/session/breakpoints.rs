//! The user's breakpoints and watchpoints.

use std::fmt;

use zsim_diag::{Context, Result, ensure};
use zsim_sim::Watch;

use super::{Location, Session};
use crate::expression::Expression;
use crate::inspect::Address;
use crate::program::Site;
use crate::unwind::{Activation, activations};
use crate::value::Value;

/// They count from 1, and none is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BreakpointId(pub u32);

impl fmt::Display for BreakpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A breakpoint or a watchpoint.
pub struct Breakpoint {
    pub id: BreakpointId,
    pub trigger: Trigger,
    pub condition: Option<Expression>,
    pub is_enabled: bool,
    /// Whether it is removed once it has stopped a run.
    pub is_temporary: bool,
    /// How often it has been hit going forwards.
    pub hits: u64,
    /// How many more of those hits to pass.
    pub ignore_count: u64,
}

pub enum Trigger {
    Code(Vec<Site>),
    Data(Watched),
}

/// What sets off a watchpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A write that changes the value.
    Change,
    Read,
    ReadOrWrite,
}

pub struct Watched {
    /// The expression that named it.
    pub text: String,
    /// `None` for a register.
    pub address: Option<Address>,
    pub access: Access,
    pub(super) value: Value,
    /// The call whose frame holds it, if it is on the stack. It is watched only while that call lasts.
    pub(super) owner: Option<Owner>,
    /// What it held when it was last looked at.
    pub(super) bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub call: CallId,
    /// The outermost call on its stack, which tells its task from any other.
    pub task: Option<CallId>,
}

/// What tells one call in progress from any other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CallId {
    function: u32,
    frame_address: Option<u32>,
}

impl Watched {
    /// What the simulator watches, unless it is a register.
    pub(super) fn watch(&self) -> Option<Watch> {
        let Address { space, address } = self.address?;
        let (reads, writes) = (self.access != Access::Change, self.access != Access::Read);
        Some(Watch { space, address, bytes: self.value.extent(), reads, writes })
    }
}

impl Session {
    /// In the order of their numbers.
    pub fn breakpoints(&self) -> &[Breakpoint] {
        &self.breakpoints
    }

    pub fn breakpoint(&self, id: BreakpointId) -> Result<&Breakpoint> {
        Ok(&self.breakpoints[self.position_of(id)?])
    }

    pub fn add_breakpoint(
        &mut self,
        location: &Location,
        condition: Option<&str>,
        is_temporary: bool,
    ) -> Result<BreakpointId> {
        self.add(Trigger::Code(self.sites(location)?), condition, is_temporary)
    }

    /// Watches the register or the object that an expression names in the selected frame. Its address is worked out once, now.
    pub fn add_watchpoint(&mut self, object: &str, access: Access, condition: Option<&str>) -> Result<BreakpointId> {
        let value = self.inspector().value_of(object)?;
        let address = value.address();
        // A variable does not stay in one register.
        let is_register = object.trim_start().starts_with('$') && value.register().is_some();
        ensure!(
            address.is_some() || is_register,
            "'{object}' is not an object in memory or a register; for a test, write 'watch x if x > 5', \
             and for a variable in a register, build with -O0"
        );
        ensure!(!is_register || access == Access::Change, "a register can only be watched for changes, with 'watch'");
        let (bytes, owner) = (value.read(&self.simulator)?, address.and_then(|address| self.owner_of(address)));
        let watched = Watched { text: object.to_owned(), address, access, value, owner, bytes };
        self.add(Trigger::Data(watched), condition, false)
    }

    pub fn remove_breakpoint(&mut self, id: BreakpointId) -> Result<()> {
        self.breakpoints.remove(self.position_of(id)?);
        Ok(())
    }

    pub fn set_enabled(&mut self, id: BreakpointId, is_enabled: bool) -> Result<()> {
        let position = self.position_of(id)?;
        self.breakpoints[position].is_enabled = is_enabled;
        Ok(())
    }

    pub fn set_ignore_count(&mut self, id: BreakpointId, count: u64) -> Result<()> {
        let position = self.position_of(id)?;
        self.breakpoints[position].ignore_count = count;
        Ok(())
    }

    pub fn set_condition(&mut self, id: BreakpointId, condition: Option<&str>) -> Result<()> {
        let position = self.position_of(id)?;
        self.breakpoints[position].condition = self.parse_condition(&self.breakpoints[position].trigger, condition)?;
        Ok(())
    }

    fn position_of(&self, id: BreakpointId) -> Result<usize> {
        let position = self.breakpoints.iter().position(|breakpoint| breakpoint.id == id);
        position.with_context(|| format!("there is no breakpoint {id}"))
    }

    fn add(&mut self, trigger: Trigger, condition: Option<&str>, is_temporary: bool) -> Result<BreakpointId> {
        let condition = self.parse_condition(&trigger, condition)?;
        self.last_breakpoint.0 += 1;
        let id = self.last_breakpoint;
        self.breakpoints.push(Breakpoint {
            id,
            trigger,
            condition,
            is_enabled: true,
            is_temporary,
            hits: 0,
            ignore_count: 0,
        });
        Ok(id)
    }

    /// Parses a condition, and checks its names against the place where it will be evaluated.
    fn parse_condition(&self, trigger: &Trigger, text: Option<&str>) -> Result<Option<Expression>> {
        let Some(text) = text else { return Ok(None) };
        let inspector = match trigger {
            Trigger::Code(sites) => self.inspect(self.program.frame_at(sites[0])),
            Trigger::Data(_) => self.inspector(),
        };
        let condition = inspector.parse(text)?;
        inspector.check_names(&condition.tree)?;
        Ok(Some(condition))
    }

    /// The call whose frame holds an address, if that is on the stack.
    fn owner_of(&self, Address { space, address }: Address) -> Option<Owner> {
        if space != 0 || address < self.stack_pointer() {
            return None;
        }
        let owner = activations(&self.program, &self.simulator, None).find(|call| call.base > Some(address))?;
        Some(Owner { call: self.call_id(&owner), task: self.running_task() })
    }

    /// `None` if the calls in progress cannot be traced back to one that never returns.
    pub(super) fn running_task(&self) -> Option<CallId> {
        let outermost = activations(&self.program, &self.simulator, None).last()?;
        (!self.program.can_return(outermost.at())).then(|| self.call_id(&outermost))
    }

    pub(super) fn call_id(&self, activation: &Activation) -> CallId {
        CallId { function: self.program.function_code(activation.at()).start, frame_address: activation.base }
    }
}
