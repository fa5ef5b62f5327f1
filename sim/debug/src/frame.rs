//! The calls in progress as the source has them, which may have been inlined.

use std::sync::Arc;

use zsim_asm::debug::read::{Die, Function, Line, Scope, ScopeId, Variable};
use zsim_asm::parcel_at;
use zsim_sim::Simulator;

use crate::program::{Program, Site};
use crate::unwind::{Activation, activations};

/// One call in progress. It describes the moment at which it was made, and is of no use once the program has moved.
#[derive(Clone)]
pub struct Frame {
    /// The function's.
    pub name: Arc<str>,
    /// The line that it is at, which for a caller is that of the call.
    pub line: Option<Line>,
    pub is_inlined: bool,
    pub(crate) activation: Arc<Activation>,
    /// The function that its code is in, and its own scopes there, innermost first.
    pub(crate) function: Option<Arc<Function>>,
    scopes: Vec<ScopeId>,
    /// How many inlined calls its activation has made to get to it.
    pub(crate) inlined_depth: usize,
    is_innermost_of_activation: bool,
}

impl Frame {
    /// The next instruction that it will run.
    pub fn pc(&self) -> u32 {
        self.activation.pc
    }

    /// A parcel of the instruction that it is at, which for a caller is the call.
    pub fn at(&self) -> u32 {
        self.activation.at()
    }

    /// `sp` as it was at entry, if that is known. With the name, it tells one call from another.
    pub fn address(&self) -> Option<u32> {
        self.activation.base
    }

    /// Whether the frame within it is a handler's, and not that of a call.
    pub fn is_interrupted(&self) -> bool {
        self.activation.is_interrupted && self.is_innermost_of_activation
    }

    /// Whether its variables are described: it was compiled from C with `-g`.
    pub fn has_variables(&self) -> bool {
        self.function.is_some() && !self.is_in_library()
    }

    pub(crate) fn is_in_library(&self) -> bool {
        self.line.as_ref().is_some_and(|line| Program::is_library_file(&line.file))
    }

    /// The scope of the function or the inlined call itself.
    pub(crate) fn own_scope(&self) -> Option<&Scope> {
        Some(self.function.as_ref()?.scope(*self.scopes.last()?))
    }

    /// An entry of the unit that it is in, whose names come first.
    pub(crate) fn unit(&self) -> Option<Die> {
        self.own_scope().map(|scope| scope.die)
    }

    /// Innermost first, with the hidden ones that hold arrays' lengths.
    pub(crate) fn all_variables(&self) -> impl Iterator<Item = &Variable> {
        let scopes = self.scopes.iter().filter_map(|&id| Some(self.function.as_ref()?.scope(id)));
        scopes.flat_map(|scope| &scope.variables)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.all_variables().filter(|variable| !variable.name.starts_with(zsim_debuginfo::BOUND_PREFIX))
    }

    /// Whether it is as far as a back-trace should go.
    pub(crate) fn is_outermost(&self, program: &Program) -> bool {
        let symbol = program.executable.function_at(self.at());
        let is_start_up = symbol.is_some_and(|symbol| parcel_at(symbol.address) == program.executable.entry);
        !self.is_inlined && (&*self.name == "main" || is_start_up)
    }
}

impl Program {
    /// The innermost frame that there would be at a site. It has names, but no values.
    pub fn frame_at(&self, site: Site) -> Frame {
        frames_of(self, Arc::new(Activation::imagined(site.pc, site.view))).swap_remove(0)
    }
}

/// The calls in progress, innermost first, up to the first call of `main`.
pub fn frames(program: &Program, simulator: &Simulator, view: Option<u32>) -> impl Iterator<Item = Frame> {
    let mut is_past_main = false;
    let all = activations(program, simulator, view).flat_map(|activation| frames_of(program, activation));
    all.map_while(move |frame| {
        let is_start_up = is_past_main && (frame.line.is_none() || frame.is_in_library());
        is_past_main = frame.is_outermost(program);
        (!is_start_up).then_some(frame)
    })
}

/// The frames of one activation, innermost first. There is always one.
fn frames_of(program: &Program, activation: Arc<Activation>) -> Vec<Frame> {
    let pc = activation.at();
    let symbol = || Arc::from(program.executable.function_at(pc).map_or("??", |symbol| symbol.name.as_str()));
    let Some(function) = program.dwarf.function_at(pc) else {
        let (name, line) = (symbol(), program.line(pc));
        return vec![Frame {
            name,
            line,
            is_inlined: false,
            activation,
            function: None,
            scopes: Vec::new(),
            inlined_depth: 0,
            is_innermost_of_activation: true,
        }];
    };

    let statement = function.statements_at(pc).iter().find(|statement| Some(statement.view) == activation.view);
    let (innermost, mut line) = match statement {
        Some(statement) => (statement.scope, Some(statement.line.clone())),
        None => (function.scope_at(pc), program.line(pc)),
    };
    let mut frames = Vec::new();
    let mut scopes = Vec::new();
    for id in function.enclosing(innermost) {
        let scope = function.scope(id);
        scopes.push(id);
        if scope.function.is_some() || id == Function::ROOT {
            frames.push(Frame {
                name: scope.function.clone().unwrap_or_else(symbol),
                line: std::mem::replace(&mut line, scope.call.clone()),
                is_inlined: id != Function::ROOT,
                activation: Arc::clone(&activation),
                function: Some(Arc::clone(function)),
                scopes: std::mem::take(&mut scopes),
                inlined_depth: 0,
                is_innermost_of_activation: frames.is_empty(),
            });
        }
    }
    for (depth, frame) in frames.iter_mut().rev().enumerate() {
        frame.inlined_depth = depth;
    }
    frames
}
