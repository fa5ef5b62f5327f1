//! One function: its parameters, its variables, and its ways out.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use zsim_diag::{Diagnostic, Span};
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{Storage, Variable};
use zsim_ir::marks::Lifetime;
use zsim_ir::{Block, Builder, Function, Inlining, Leaf, Slot, Terminator, Type, Value};

use super::Lowering;
use super::abi::{self, ArgumentClass};
use super::place::{Operand, Place};
use super::statement_marks::StatementMarks;
use super::temporaries::Temporaries;
use super::uninitialized::Watch;
use crate::tree::{Attribute, Body, CleanupId, ExprId, LabelId, Linkage, Object, ObjectId, Unit};
use crate::types::{Length, Qualifiers, Ty, TypeKind, Types};
use crate::warning;

pub(super) struct Emitter<'e, 'a> {
    pub build: Builder<'e>,
    pub lowering: &'e mut Lowering<'a>,
    pub unit: &'a Unit,
    pub types: &'a Types,
    pub body: &'a Body,
    /// The address of each automatic variable or, for a variable-length array, of a pointer to it.
    pub variables: FxHashMap<ObjectId, Value>,
    pub shared: FxHashMap<ExprId, Operand>,
    pub labels: FxHashMap<LabelId, Block>,
    /// The block that takes all code that nothing reaches. It is emptied at the end.
    pub dead: Block,
    /// The block that every computed `goto` passes through, and the slot that holds its target.
    pub dispatch: Option<(Block, Place)>,
    pub cleanup: Option<CleanupId>,
    /// The innermost block, if marks are made.
    pub lifetime: Option<Lifetime>,
    pub saved_stacks: FxHashMap<CleanupId, Place>,
    /// The size of the variable-length array that was made last.
    pub allocated: Option<Value>,
    /// The value of the statement expression that is ending.
    pub yielded: Operand,
    /// Problems that count only if their block turns out to be reachable.
    pub findings: Vec<(Block, Diagnostic)>,
    pub watch: Option<Watch>,
    pub temporaries: Temporaries,
    /// How many blocks have been opened so far.
    pub blocks_opened: u32,
    /// The slots of the variables that the innermost block has declared so far.
    pub declared_slots: Vec<Slot>,
    result: Ty,
    is_main: bool,
    pub statement_marks: StatementMarks,
    /// Where `build.loc` came from.
    located: u32,
}

fn inlining(object: &Object) -> Inlining {
    // As in gcc, a function with flags of its own keeps to itself, or its callers' flags would take their place.
    let has_own_flags =
        object.attributes.iter().any(|attribute| matches!(attribute, Attribute::Optimize(flags) if !flags.is_empty()));
    if object.attributes.has(&Attribute::NoInline) || object.attributes.is_opaque() {
        Inlining::Never
    } else if object.attributes.has(&Attribute::AlwaysInline) {
        Inlining::Always
    } else if object.is_inline {
        Inlining::Hinted
    } else if has_own_flags {
        Inlining::Never
    } else {
        Inlining::Auto
    }
}

fn restrictions(object: &Object, options: &crate::Options) -> zsim_ir::Restrictions {
    let mut restrictions = options.restrictions.clone();
    for attribute in object.attributes.iter() {
        match attribute {
            &Attribute::Aligned(bytes) => restrictions.alignment = restrictions.alignment.max(bytes),
            Attribute::Flatten => restrictions.flatten = true,
            Attribute::Interrupt(_) => restrictions.is_handler = true,
            Attribute::Naked => restrictions.is_naked = true,
            Attribute::Optimize(flags) => {
                for flag in flags {
                    (options.tune)(&mut restrictions, flag);
                }
            }
            _ => {}
        }
    }
    restrictions.keeps_frame_pointer &= !restrictions.is_naked;
    restrictions
}

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, id: ObjectId, body: &'a Body) -> Function {
    let (unit, types) = (lowering.unit, &lowering.unit.types);
    let object = &unit.objects[id];
    let (result, variadic) =
        types.signature(object.ty).map_or((Ty::VOID, false), |signature| (signature.result, signature.variadic));
    // `main` gives 0 unless it says otherwise, even if it is declared `void`.
    let is_main = &*object.name == "main" && object.linkage == Linkage::External;
    let result = if is_main && types.is_void(result) { Ty::INT } else { result };
    let (mut params, mut results) = (Vec::new(), Vec::new());
    match abi::result(types, result) {
        ArgumentClass::Indirect => params.push(Type::PTR),
        passing => results.extend(passing.types()),
    }
    let first = params.len();
    params.extend(body.params.iter().flat_map(|&param| abi::parameter(types, unit.objects[param].ty).types()));
    params.extend(variadic.then_some(Type::PTR));

    let mut function = Function::new(&params, &results);
    function.inlining = inlining(object);
    function.restrictions = restrictions(object, lowering.options);
    (function.loc, function.scope) = lowering.describe_function(id);
    function.marks = lowering.options.marks.then(Box::default);
    let mut emitter = Emitter {
        dead: function.add_block(),
        build: Builder { loc: function.loc, ..Builder::new(&mut function, types.model) },
        watch: Watch::if_wanted(lowering.sink),
        lowering,
        unit,
        types,
        body,
        variables: FxHashMap::default(),
        shared: FxHashMap::default(),
        labels: FxHashMap::default(),
        dispatch: None,
        cleanup: None,
        lifetime: None,
        saved_stacks: FxHashMap::default(),
        allocated: None,
        temporaries: Temporaries::default(),
        blocks_opened: 0,
        declared_slots: Vec::new(),
        yielded: Operand::None,
        findings: Vec::new(),
        result,
        is_main: is_main && types.is_integer(result),
        located: 0,
        statement_marks: StatementMarks::default(),
    };
    let is_naked = object.attributes.has(&Attribute::Naked);
    if !is_naked {
        emitter.receive_parameters(first);
    }
    emitter.mark_entry();
    body.statements.iter().for_each(|statement| emitter.statement(statement));
    if is_naked {
        emitter.end_block(Terminator::Unreachable);
    }
    emitter.finish(object);
    function
}

