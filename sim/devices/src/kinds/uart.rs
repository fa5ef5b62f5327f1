//! A serial port. The far end waits for each byte to be read before it completes the next, so no input is lost.

use std::sync::Arc;

use zsim_host::Received;

use crate::{Complaint, Device, NEVER, Offset};

const CAN_SEND: u32 = 1;
const HAS_BYTE: u32 = 2;
/// What a load of the byte gives when there is none yet, and when there will be no more.
const NO_BYTE_YET: i32 = -2;
const NO_MORE_BYTES: i32 = -1;

#[derive(Clone)]
pub(crate) struct Uart {
    cycles_per_byte: u64,
    /// The cycle from which it can send again.
    free_at: u64,
    /// How many bytes were stored while it could not send.
    overruns: u64,
    /// The input file and the position of the byte after `incoming`, unless the host supplies the bytes.
    file: Option<(Arc<[u8]>, usize)>,
    /// The byte that arrives next. It is `NothingYet` until the host has been asked.
    incoming: Received,
    arrives_at: u64,
}

impl Uart {
    /// One that receives these bytes, or else whatever is given to [`Uart::supply`].
    pub(crate) fn new(cycles_per_byte: u32, file: Option<Arc<[u8]>>) -> Uart {
        let cycles_per_byte = cycles_per_byte.into();
        let mut uart = Uart {
            cycles_per_byte,
            free_at: 0,
            overruns: 0,
            file: file.map(|bytes| (bytes, 0)),
            incoming: Received::NothingYet,
            arrives_at: cycles_per_byte,
        };
        uart.fetch();
        uart
    }

    fn fetch(&mut self) {
        self.incoming = Received::NothingYet;
        if let Some((bytes, position)) = &mut self.file {
            self.incoming = bytes.get(*position).map_or(Received::End, |&byte| Received::Byte(byte));
            *position += 1;
        }
    }

    /// The cycle by which the host must be asked for the next byte, if it has yet to be.
    pub(crate) fn needs_byte_at(&self) -> Option<u64> {
        (self.incoming == Received::NothingYet).then_some(self.arrives_at)
    }

    /// Takes the host's answer. If that is `NothingYet`, it asks again at the cycle `retry_at`.
    pub(crate) fn supply(&mut self, answer: Received, retry_at: u64) {
        self.incoming = answer;
        if answer == Received::NothingYet {
            self.arrives_at = retry_at;
        }
    }

    fn arrived(&self, cycle: u64) -> Received {
        if cycle >= self.arrives_at { self.incoming } else { Received::NothingYet }
    }

    fn has_byte(&self, cycle: u64) -> bool {
        matches!(self.arrived(cycle), Received::Byte(_))
    }
}

impl Device for Uart {
    fn value(&self, offset: Offset, cycle: u64) -> u32 {
        match offset {
            Offset::Zero => match self.arrived(cycle) {
                Received::Byte(byte) => byte.into(),
                Received::NothingYet => NO_BYTE_YET as u32,
                Received::End => NO_MORE_BYTES as u32,
            },
            Offset::Four => CAN_SEND * u32::from(cycle >= self.free_at) + HAS_BYTE * u32::from(self.has_byte(cycle)),
        }
    }

    fn load(&mut self, offset: Offset, cycle: u64) {
        if offset == Offset::Zero && self.has_byte(cycle) {
            self.arrives_at = cycle.max(self.arrives_at + self.cycles_per_byte);
            self.fetch();
        }
    }

    fn store(&mut self, offset: Offset, value: u32, cycle: u64) -> Option<u32> {
        if offset != Offset::Zero {
            return None;
        }
        self.overruns += u64::from(cycle < self.free_at);
        self.free_at = cycle.max(self.free_at) + self.cycles_per_byte;
        Some(value & 0xff)
    }

    fn steady_until(&self, offset: Offset, cycle: u64) -> u64 {
        let if_to_come = |event: u64| if event > cycle { event } else { NEVER };
        let receiver = match (offset, self.incoming) {
            (_, Received::NothingYet) | (Offset::Zero, Received::Byte(_)) => self.arrives_at,
            _ => if_to_come(self.arrives_at),
        };
        receiver.min(if_to_come(self.free_at))
    }

    fn rises_at(&self) -> Option<u64> {
        (self.incoming != Received::End).then_some(self.arrives_at)
    }

    fn complaint(&self, _cycle: u64) -> Option<Complaint> {
        let bytes = match self.overruns {
            0 => return None,
            1 => "1 byte".to_owned(),
            count => format!("{count} bytes"),
        };
        let text = format!("the program stored {bytes} while it could not send, which hardware would lose");
        Some(Complaint { text, fails_run: false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_waits_until_the_one_before_is_read() {
        let mut uart = Uart::new(10, Some(Arc::from(&b"abc"[..])));
        assert_eq!((uart.value(Offset::Four, 9), uart.value(Offset::Zero, 9) as i32), (CAN_SEND, -2));
        assert_eq!((uart.value(Offset::Four, 10), uart.value(Offset::Zero, 10)), (CAN_SEND | HAS_BYTE, 97));
        uart.load(Offset::Zero, 12);
        assert_eq!(uart.rises_at(), Some(20));
        uart.load(Offset::Zero, 55);
        assert_eq!((uart.rises_at(), uart.value(Offset::Zero, 55)), (Some(55), 99));
        uart.load(Offset::Zero, 56);
        assert_eq!((uart.rises_at(), uart.value(Offset::Zero, 65) as i32), (None, -1));
    }

    #[test]
    fn sending_takes_time_and_an_early_byte_is_reported() {
        let mut uart = Uart::new(10, Some(Arc::default()));
        assert_eq!(uart.store(Offset::Zero, 0x141, 3), Some(0x41));
        assert_eq!([12, 13].map(|cycle| uart.value(Offset::Four, cycle)), [0, CAN_SEND]);
        uart.store(Offset::Zero, 0, 13);
        assert_eq!(uart.complaint(13), None);
        uart.store(Offset::Zero, 0, 22);
        assert!(uart.complaint(22).unwrap().text.contains("1 byte"));
    }
}
