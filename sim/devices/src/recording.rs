//! A list of what has happened, which a run that goes back and repeats itself does not add to twice.

/// A value that a device has sent out: a byte, a sign-extended sample or a word of pins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sent {
    /// The end of the store.
    pub cycle: u64,
    /// What was sent.
    pub value: u32,
}

/// Events by their number in the run. How many have happened is part of a checkpoint, and this list is not.
pub(crate) struct Recording<T> {
    /// How many events have been taken away.
    taken: u64,
    events: Vec<T>,
}

impl<T: PartialEq> Recording<T> {
    /// One whose first event has this number.
    pub(crate) fn starting_at(number: u64) -> Recording<T> {
        Recording { taken: number, events: Vec::new() }
    }

    pub(crate) fn note(&mut self, number: u64, event: T) {
        let Some(index) = number.checked_sub(self.taken) else { return };
        // Another event than last time means that the run has taken a new course.
        if self.events.get(index as usize) != Some(&event) {
            self.events.truncate(index as usize);
            self.events.push(event);
        }
    }

    /// Takes away whatever is left of the first `count` events.
    pub(crate) fn take(&mut self, count: u64) -> Vec<T> {
        let length = self.events.len().min(count.saturating_sub(self.taken) as usize);
        self.taken += length as u64;
        self.events.drain(..length).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_event_is_kept_once_and_a_new_course_replaces_the_old() {
        let mut recording = Recording::starting_at(0);
        for (number, event) in [(0, 'a'), (1, 'b'), (2, 'c'), (3, 'd'), (1, 'b')] {
            recording.note(number, event);
        }
        assert_eq!(recording.take(2), ['a', 'b']);
        for (number, event) in [(1, 'b'), (2, 'x')] {
            recording.note(number, event);
        }
        assert_eq!(recording.take(9), ['x']);
    }
}
