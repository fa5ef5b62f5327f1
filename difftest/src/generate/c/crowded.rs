//! Makes loops of one block that need more registers than there are, for numbers, vectors and addresses at once.
//!
//! Only such a loop is spread over banks, and only there does the scheduler have many loads in flight.

use super::Generator;
use super::expression::Form;
use super::place::{Purpose, Variable};
use super::statement::Kind;
use super::types::{Range, Rank, Type};

/// Too many for the loop to be unrolled whole.
const TRIPS: u32 = 6;

const KINDS_WITHOUT_BRANCHES: [(u32, Kind); 5] =
    [(6, Kind::Assign), (10, Kind::Update), (2, Kind::Observe), (1, Kind::Swap), (1, Kind::Bytes)];

const FORMS_WITHOUT_BRANCHES: [(u32, Form); 4] =
    [(6, Form::Arithmetic), (8, Form::Bitwise), (1, Form::Unary), (1, Form::Cast)];

impl Generator<'_> {
    /// Declares an array of words, for crowded loops to work in. The elements need no conversion on their way
    /// between memory and registers, so that they may pass through any file.
    pub fn declare_word_array(&mut self) {
        let word = Type::Integer(self.int.unsigned());
        let (name, ty) = (self.name("g"), Type::Array(word.into(), 40));
        let initialiser = self.initialiser(&ty);
        self.line(&format!("{} = {initialiser};", ty.declare(&name)));
        self.scope.push(Variable { addressable: true, is_global: true, ..Variable::local(&name, ty) });
    }

    /// Writes a function that is one crowded loop over the arrays that it is given.
    pub fn crowded_function(&mut self) {
        let word = Type::Integer(self.int.unsigned());
        let pointers = (0..self.dice.between(2..=3)).map(|_| Type::Pointer(word.clone().into(), 32));
        let params = pointers.chain([word.clone()]).collect();
        self.function_with(params, |this| {
            // A call of a support routine would end the loop's block.
            let has_floats = this.has_floats;
            this.has_floats &= this.machine.registers.vector > 0;
            let ranks = std::mem::replace(&mut this.ranks, vec![(4, Rank::Int), (1, Rank::Char), (1, Rank::Short)]);
            let kinds = std::mem::replace(&mut this.kinds, this.dice.swarm(&KINDS_WITHOUT_BRANCHES));
            let forms = std::mem::replace(&mut this.forms, this.dice.swarm(&FORMS_WITHOUT_BRANCHES));
            this.crowded_loop(&word);
            (this.ranks, this.kinds, this.forms, this.has_floats) = (ranks, kinds, forms, has_floats);
        });
    }

    fn crowded_loop(&mut self, word: &Type) {
        // Few values leave room for much work on memory, and many for little.
        let (count, rows) = self.dice.pick(&[(5, 4), (5, 2), (6, 3), (7, 2), (7, 4), (8, 3), (12, 2), (18, 1)]);
        let mut values = Vec::new();
        for index in 0..count {
            let Some((array, ..)) = self.elements(Purpose::Address, count, &|ty| ty == word) else { return };
            let name = self.name("v");
            self.line(&format!("{} = {array}[{index}];", word.declare(&name)));
            values.push(Variable::local(&name, word.clone()));
        }
        self.scope.extend(values.iter().cloned());
        let statement_chance = self.dice.pick(&[0, 0, 0, 30]);
        let mut vectors = Vec::new();
        if let Some(ty) = self.dice.pick_any(&self.vectors).filter(|ty| ty.bytes() > 16).cloned() {
            for _ in 0..self.dice.between(2..=3) {
                vectors.push(self.declare(ty.clone(), 0));
            }
        }

        let (counter, fewer) = (self.name("i"), self.below(4, 0).text);
        let header = format!("for (int {counter} = 0, n = {TRIPS} - {fewer}; {counter} < n; {counter}++)");
        self.block(&header, "}", |this| {
            this.scope.push(Variable::counter(&counter, Type::Integer(this.int), Range(0, i128::from(TRIPS) - 1)));
            this.repeated(TRIPS, true, |this| {
                for vector in &vectors {
                    let value = this.value(&vector.ty, 1);
                    this.line(&format!("{} += {value};", vector.name));
                }
                // A value that is updated in place from its neighbours can share a bank with them.
                for (index, value) in values.iter().enumerate() {
                    let name = &value.name;
                    let four = values.iter().cycle().skip(index / 4 * 4).take(4);
                    let neighbours: Vec<Variable> = four.filter(|other| other.name != *name).cloned().collect();
                    let (operator, first) = (this.dice.pick(&["+", "-"]), this.dice.pick(&neighbours).name);
                    let second = if this.dice.percent(50) { this.dice.pick(&neighbours).name } else { "77".to_owned() };
                    this.line(&format!("{name} = (({name} {operator} {first}) ^ {second});"));
                    if this.dice.percent(100 * rows / count) {
                        this.row(word, name, &neighbours);
                    }
                    if this.dice.percent(statement_chance) {
                        this.statements(1);
                    }
                }
            });
        });
        values.iter().chain(&vectors).for_each(|value| self.observe(&value.name, &value.ty));
    }

    /// The same work on a few neighbouring elements, as an unrolled inner loop would do it.
    fn row(&mut self, word: &Type, value: &str, neighbours: &[Variable]) -> Option<()> {
        let width = self.dice.between(1..=4);
        let mut start_of_row = || {
            let (array, _, length) = self.elements(Purpose::Address, width, &|ty| ty == word)?;
            let last = length - width;
            let index = match self.dice.between(0..=4) {
                0 => format!("({} & {})", self.dice.pick(neighbours).name, (1 << (last + 1).ilog2()) - 1),
                1 | 2 => self.dice.between(0..=last.min(3)).to_string(),
                _ => self.index(last + 1, 0),
            };
            let name = self.name("p");
            self.line(&format!("{} = {array} + {index};", word.declare(&format!("*{name}"))));
            Some(name)
        };
        let (to, from) = (start_of_row()?, start_of_row()?);
        let (operator, style) = (self.dice.pick(&["+", "^", "-"]), self.dice.between(0..=3));
        self.work += width * self.repeats;
        if style == 0 {
            self.line(&format!("__builtin_memmove({to}, {from}, {width} * sizeof *{to});"));
            return Some(());
        }
        for lane in 0..width {
            let line = match style {
                1 => format!("{to}[{lane}] = {value} {operator}= {from}[{lane}];"),
                2 => format!("{to}[{lane}] {operator}= {from}[{lane}];"),
                _ => format!("{value} = (({value} ^ {to}[{lane}]) + {from}[{lane}]);"),
            };
            self.line(&line);
        }
        Some(())
    }
}
