//! A periodic timer.

use crate::{Device, NEVER, Offset};

#[derive(Clone)]
pub(crate) struct Timer {
    /// 0 while it is stopped.
    period: u32,
    /// The first expiry that `unread` does not count.
    next_expiry: u64,
    /// The unread expiries of earlier settings, and the cycle of the first of them.
    unread: Option<(u64, u64)>,
    /// The count stays at this, rather than wrap round to 0 with the line up.
    largest_count: u32,
}

impl Timer {
    pub(crate) fn new(word_bits: u32) -> Timer {
        Timer { period: 0, next_expiry: 0, unread: None, largest_count: u32::MAX >> (u32::BITS - word_bits) }
    }

    /// How often the present setting has expired since it was last read.
    fn fresh_expiries(&self, cycle: u64) -> u64 {
        if self.period == 0 || cycle < self.next_expiry {
            return 0;
        }
        1 + (cycle - self.next_expiry) / u64::from(self.period)
    }

    fn expiries(&self, cycle: u64) -> u64 {
        self.unread.map_or(0, |(count, _)| count) + self.fresh_expiries(cycle)
    }
}

impl Device for Timer {
    fn value(&self, offset: Offset, cycle: u64) -> u32 {
        match offset {
            Offset::Zero => self.period,
            Offset::Four => self.expiries(cycle).min(self.largest_count.into()) as u32,
        }
    }

    fn load(&mut self, offset: Offset, cycle: u64) {
        if offset == Offset::Four {
            self.next_expiry += self.fresh_expiries(cycle) * u64::from(self.period);
            self.unread = None;
        }
    }

    fn store(&mut self, offset: Offset, value: u32, cycle: u64) -> Option<u32> {
        if offset == Offset::Zero {
            if let Some(rose) = self.rises_at().filter(|&rose| rose <= cycle) {
                self.unread = Some((self.expiries(cycle), rose));
            }
            self.period = value;
            self.next_expiry = cycle + u64::from(value);
        }
        None
    }

    fn steady_until(&self, offset: Offset, _cycle: u64) -> u64 {
        match offset {
            Offset::Zero => NEVER,
            Offset::Four => self.rises_at().unwrap_or(NEVER),
        }
    }

    fn rises_at(&self) -> Option<u64> {
        match self.unread {
            Some((_, rose)) => Some(rose),
            None => (self.period != 0).then_some(self.next_expiry),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_count(timer: &mut Timer, cycle: u64) -> u32 {
        let count = timer.value(Offset::Four, cycle);
        timer.load(Offset::Four, cycle);
        count
    }

    #[test]
    fn reading_the_count_does_not_shift_the_period() {
        let mut timer = Timer::new(32);
        timer.store(Offset::Zero, 10, 5);
        assert_eq!(take_count(&mut timer, 14), 0);
        assert_eq!(timer.rises_at(), Some(15));
        assert_eq!(take_count(&mut timer, 38), 3);
        assert_eq!(timer.rises_at(), Some(45));
    }

    #[test]
    fn stopping_keeps_the_unread_expiries() {
        let mut timer = Timer::new(32);
        timer.store(Offset::Zero, 10, 0);
        timer.store(Offset::Zero, 0, 20);
        assert_eq!(timer.rises_at(), Some(10));
        assert_eq!(take_count(&mut timer, 1000), 2);
        assert_eq!(timer.rises_at(), None);
    }

    #[test]
    fn the_count_stops_at_the_largest_word() {
        let mut timer = Timer::new(16);
        timer.store(Offset::Zero, 1, 0);
        assert_eq!(take_count(&mut timer, 0x10000), 0xffff);
    }
}
