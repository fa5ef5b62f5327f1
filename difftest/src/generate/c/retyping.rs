//! Makes functions that give one block of memory one type after another.
//!
//! A store sets the effective type of allocated storage (C17 6.5p6), and the active member of a union. Each function
//! takes several pointers, its *views*, and all point to the same block. The generator runs every store on a model
//! of the block, and writes only the loads that the model allows.

use super::Generator;
use super::function::Signature;
use super::types::{Rank, Type};

const BLOCK_BYTES: u32 = 32;
/// How often every loop runs. The functions get it as a parameter.
const TRIPS: u32 = 4;
/// Roughly how many statements a call of the whole group runs.
const WORK: u32 = 120;

/// A way to see the block as a row of elements.
struct View {
    /// What its pointer points to.
    target: String,
    /// The text of an element, with `@` for the pointer and `#` for the element's number.
    path: String,
    element: Type,
    bytes: u32,
    offset: u32,
    stride: u32,
    /// A value that is stored again and again, so that a later store looks redundant.
    favourite: String,
}

impl View {
    fn span(&self, element: u32) -> std::ops::Range<usize> {
        let start = self.offset + element * self.stride;
        start as usize..(start + self.bytes) as usize
    }

    /// Whether every build stores the same bytes for a value. Pointers and padding differ.
    fn has_known_bytes(&self) -> bool {
        self.element.is_float() || matches!(self.element, Type::Integer(ty) if ty.takes_any_bytes())
    }
}

#[derive(Clone, Copy)]
struct Byte {
    /// The view through which it was last stored, if that is certain.
    view: Option<usize>,
    is_known: bool,
}

type Block = [Byte; BLOCK_BYTES as usize];

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Store,
    StoreIf,
    Load,
    /// Reads the element's first byte as a character.
    LoadByte,
}

#[derive(Clone, Copy)]
struct RetypingStep {
    action: Action,
    view: usize,
    /// `None` stands for the loop's counter.
    element: Option<u32>,
}

/// Functions that share their views. Each expects the whole block to have been stored through the first view.
struct Group {
    views: Vec<View>,
    is_union: bool,
    /// The latest function, and the block as it leaves it.
    callee: Option<(String, Block)>,
}

impl Group {
    fn filled(&self) -> Block {
        [Byte { view: Some(0), is_known: self.views[0].has_known_bytes() }; BLOCK_BYTES as usize]
    }

    /// Runs a step on the model. Gives whether C allows it.
    fn run(&self, block: &mut Block, step: RetypingStep, counter: u32) -> bool {
        let view = &self.views[step.view];
        let bytes = &mut block[view.span(step.element.unwrap_or(counter))];
        match step.action {
            Action::Store => bytes.fill(Byte { view: Some(step.view), is_known: view.has_known_bytes() }),
            Action::StoreIf => {
                for byte in bytes {
                    byte.view = byte.view.filter(|&old| old == step.view);
                    byte.is_known &= view.has_known_bytes();
                }
            }
            Action::LoadByte => return bytes[0].is_known,
            Action::Load => {
                // A union's bytes may be read as any member (C17 6.5.2.3, note 97).
                let may_pun = self.is_union && view.has_known_bytes() && !view.element.is_float();
                return bytes.iter().all(|byte| byte.view == Some(step.view) || may_pun && byte.is_known);
            }
        }
        true
    }

    /// Runs the steps so many times, and keeps those that are allowed every time.
    fn allowed(&self, block: &mut Block, steps: &[RetypingStep], trips: u32) -> Vec<RetypingStep> {
        let mut is_allowed = vec![true; steps.len()];
        for counter in 0..trips {
            for (&step, is_allowed) in steps.iter().zip(&mut is_allowed) {
                *is_allowed &= self.run(block, step, counter);
            }
        }
        steps.iter().zip(is_allowed).filter(|&(_, is_allowed)| is_allowed).map(|(&step, _)| step).collect()
    }
}

/// The names that one function uses.
struct Names {
    pointers: Vec<String>,
    /// For each view, the variable that holds what was last loaded through it.
    loaded: Vec<String>,
    trips: String,
}

impl Names {
    fn element(&self, group: &Group, view: usize, number: &str) -> String {
        group.views[view].path.replace('@', &self.pointers[view]).replace('#', number)
    }
}

