//! Makes loops, all of which end: counted ones, walks over arrays, and knots of `goto`.

use super::Generator;
use super::place::{Place, Purpose, Variable};
use super::statement::is_assignable;
use super::types::{Expression, Range, Rank, Type};

/// The most times that one statement runs in a call of its function.
const MAX_REPEATS: u32 = 150;

/// A pointer that a loop moves through an array.
struct Cursor {
    name: String,
    element: Type,
    step: i128,
    /// How many elements from the pointer on stay within the array.
    reach: u32,
}

impl Generator<'_> {
    fn trip_count(&mut self) -> Option<u32> {
        let most = (MAX_REPEATS / self.repeats).min(self.dice.pick(&[4, 8, 8, 19]));
        (most >= 2).then(|| self.dice.between(2..=most))
    }

    pub fn repeated(&mut self, count: u32, can_continue: bool, body: impl FnOnce(&mut Self)) {
        let outer = (self.repeats, self.can_continue);
        (self.repeats, self.can_continue) = (self.repeats * count, can_continue);
        body(self);
        (self.repeats, self.can_continue) = outer;
    }

    /// A number of iterations up to `count`, which the compiler may not know.
    fn iterations(&mut self, count: u32, least: u32) -> String {
        match self.dice.percent(50) {
            true => count.to_string(),
            false => format!("({count} - (int){})", self.below((count - least).min(3) + 1, 1).text),
        }
    }

    pub fn counted_loop(&mut self) -> Option<()> {
        let (count, name) = (self.trip_count()?, self.name("i"));
        let ty = if self.dice.percent(60) { self.int } else { self.integer_type() };
        let ty = if ty.rank == Rank::Bool { self.int } else { ty };
        let step = self.dice.pick(&[1, 1, 1, 1, 2, 3, 4]);
        let first = match self.dice.between(0..=9) {
            0 if ty.signed => -self.dice.signed(1..=9),
            1 => self.dice.signed(1..=9),
            _ => 0,
        };
        let span = step * i128::from(count);
        let style = self.dice.between(0..=7);
        let iterations = self.iterations(count, u32::from(style == 7));
        let end = if (first, step) == (0, 1) { iterations } else { format!("(({iterations} * {step}) + {first})") };
        let (declared, upwards) = (Type::Integer(ty).declare(&name), Range(first, first + span - step));
        let (header, range) = match style {
            0 => (
                format!("for ({declared} = {end}; {name} > {first}; {name} -= {step})"),
                Range(first + step, first + span),
            ),
            1 if ty.signed => {
                (format!("for ({declared} = {end} - {step}; {name} >= {first}; {name} -= {step})"), upwards)
            }
            2 if (first, step) == (0, 1) => (format!("for ({declared} = {end}; {name}--;)"), upwards),
            3 if end.parse::<u32>().is_ok() => {
                (format!("for ({declared} = {first}; {name} != {end}; {name} += {step})"), upwards)
            }
            4 if ty.signed => (format!("for ({declared} = {first}; {name} <= {end} - 1; {name} += {step})"), upwards),
            7 => {
                self.line(&format!("{declared} = {first};"));
                ("do".to_owned(), upwards)
            }
            _ => (format!("for ({declared} = {first}; {name} < {end}; {name} += {step})"), upwards),
        };
        let footer = if style == 7 { format!("}} while (({name} += {step}) < {end});") } else { "}".to_owned() };
        self.block(&header, &footer, |this| {
            this.scope.push(Variable::counter(&name, Type::Integer(ty), range));
            this.repeated(count, true, |this| this.statements(3));
        });
        // The counter's last value is used after the loop.
        if style == 7 {
            self.observe(&name, &Type::Integer(ty));
        }
        Some(())
    }

    /// Declares a pointer that can take `count` steps, and be read before or after any of them.
    fn cursor(&mut self, count: u32) -> Option<Cursor> {
        let (array, element, length) = self.elements(Purpose::Address, count + 1, &is_assignable)?;
        let stride = self.dice.pick(&[1, 1, 1, 2, 3]).min((length - 1) / count);
        let slack = length - 1 - stride * count;
        let lowest = self.dice.between(0..=slack);
        let is_backwards = self.dice.percent(35);
        let (name, start) = (self.name("p"), lowest + if is_backwards { stride * count } else { 0 });
        self.line(&format!("{} = {array} + {start};", element.declare(&format!("*{name}"))));
        let step = i128::from(stride) * if is_backwards { -1 } else { 1 };
        Some(Cursor { name, element, step, reach: (slack - lowest + 1).min(4) })
    }

    /// The element under a cursor, reached in a way that also moves it.
    fn stepping_access(&mut self, Cursor { name, step, .. }: &Cursor) -> String {
        let sign = if *step > 0 { "++" } else { "--" };
        match self.dice.between(0..=2) {
            0 if step.abs() == 1 => format!("(*{sign}{name})"),
            1 | 2 if step.abs() == 1 => format!("(*{name}{sign})"),
            _ => format!("(*({name} += {step}))"),
        }
    }

    /// One statement that moves two cursors, as kernels do.
    fn kernel_statement(&mut self, to: &Cursor, from: &Cursor) -> Option<()> {
        let is_copy = to.element == from.element;
        let are_integers = matches!((&to.element, &from.element), (Type::Integer(_), Type::Integer(_)));
        if self.is_pure || !(is_copy || are_integers) {
            return None;
        }
        let (target, source) = (self.stepping_access(to), self.stepping_access(from));
        let statement = match (&to.element, &from.element, self.dice.between(0..=2)) {
            (&Type::Integer(left), &Type::Integer(right), 0) => {
                let product = self.arithmetic("*", Expression::new(target, left), Expression::new(source, right));
                format!("hash += {}", product.cast(self.hash).text)
            }
            (Type::Integer(_), &Type::Integer(right), 1) => {
                let operand = Expression::new(source.clone(), right);
                let text = self.compound_assignment(
                    &Place { text: target, ty: to.element.clone(), range: None },
                    Some(operand),
                    1,
                );
                if text.contains(&source) { text } else { format!("{text}, {source}") }
            }
            _ => format!("{target} = {source}"),
        };
        self.line(&format!("{statement};"));
        Some(())
    }

    pub fn cursor_loop(&mut self) -> Option<()> {
        let count = self.trip_count()?;
        let cursors: Vec<Cursor> =
            (0..self.dice.pick(&[1, 2, 2, 3, 3, 5, 9])).filter_map(|_| self.cursor(count)).collect();
        let Cursor { name: first, step, element, .. } = cursors.first()?;
        let (name, iterations) = (self.name("i"), self.iterations(count, 0));
        let mut counter = None;
        let header = match self.dice.between(0..=3) {
            0 => {
                let comparison = if self.dice.percent(50) {
                    "!="
                } else if *step > 0 {
                    "<"
                } else {
                    ">"
                };
                let end = element.declare(&format!("*{name}"));
                format!("for ({end} = {first} + {iterations} * {step}; {first} {comparison} {name};)")
            }
            1 => format!("for (int {name} = {iterations}; {name} > 0; {name}--)"),
            _ => {
                counter = Some(Variable::counter(&name, Type::Integer(self.int), Range(0, i128::from(count) - 1)));
                format!("for (int {name} = 0; {name} < {iterations}; {name}++)")
            }
        };
        let pointer = |cursor: &Cursor| Type::Pointer(cursor.element.clone().into(), cursor.reach);
        let variables = cursors.iter().map(|it| Variable { fixed: true, ..Variable::local(&it.name, pointer(it)) });
        let variables: Vec<Variable> = variables.collect();
        self.block(&header, "}", |this| {
            this.repeated(count, false, |this| {
                let mut waiting = cursors.as_slice();
                while let [cursor, rest @ ..] = waiting {
                    // A statement that moves a cursor must not read it a second time.
                    if let [from, rest @ ..] = rest
                        && this.dice.percent(60)
                        && this.kernel_statement(cursor, from).is_some()
                    {
                        waiting = rest;
                        continue;
                    }
                    let (outer, recent) = (this.scope.len(), this.recent.len());
                    this.scope.extend(counter.iter().chain(&variables).cloned());
                    this.statements(2);
                    this.scope.truncate(outer);
                    this.recent.truncate(recent);
                    let access = this.stepping_access(cursor);
                    if matches!(cursor.element, Type::Integer(ty) if ty.bits() <= this.hash.bits())
                        && this.dice.percent(50)
                    {
                        this.observe(&access, &cursor.element);
                    } else {
                        this.line(&format!("{} += {};", cursor.name, cursor.step));
                    }
                    waiting = rest;
                }
            });
        });
        self.scope.extend(variables.into_iter().filter(|_| self.dice.percent(50)));
        Some(())
    }

    /// Many values that are all live round a loop, and often across a call.
    pub fn pressure(&mut self) -> Option<()> {
        let (count, name) = (self.trip_count()?.min(4), self.name("i"));
        self.block("", "}", |this| {
            let (usual, most) = (this.scalar_type(), this.dice.pick(&[6, 12, 12, 20, 36]));
            let call_chance = this.dice.pick(&[0, 10]);
            this.lines_left = this.lines_left.saturating_sub(most);
            let mut values = Vec::new();
            for _ in 0..this.dice.between(most / 2..=most) {
                let ty = if this.dice.percent(75) { usual.clone() } else { this.scalar_type() };
                values.push(this.declare(ty, 0));
            }
            let iterations = this.iterations(count, 1);
            this.block(&format!("for (int {name} = 0; {name} < {iterations}; {name}++)"), "}", |this| {
                this.repeated(count, true, |this| {
                    this.work += this.repeats * values.len() as u32;
                    for (index, value) in values.iter().enumerate() {
                        let other = &values[(index + this.dice.between(1..=3) as usize) % values.len()];
                        let text = match (&value.ty, &other.ty) {
                            (mine, theirs) if mine == theirs && this.dice.percent(20) => {
                                format!("{} = {}", value.name, other.name)
                            }
                            (ty, _) if !ty.is_arithmetic() => format!("{} = {}", value.name, this.value(ty, 1)),
                            (ty, other_type) => {
                                let operand = match other_type.is_arithmetic() {
                                    true => this.read(other.name.clone(), other_type, None),
                                    false => this.integer(0),
                                };
                                let place = Place { text: value.name.clone(), ty: ty.clone(), range: None };
                                this.compound_assignment(&place, (!ty.is_float()).then_some(operand), 1)
                            }
                        };
                        this.line(&format!("{text};"));
                        if this.dice.percent(call_chance) {
                            this.call_statement(1);
                        }
                    }
                });
            });
            values.iter().for_each(|value| this.observe(&value.name, &value.ty));
        });
        Some(())
    }

    /// Labelled blocks that jump among each other, which often makes a loop with two entries.
    pub fn jumps(&mut self) -> Option<()> {
        let (count, fuel) = (self.trip_count()?.min(5), self.name("n"));
        let labels: Vec<String> = (0..self.dice.between(2..=4)).map(|_| self.name("l")).collect();
        let is_computed = self.dice.percent(25);
        let outside_loops = self.repeats == 1;
        self.block("", "}", |this| {
            this.line(&format!("int {fuel} = {count};"));
            for label in &labels {
                let (condition, [target, other]) = (this.condition(1), [(); 2].map(|()| this.dice.pick(&labels)));
                this.line(&match is_computed {
                    true => format!("if ({fuel}-- > 0) goto *({condition} ? &&{target} : &&{other});"),
                    false => format!("if ({condition} && {fuel}-- > 0) goto {target};"),
                });
                // `do` gives a `break` something to leave.
                let (header, footer) = if outside_loops { ("do", "} while (0);") } else { ("", "}") };
                this.block(&format!("{label}: {header}"), footer, |this| {
                    this.repeated(count, this.can_continue, |this| this.statements(2));
                });
            }
        });
        Some(())
    }
}
