//! An audio converter. A *frame* is one sample for each channel, and frame N, counted from 0, comes after N + 1
//! periods. It takes the place of the one before, which is *missed* unless all of it has been read.

use std::ops::Range;
use std::sync::Arc;

use crate::{Complaint, Device, Offset};

/// How many stretches of missed frames a report lists.
const LISTED_GAPS: usize = 10;

#[derive(Clone)]
pub(crate) struct Samples {
    period: u64,
    bits: u32,
    channels: u64,
    /// Whole frames, with the channels interleaved.
    input: Option<Arc<[i32]>>,
    /// The first frame that has been neither read nor counted as missed, and how many of its samples have been read.
    frame: u64,
    channel: u64,
    /// What a load gives again when no frame is waiting.
    last_read: i32,
    missed: Missed,
}

#[derive(Clone, Default)]
struct Missed {
    count: u64,
    first_gaps: Vec<Range<u64>>,
}

impl Missed {
    fn add(&mut self, frames: Range<u64>) {
        self.count += frames.end - frames.start;
        if let Some(last) = self.first_gaps.last_mut().filter(|last| last.end == frames.start) {
            last.end = frames.end;
        } else if self.first_gaps.len() < LISTED_GAPS {
            self.first_gaps.push(frames);
        }
    }

    fn list(&self) -> String {
        let describe = |gap: &Range<u64>| match gap.end - 1 {
            last if last == gap.start => last.to_string(),
            last => format!("{}-{last}", gap.start),
        };
        let list = self.first_gaps.iter().map(describe).collect::<Vec<_>>().join(", ");
        match self.count - self.first_gaps.iter().map(|gap| gap.end - gap.start).sum::<u64>() {
            0 => list,
            more => format!("{list} and {more} more"),
        }
    }
}

impl Samples {
    pub(crate) fn new(period: u32, bits: u32, channels: u32, input: Option<Arc<[i32]>>) -> Samples {
        let (period, channels) = (period.into(), channels.into());
        Samples { period, bits, channels, input, frame: 0, channel: 0, last_read: 0, missed: Missed::default() }
    }

    fn frame_count(&self) -> u64 {
        self.input.as_ref().map_or(0, |input| input.len() as u64 / self.channels)
    }

    fn cycle_of(&self, frame: u64) -> u64 {
        (frame + 1) * self.period
    }

    /// How many frames have been replaced by a later one.
    fn replaced_by(&self, cycle: u64) -> u64 {
        (cycle / self.period).saturating_sub(1).min(self.frame_count())
    }

    /// The sample that a load takes at a cycle, if a frame is waiting.
    fn waiting_sample(&self, cycle: u64) -> Option<i32> {
        let frame = self.frame.max(self.replaced_by(cycle));
        if cycle < self.cycle_of(frame) {
            return None;
        }
        let channel = if frame == self.frame { self.channel } else { 0 };
        self.input.as_ref()?.get((frame * self.channels + channel) as usize).copied()
    }

    fn count_missed_frames(&mut self, cycle: u64) {
        let replaced = self.replaced_by(cycle);
        if replaced > self.frame {
            self.missed.add(self.frame..replaced);
            (self.frame, self.channel) = (replaced, 0);
        }
    }
}

impl Device for Samples {
    fn value(&self, offset: Offset, cycle: u64) -> u32 {
        match offset {
            Offset::Zero => self.waiting_sample(cycle).unwrap_or(self.last_read) as u32,
            Offset::Four => 0,
        }
    }

    fn load(&mut self, offset: Offset, cycle: u64) {
        if offset == Offset::Zero
            && let Some(sample) = self.waiting_sample(cycle)
        {
            self.count_missed_frames(cycle);
            self.last_read = sample;
            self.channel += 1;
            if self.channel == self.channels {
                (self.frame, self.channel) = (self.frame + 1, 0);
            }
        }
    }

    fn store(&mut self, offset: Offset, value: u32, _cycle: u64) -> Option<u32> {
        let spare_bits = u32::BITS - self.bits;
        (offset == Offset::Four).then_some(((value << spare_bits) as i32 >> spare_bits) as u32)
    }

    fn steady_until(&self, _offset: Offset, _cycle: u64) -> u64 {
        self.cycle_of(self.frame)
    }

    fn rises_at(&self) -> Option<u64> {
        (self.frame < self.frame_count()).then(|| self.cycle_of(self.frame))
    }

    fn ends_run_at(&self) -> Option<u64> {
        self.input.as_ref().map(|_| self.cycle_of(self.frame_count()))
    }

    fn lacks_input(&self, offset: Offset) -> bool {
        offset == Offset::Zero && self.input.is_none()
    }

    fn complaint(&self, cycle: u64) -> Option<Complaint> {
        let mut now = self.clone();
        now.count_missed_frames(cycle);
        let first = now.missed.first_gaps.first()?.start;
        let text = format!(
            "the program missed {} of {} frames: {}\n  a frame comes every {} cycles, and frame {first} was not read \
             between cycles {} and {}",
            now.missed.count,
            self.frame_count(),
            now.missed.list(),
            self.period,
            self.cycle_of(first),
            self.cycle_of(first + 1),
        );
        Some(Complaint { text, fails_run: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stereo(frames: i32) -> Samples {
        Samples::new(100, 16, 2, Some((0..2 * frames).collect()))
    }

    fn take(samples: &mut Samples, cycle: u64) -> u32 {
        let value = samples.value(Offset::Zero, cycle);
        samples.load(Offset::Zero, cycle);
        value
    }

    #[test]
    fn the_line_falls_with_the_last_sample_of_a_frame() {
        let mut samples = stereo(2);
        assert_eq!((take(&mut samples, 100), samples.rises_at()), (0, Some(100)));
        assert_eq!((take(&mut samples, 199), samples.rises_at()), (1, Some(200)));
        assert_eq!(take(&mut samples, 199), 1);
        assert_eq!([200, 299].map(|cycle| take(&mut samples, cycle)), [2, 3]);
        assert_eq!((samples.rises_at(), samples.ends_run_at(), samples.complaint(300)), (None, Some(300), None));
    }

    #[test]
    fn a_frame_that_is_not_wholly_read_in_time_is_missed() {
        let mut samples = stereo(6);
        assert_eq!([199, 200, 201, 500, 501].map(|cycle| take(&mut samples, cycle)), [0, 2, 3, 8, 9]);
        assert!(samples.complaint(699).unwrap().text.starts_with("the program missed 3 of 6 frames: 0, 2-3\n"));
        assert!(samples.complaint(9000).unwrap().text.starts_with("the program missed 4 of 6 frames: 0, 2-3, 5\n"));
    }
}