impl Emitter<'_, '_> {
    /// Gives the next instructions this place in the source, if it is one.
    pub fn locate(&mut self, span: Span) {
        if span.start != self.located && !span.is_none() {
            self.located = span.start;
            self.build.loc = self.lowering.loc(span, self.build.loc.scope);
        }
    }

    /// Ends the block. What follows is dead, until a label.
    pub fn end_block(&mut self, terminator: Terminator) {
        self.build.terminate(terminator);
        self.build.block = self.dead;
    }

    /// The address of an automatic variable's slot.
    pub fn variable(&mut self, id: ObjectId) -> Value {
        if let Some(&address) = self.variables.get(&id) {
            return address;
        }
        let object = &self.unit.objects[id];
        let address = match self.types.size(object.ty) {
            Some(size) => self.build.slot(size, self.lowering.alignment(object)),
            None => self.temporary(Ty::VOID_POINTER).base,
        };
        self.variables.insert(id, address);
        address
    }

    /// Under `-g`, names the variable in its slot, and the lengths in its type in theirs.
    pub fn describe(&mut self, id: ObjectId, storage: Storage) {
        let variable = self.lowering.describe_variable(id, self.build.loc.scope, storage);
        self.name_slot(id, variable);
        let types = self.types;
        let kinds = std::iter::successors(Some(types.kind(self.unit.objects[id].ty)), |kind| match *kind {
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => Some(types.kind(inner)),
            _ => None,
        });
        for kind in kinds {
            // A typedef can share a bound among blocks, so it belongs to the whole function.
            if let (TypeKind::Array(_, Length::Variable(bound)), Some(scope)) = (kind, self.build.function.scope) {
                let variable = self.lowering.describe_bound(bound, scope);
                self.name_slot(bound, variable);
            }
        }
    }

    fn name_slot(&mut self, id: ObjectId, variable: Option<Variable>) {
        let address = self.variable(id);
        if let Some(Leaf::Slot(slot)) = self.build.function.as_leaf(address) {
            self.build.function.slots[slot].variable = variable;
        }
    }

    fn receive_parameters(&mut self, mut next: usize) {
        for (position, &id) in self.body.params.iter().enumerate() {
            let object = &self.unit.objects[id];
            let passing = abi::parameter(self.types, object.ty);
            let values: SmallVec<[Value; 2]> =
                (next..next + passing.types().count()).map(|index| self.build.function.param(index)).collect();
            if passing == ArgumentClass::Indirect
                || (object.ty.is(Qualifiers::RESTRICT) && self.types.is_pointer(object.ty))
            {
                self.build.function.params[next].unaliased = true;
            }
            next += values.len();
            // A debugger finds a variable only in a slot, so the caller's copy is used in place only when optimising.
            if passing == ArgumentClass::Indirect
                && self.lowering.options.optimize
                && object.attributes.alignment().is_none()
            {
                self.variables.insert(id, values[0]);
            } else {
                let (place, value) = (self.object_place(id), self.received(passing, object.ty, &values));
                self.store(place, value);
            }
            self.describe(id, Storage::Parameter(position as u16));
        }
    }

    pub fn return_from(&mut self, value: Option<ExprId>, span: Span) {
        let passing = abi::result(self.types, self.result);
        let mut values = SmallVec::<[Value; 4]>::new();
        match (value, passing) {
            (Some(value), ArgumentClass::Indirect) => {
                let pointer = self.build.function.param(0);
                self.store_new(Place::at(pointer, self.result, self.types), value);
            }
            (Some(value), _) => {
                let operand = self.evaluate(value);
                self.pass(passing, operand, &mut values);
            }
            (None, ArgumentClass::Indirect) => {}
            (None, ArgumentClass::Direct(ty)) if self.is_main => values.push(self.build.int(ty, 0)),
            (None, _) => values.extend(passing.types().map(|ty| self.build.function.leaf(Leaf::Undefined, ty))),
        }
        self.run_cleanups(None, false);
        self.locate(span);
        self.end_block(Terminator::Return(values.into_iter().collect()));
    }

    fn finish(mut self, object: &Object) {
        let (name, end) = (&object.name, self.body.end);
        if self.build.block != self.dead {
            let complaint = if object.attributes.has(&Attribute::NoReturn) && !object.is_builtin {
                Some(format!("function '{name}' is declared 'noreturn', but can return"))
            } else {
                (!self.types.is_void(self.result) && !self.is_main)
                    .then(|| format!("control can reach the end of non-void function '{name}'"))
            };
            self.findings.extend(
                complaint.map(|message| (self.build.block, Diagnostic::warning(warning::RETURN_TYPE, end, message))),
            );
            self.mark_statement(end);
            self.return_from(None, end);
        }
        self.finish_dispatch();
        let cfg = Cfg::new(&*self.build.function);
        self.build.function.remove_unreachable_blocks(&cfg);
        let reachable =
            self.findings.into_iter().filter(|&(block, _)| cfg.is_reachable(block)).map(|(_, finding)| finding);
        let reads =
            self.watch.map_or(Vec::new(), |watch| watch.uninitialized_reads(self.build.function, &cfg, self.unit));
        reads.into_iter().chain(reachable).for_each(|finding| self.lowering.emit(finding));
    }
}
