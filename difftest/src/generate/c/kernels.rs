//! Makes the loops of signal processing: sums of products, circular indices, and streams that may overlap. They
//! are what hardware loops, addressing modes, accumulators and software pipelining are used for.

use super::Generator;
use super::types::{Rank, Type};

/// The elements in each array. No trip count, stride and offset together reach past them.
const LENGTH: u32 = 48;
const MOST_TRIPS: u32 = 20;

/// The names in one kernel.
struct Kernel {
    arrays: [String; 2],
    /// Pointers into the arrays, which may be into the same one.
    streams: [String; 3],
    sums: [String; 2],
    counter: String,
    /// An index that wraps.
    ring: String,
    element: &'static str,
}

impl Generator<'_> {
    pub fn kernel(&mut self) -> Option<()> {
        if self.repeats > 4 {
            return None;
        }
        self.work += self.repeats * 4 * LENGTH;
        let kernel = Kernel {
            arrays: [self.name("v"), self.name("v")],
            streams: [self.name("p"), self.name("p"), self.name("p")],
            sums: [self.name("v"), self.name("v")],
            counter: self.name("i"),
            ring: self.name("i"),
            element: self.dice.pick(&["signed char", "short", "short", "int", "long", "long"]),
        };
        self.block("", "}", |this| {
            this.declare_kernel(&kernel);
            let rounds = this.name("i");
            if this.dice.percent(40) {
                let header = format!("for (int {rounds} = 0; {rounds} < {}; {rounds}++)", this.unknown(0..=3));
                this.block(&header, "}", |this| this.kernel_loop(&kernel));
            } else {
                this.kernel_loop(&kernel);
            }
            this.observe_kernel(&kernel);
        });
        Some(())
    }

    /// A number that the compiler usually cannot know.
    fn unknown(&mut self, range: std::ops::RangeInclusive<u32>) -> String {
        let number = self.dice.between(range);
        if self.dice.percent(20) { number.to_string() } else { format!("(int)(volatile int){{{number}}}") }
    }

    fn declare_kernel(&mut self, Kernel { arrays: [first, second], sums, counter, ring, element, .. }: &Kernel) {
        self.line(&format!("{element} {first}[{LENGTH}], {second}[{LENGTH}];"));
        let (scale, other) = (self.dice.integer(31) | 0x0101_0101, self.dice.integer(31) | 0x0001_0001);
        self.line(&format!(
            "for (int {counter} = 0; {counter} < {LENGTH}; {counter}++) \
             {first}[{counter}] = {counter} * {scale}ul + hash, {second}[{counter}] = ({counter} ^ hash) * {other}ul;"
        ));
        for sum in sums {
            let ty = self.dice.pick(&["unsigned long long", "unsigned long long", "unsigned long", "unsigned"]);
            let start = self.dice.pick(&["0", "0", "hash", "16384"]);
            self.line(&format!("{ty} {sum} = {start};"));
        }
        let (ty, start) = (self.dice.pick(&["unsigned", "int"]), self.unknown(0..=4));
        self.line(&format!("{ty} {ring} = {start};"));
    }

    fn kernel_loop(&mut self, kernel: &Kernel) {
        let Kernel { arrays, streams, counter, element, .. } = kernel;
        for stream in streams {
            let (array, offset) = (self.dice.pick(arrays), self.dice.between(0..=3));
            let offset = if self.dice.percent(40) { self.unknown(0..=3) } else { offset.to_string() };
            self.line(&format!("{element} *{stream} = {array} + {offset};"));
        }
        let most = self.dice.pick(&[3, MOST_TRIPS]);
        let (count, limit) = (self.unknown(0..=most), self.name("n"));
        self.line(&format!("int {limit} = {count};"));
        let (header, has_index) = match self.dice.between(0..=4) {
            0 => (format!("while ({limit}-- > 0)"), false),
            1 => (format!("for (unsigned {counter} = {limit} >> 1; {counter} > 0; {counter}--)"), false),
            2 => (format!("for (int {counter} = {limit} - 1; {counter} >= 0; {counter}--)"), true),
            _ => (format!("for (int {counter} = 0; {counter} < {limit}; {counter}++)"), true),
        };
        let is_indexed = has_index && self.dice.percent(60);
        self.block(&header, "}", |this| {
            for _ in 0..this.dice.pick(&[1, 1, 2, 3, 5]) {
                let statement = this.statement_of_kernel(kernel, is_indexed);
                this.line(&statement);
            }
            this.step_ring(kernel);
            for stream in streams.iter().filter(|_| !is_indexed) {
                let step = this.dice.pick(&[1, 1, 1, 2]);
                this.line(&format!("{stream} += {step};"));
            }
        });
    }

    fn kernel_element(&mut self, kernel: &Kernel, is_indexed: bool) -> String {
        let (stream, counter) = (self.dice.pick(&kernel.streams), &kernel.counter);
        match self.dice.between(0..=7) {
            0 | 1 => format!("{}[{}]", self.dice.pick(&kernel.arrays), kernel.ring),
            2 if is_indexed => format!("{stream}[2 * {counter} + {}]", self.dice.between(0..=1)),
            3 if is_indexed => format!("{stream}[{MOST_TRIPS} - {counter}]"),
            _ if is_indexed => format!("{stream}[{counter} + {}]", self.dice.pick(&[0, 0, 0, 1, 2])),
            _ => format!("{stream}[{}]", self.dice.pick(&[0, 0, 0, 1, 2])),
        }
    }

    fn statement_of_kernel(&mut self, kernel: &Kernel, is_indexed: bool) -> String {
        let [a, b, to] = [(); 3].map(|()| self.kernel_element(kernel, is_indexed));
        let [sum, other] = [(); 2].map(|()| self.dice.pick(&kernel.sums));
        let product = format!("(long long){a} * {b}");
        match self.dice.between(0..=11) {
            0..=3 => format!("{sum} += {product};"),
            4 => format!("{sum} -= {product};"),
            5 => format!("{to} = {product} >> {};", self.dice.pick(&[7, 15, 31])),
            6 => format!("{to} = (long long){sum} >> {};", self.dice.pick(&[0, 15, 32])),
            7 => format!("{to} = (unsigned long){a} + {b};"),
            8 => format!("{to} = {a};"),
            9 => {
                let total = format!("((long long){a} + {b})");
                format!("{to} = {total} > 32767 ? 32767 : {total} < -32768 ? -32768 : {total};")
            }
            10 => format!("if ({a} > {b}) {sum} += {a}; else {to} = {other};"),
            _ => format!("{sum} = {other} * 3 + {a};"),
        }
    }

    /// The index starts at 4 or below, and stays within the arrays.
    fn step_ring(&mut self, Kernel { ring, .. }: &Kernel) {
        let (length, step) = (self.dice.pick(&[3, 5, 8, 11]), self.dice.pick(&[1, 1, 1, 2, 3]));
        let mask = self.dice.pick(&[3, 7, 15]);
        let style = self.dice.between(0..=6);
        self.line(&match style {
            0 => format!("{ring} = ({ring} + {step}) & {mask};"),
            1 => format!("{ring} = ({ring} - {step}) & {mask};"),
            2 => format!("{ring} = ({ring} + {step}) % {length};"),
            3 => format!("if (++{ring} == {}) {ring} = 0;", length.max(5)),
            4 => format!("if (++{ring} >= {length}) {ring} = 0;"),
            5 => format!("{ring} = {ring} ? {ring} - 1 : {length} - 1;"),
            _ => format!("{ring} += {step}; if ({ring} >= {length}) {ring} -= {length};"),
        });
    }

    fn observe_kernel(&mut self, Kernel { arrays: [first, second], sums, counter, ring, .. }: &Kernel) {
        let wide = Type::Integer(self.int.with(Rank::LongLong, false));
        for value in sums.iter().chain([ring]) {
            self.observe(value, &wide);
        }
        let hash = self.hash.name();
        self.line(&format!(
            "for (int {counter} = 0; {counter} < {LENGTH}; {counter}++) \
             hash = hash * 3 + ({hash}){first}[{counter}] - ({hash}){second}[{counter}];"
        ));
    }
}