impl Generator<'_> {
    /// Writes a group of functions, of which the last takes no arguments and may be called like any other.
    pub fn retyping_functions(&mut self) {
        (self.is_pure, self.result) = (false, None);
        let mut group = self.retyping_group();
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            self.retyping_function(&mut group);
        }
        let name = self.name("f");
        self.block(&format!("void {name}(void)"), "}", |this| this.provide_block(&group));
        self.functions.push(Signature { name, work: WORK, ..Signature::default() });
    }

    fn retyping_group(&mut self) -> Group {
        let (is_union, tag) = (self.dice.percent(25), self.name("u"));
        let mut views: Vec<View> = Vec::new();
        for number in 0..self.dice.between(2..=4) {
            let previous = views.last().filter(|_| self.dice.percent(25)).map(|view| view.element.clone());
            let element = previous.unwrap_or_else(|| self.retyped_element());
            let is_pointer = matches!(element, Type::Pointer(..));
            let bytes = if is_pointer { self.machine.model.pointer_bytes() } else { element.bytes() };
            let (target, path, favourite) = (element.declare(""), "@[#]".to_owned(), self.retyped_constant(&element));
            let mut view = View { target, path, element, bytes, offset: 0, stride: bytes, favourite };
            if is_union {
                (view.target, view.path) = (format!("union {tag}"), format!("@->m{number}[#]"));
            } else if number > 0 && bytes <= 4 && self.dice.percent(35) {
                let (record, member) = (format!("struct {}", self.name("s")), self.dice.between(0..=1));
                self.line(&format!("{record} {{ {}; {}; }};", view.element.declare("m0"), view.element.declare("m1")));
                let path = format!("@[#].m{member}");
                view = View { target: record, path, offset: member * bytes, stride: 2 * bytes, ..view };
            }
            views.push(view);
        }
        if is_union {
            let member = |(number, view): (usize, &View)| {
                view.element.declare(&format!("m{number}[{}]", BLOCK_BYTES / view.bytes)) + "; "
            };
            self.line(&format!("union {tag} {{ {}}};", views.iter().enumerate().map(member).collect::<String>()));
        }
        Group { views, is_union, callee: None }
    }

    fn retyped_element(&mut self) -> Type {
        match self.dice.between(0..=9) {
            0..=2 => Type::Float,
            3 => Type::Double,
            4 => Type::Pointer(Type::Integer(self.hash).into(), 1),
            _ => {
                let rank = self.dice.pick(&[Rank::Short, Rank::Int, Rank::Int, Rank::Long, Rank::LongLong]);
                Type::Integer(self.int.with(rank, self.dice.percent(50)))
            }
        }
    }

    fn retyped_constant(&mut self, element: &Type) -> String {
        match element {
            Type::Pointer(..) => self.dice.pick(&["&hash", "0"]).to_owned(),
            _ if self.dice.percent(20) => "0".to_owned(),
            Type::Integer(ty) => self.constant(*ty).text,
            _ => format!("({:?}f)", self.dice.signed(-40..=40) as f32 / 4.0),
        }
    }

    fn retyping_function(&mut self, group: &mut Group) {
        let name = self.name("f");
        let names = Names {
            pointers: group.views.iter().map(|_| self.name("a")).collect(),
            loaded: group.views.iter().map(|_| self.name("v")).collect(),
            trips: self.name("a"),
        };
        let parameter = |(view, pointer): (&View, &String)| format!("{} *{pointer}, ", view.target);
        let parameters: String = group.views.iter().zip(&names.pointers).map(parameter).collect();
        let prefix = self.dice.pick(&["static ", "__attribute__((noinline)) ", "__attribute__((noinline)) "]);
        let mut block = group.filled();
        self.block(&format!("{prefix}void {name}({parameters}int {})", names.trips), "}", |this| {
            for (view, loaded) in group.views.iter().zip(&names.loaded) {
                this.line(&format!("{} = {};", view.element.declare(loaded), view.favourite));
            }
            let parts = this.dice.between(1..=2);
            let call_at = this.dice.between(0..=parts - 1);
            for part in 0..parts {
                if part == call_at && group.callee.is_some() {
                    this.retyping_call(group, &names, &mut block);
                }
                this.retyping_steps(group, &names, &mut block);
            }
            for (view, loaded) in group.views.iter().zip(&names.loaded) {
                this.observe_bits(loaded, &view.element);
            }
        });
        group.callee = Some((name, block));
    }

    /// Readies the block for the latest function, and calls that.
    fn retyping_call(&mut self, group: &Group, names: &Names, block: &mut Block) {
        let Some((callee, after)) = &group.callee else { return };
        let (counter, view) = (self.name("i"), &group.views[0]);
        let header = format!("for (int {counter} = 0; {counter} < {}; {counter}++)", BLOCK_BYTES / view.stride);
        let value = self.retyped_constant(&view.element);
        self.block(&header, "}", |this| this.line(&format!("{} = {value};", names.element(group, 0, &counter))));
        self.line(&format!("{callee}({}, {});", names.pointers.join(", "), names.trips));
        *block = *after;
    }

    /// Some loads and stores, in a line or in a loop.
    fn retyping_steps(&mut self, group: &Group, names: &Names, block: &mut Block) {
        let is_loop = self.dice.percent(45);
        let walking_chance = if is_loop { self.dice.pick(&[0, 50, 100]) } else { 0 };
        let actions = [(10, Action::Store), (2, Action::StoreIf), (10, Action::Load), (1, Action::LoadByte)];
        let mut steps = Vec::new();
        for _ in 0..self.dice.between(2..=7) {
            let view = self.dice.between(0..=group.views.len() as u32 - 1) as usize;
            let element = self.dice.pick(&[0, 0, 0, 0, 4, 8]) / group.views[view].stride;
            let element = if self.dice.percent(walking_chance) { None } else { Some(element) };
            steps.push(RetypingStep { action: self.dice.weighted(&actions), view, element });
        }
        let steps = group.allowed(block, &steps, if is_loop { TRIPS } else { 1 });
        let counter = if is_loop { self.name("i") } else { names.trips.clone() };
        let write = |this: &mut Self| steps.iter().for_each(|&step| this.retyping_step(group, names, step, &counter));
        if is_loop {
            self.block(&format!("for (int {counter} = 0; {counter} < {}; {counter}++)", names.trips), "}", write);
        } else {
            write(self);
        }
    }

    fn retyping_step(&mut self, group: &Group, names: &Names, step: RetypingStep, counter: &str) {
        let (view, loaded) = (&group.views[step.view], &names.loaded[step.view]);
        let number = step.element.map_or(counter.to_owned(), |element| element.to_string());
        let element = names.element(group, step.view, &number);
        match step.action {
            Action::Load => {
                self.line(&format!("{loaded} = {element};"));
                if self.dice.percent(60) {
                    self.observe_bits(loaded, &view.element);
                }
            }
            Action::LoadByte => self.observe(&format!("*(unsigned char *)&{element}"), &Type::Integer(self.hash)),
            Action::Store | Action::StoreIf => {
                let value = match (self.dice.between(0..=5), &view.element) {
                    (0, _) => loaded.clone(),
                    (1 | 2, _) => view.favourite.clone(),
                    (3, Type::Integer(_)) => self.integer(1).text,
                    (4, ty) if matches!(ty, Type::Integer(_)) || ty.is_float() && self.has_floats => counter.to_owned(),
                    (_, ty) => self.retyped_constant(ty),
                };
                let test =
                    if step.action == Action::StoreIf { format!("if ({}) ", self.condition(0)) } else { String::new() };
                self.line(&format!("{test}{element} = {value};"));
            }
        }
    }

    /// Observes a value without any arithmetic on floats, which many machines would need routines for.
    fn observe_bits(&mut self, text: &str, ty: &Type) {
        if let Type::Pointer(..) = ty {
            self.observe(&format!("({text} == &hash)"), &Type::Integer(self.int));
        } else if ty.is_float() {
            let bits =
                Type::Integer(self.int.with(if *ty == Type::Float { Rank::Long } else { Rank::LongLong }, false));
            self.observe(&format!("(union {{ {}; {}; }}){{{text}}}.u", ty.declare("f"), bits.declare("u")), &bits);
        } else {
            self.observe(text, ty);
        }
    }

    /// The body of the function that makes the block, passes it on as every view, and reads what is left in it.
    fn provide_block(&mut self, group: &Group) {
        let (storage, is_on_heap) = (self.name("p"), self.dice.percent(30));
        let address = if is_on_heap {
            format!("__builtin_malloc({BLOCK_BYTES})")
        } else if group.is_union {
            let variable = self.name("v");
            let class = self.dice.pick(&["", "static "]);
            self.line(&format!("{class}{} {variable};", group.views[0].target));
            format!("&{variable}")
        } else {
            format!("__builtin_alloca({BLOCK_BYTES})")
        };
        // Each read of a volatile pointer could give another block, for all that the compiler knows.
        let qualifier = self.dice.pick(&["volatile ", "volatile ", ""]);
        self.line(&format!("void *{qualifier}{storage} = {address};"));
        let trips = self.name("v");
        self.line(&format!("{qualifier}int {trips} = {TRIPS};"));
        let pointers = group.views.iter().map(|view| format!("(({} *){storage})", view.target)).collect();
        let names = Names { pointers, loaded: Vec::new(), trips };

        let mut block = group.filled();
        self.retyping_call(group, &names, &mut block);
        for (number, view) in group.views.iter().enumerate() {
            let loads =
                (0..TRIPS).map(|element| RetypingStep { action: Action::Load, view: number, element: Some(element) });
            let loads: Vec<RetypingStep> =
                loads.filter(|load| load.element == Some(0) || self.dice.percent(40)).collect();
            for element in group.allowed(&mut block, &loads, 1).into_iter().filter_map(|load| load.element) {
                self.observe_bits(&names.element(group, number, &element.to_string()), &view.element);
            }
        }
        if is_on_heap {
            self.line(&format!("__builtin_free({storage});"));
        }
    }
}
