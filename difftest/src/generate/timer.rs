//! Interrupts from a timer, at short and uneven intervals. They must change nothing that a program computes.

use zsim_isa::{DeviceKind, Machine};

use super::Dice;

/// The lines of a machine file that give it interrupts and a timer.
pub(super) fn machine_lines(dice: &mut Dice, banks: u32) -> Vec<String> {
    let mut lines = vec![
        "interrupts.lines = 2".to_owned(),
        format!("interrupts.entry = {}", dice.pick(&[0, 1, 3, 10])),
        format!(
            "devices.tick = {{ kind = \"timer\", origin = 8, line = {}, wait_states = {} }}",
            dice.between(0..=1),
            dice.pick(&[0, 0, 2])
        ),
    ];
    if banks > 1 && dice.percent(40) {
        lines.push(format!("interrupts.bank = {}", banks - 1));
    }
    lines
}

/// A machine's timer, and how a program is to use it.
pub(super) struct Timer {
    origin: u32,
    line: u32,
    /// About long enough for a handler to return, so that the program gets on.
    shortest_period: u32,
    /// One less than a power of two. Periods are longer than the shortest by up to this.
    spread: u32,
}

impl Timer {
    /// Most programs use the timer, if there is one.
    pub(super) fn choose(machine: &Machine, dice: &mut Dice) -> Option<Timer> {
        let device = machine.devices.iter().find(|device| device.kind == DeviceKind::Timer)?;
        let latency = machine.forms.iter().filter(|form| form.effects.access.is_some()).map(|form| form.latency).max();
        // The shorter a cache's lines, the more of them a handler misses.
        let misses: u32 = machine.caches.named().map(|(_, cache)| cache.miss * (32 / cache.line).max(1)).sum();
        let shortest_period = 40 + 8 * (latency.unwrap_or(0) + misses);
        let timer =
            Timer { origin: device.origin, line: device.line?, shortest_period, spread: dice.pick(&[63, 255, 2047]) };
        dice.percent(80).then_some(timer)
    }

    /// A handler that works out each period from the last, in a loop, and a function that starts it all.
    pub(super) fn in_c(&self) -> String {
        let Timer { origin, line, shortest_period, spread } = self;
        format!(
            "__attribute__((interrupt({line}))) void on_tick(void) {{
    volatile unsigned *timer = (volatile unsigned *){origin};
    unsigned period = timer[0];
    timer[0] = 0;
    timer[4 / sizeof *timer];
    for (unsigned trips = period % 4 + 1; trips > 0; trips--) period = period * 5 + trips;
    timer[0] = {shortest_period} + (period & {spread});
}}
static void start_timer(void) {{
    *(volatile unsigned *){origin} = {shortest_period};
    __asm__ volatile(\"ei\" ::: \"memory\");
}}
"
        )
    }

    /// Assembly that starts the timer, and changes `i1` and `m0`.
    pub(super) fn start_in_assembly(&self) -> String {
        format!("    mov i1, {}\n    mov m0, {}\n    st m0, [i1]\n    ei\n", self.origin, self.shortest_period)
    }

    /// A handler that needs no general register, and so runs in any bank.
    pub(super) fn handler_in_assembly(&self, dice: &mut Dice) -> String {
        let Timer { origin, line, .. } = self;
        let period = self.shortest_period + dice.between(0..=self.spread);
        format!(
            ".globl __interrupt_{line}
.type __interrupt_{line}, @function
__interrupt_{line}:
    add sp, -16
    st i1, [sp]
    add sp, -16
    st m0, [sp]
    mov i1, {origin}
    mov m0, {period}
    st m0, [i1]
    add i1, 4
    ld m0, [i1]
    ld m0, [sp]
    add sp, 16
    ld i1, [sp]
    add sp, 16
    reti
"
        )
    }
}
