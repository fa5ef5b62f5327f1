//! WAV files, as samples of a device's width and number of channels.

use std::io::Cursor;

use waveadapter::{SampleFormat, WavError, WavReader, WavSpec, WavWriter};
use zsim_diag::{Report, Result, bail, ensure};

/// The shape of a device's samples.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) bits: u32,
    pub(crate) channels: usize,
}

pub(crate) struct Sound {
    /// Frames a second.
    pub(crate) rate: usize,
    /// With the channels interleaved.
    pub(crate) samples: Vec<i32>,
}

/// Reads a file, whatever its own width. One channel is copied to all of a device's, and several are mixed into one.
pub(crate) fn read(file: &[u8], shape: Shape) -> Result<Sound> {
    let mut reader = WavReader::new(Cursor::new(file)).map_err(describe)?;
    let (channels, rate, header) = (reader.channels(), reader.sample_rate(), reader.params());
    let present = (file.len() as u64).saturating_sub(header.data_offset);
    ensure!(
        header.length_is_unknown() || header.data_length <= present,
        "it is cut short: its header promises {} bytes of samples, and it has {present}",
        header.data_length
    );
    let rest = &file[file.len() - present as usize..];
    ensure!(
        header.data_length > 0 || rest.is_empty() || begins_with_chunk(rest),
        "its header promises no samples, yet {present} bytes follow; if the recording was never finished, save it again"
    );
    ensure!(rate > 0, "its header gives a sample rate of 0");
    ensure!(
        channels == shape.channels || channels == 1 || shape.channels == 1,
        "it has {channels} channels, and the device has {}",
        shape.channels
    );

    // A double holds a sample of any width exactly.
    let levels: Vec<f64> = reader.read_all_to_float().map_err(describe)?.take_data();
    let full_scale = f64::from(1u32 << (shape.bits - 1));
    let quantise = |level: f64| (level * full_scale).round().clamp(-full_scale, full_scale - 1.0) as i32;
    let mut samples = Vec::with_capacity(levels.len() / channels * shape.channels);
    for frame in levels.chunks_exact(channels) {
        if channels == shape.channels {
            samples.extend(frame.iter().copied().map(quantise));
        } else {
            let mean = frame.iter().sum::<f64>() / channels as f64;
            samples.extend(std::iter::repeat_n(quantise(mean), shape.channels));
        }
    }
    Ok(Sound { rate, samples })
}

/// Whether these bytes begin with a name of four printable characters, and a length that they can hold.
fn begins_with_chunk(bytes: &[u8]) -> bool {
    let Some((name, rest)) = bytes.split_first_chunk::<4>() else { return false };
    let Some((length, body)) = rest.split_first_chunk() else { return false };
    name.iter().all(|byte| (b' '..=b'~').contains(byte)) && u32::from_le_bytes(*length) as usize <= body.len()
}

/// A file of the narrowest whole bytes that hold the samples. An unfinished last frame is filled with silence.
pub(crate) fn write(sound: &Sound, shape: Shape) -> Result<Vec<u8>> {
    let width = shape.bits.div_ceil(8) as usize;
    let (format, offset) = match width {
        // Only samples of one byte are unsigned.
        1 => (SampleFormat::U8, i32::MIN),
        2 => (SampleFormat::I16, 0),
        3 => (SampleFormat::I24_3, 0),
        4 => (SampleFormat::I32, 0),
        _ => bail!("a WAV file cannot hold samples of {} bits", shape.bits),
    };
    let count = sound.samples.len().next_multiple_of(shape.channels);
    let mut data = Vec::with_capacity(count * width);
    for sample in sound.samples.iter().copied().chain(std::iter::repeat(0)).take(count) {
        let left_aligned = (sample << (u32::BITS - shape.bits)).wrapping_add(offset);
        data.extend_from_slice(&left_aligned.to_le_bytes()[4 - width..]);
    }

    let spec = WavSpec::new(shape.channels, sound.rate, format);
    let mut writer = WavWriter::new(Cursor::new(Vec::new()), spec).map_err(describe)?;
    writer.write_raw_interleaved(&data).map_err(describe)?;
    Ok(writer.finalize().map_err(describe)?.into_inner())
}

fn describe(error: WavError) -> Report {
    Report::error(match error {
        WavError::Io(_) => "it is cut short, or is no WAV file".to_owned(),
        WavError::InvalidHeader(why) => format!("it is damaged, or is no WAV file: {why}"),
        WavError::UnsupportedFormat(_) => "its samples are compressed or of an odd width; save it as PCM".to_owned(),
        WavError::InvalidSpec(why) => why,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONO: Shape = Shape { bits: 16, channels: 1 };
    const STEREO: Shape = Shape { bits: 16, channels: 2 };
    const PCM: u16 = 1;
    const FLOAT: u16 = 3;
    const EXTENSIBLE: u16 = 0xfffe;

    fn chunk(name: &[u8; 4], body: &[u8]) -> Vec<u8> {
        [name, &(body.len() as u32).to_le_bytes()[..], body, &[0][..body.len() % 2]].concat()
    }

    fn format(code: u16, channels: u16, bits: u16) -> Vec<u8> {
        let frame_bytes = channels * bits / 8;
        let rates = [8000, 8000 * u32::from(frame_bytes)].map(u32::to_le_bytes).concat();
        [[code, channels].map(u16::to_le_bytes).concat(), rates, [frame_bytes, bits].map(u16::to_le_bytes).concat()]
            .concat()
    }

    fn file(chunks: &[Vec<u8>]) -> Vec<u8> {
        chunk(b"RIFF", &[b"WAVE".to_vec(), chunks.concat()].concat())
    }

    fn plain(code: u16, channels: u16, bits: u16, data: &[u8]) -> Vec<u8> {
        file(&[chunk(b"fmt ", &format(code, channels, bits)), chunk(b"data", data)])
    }

    fn samples(file: &[u8], shape: Shape) -> Vec<i32> {
        read(file, shape).unwrap().samples
    }

    #[test]
    fn every_width_gives_the_same_levels() {
        let files = [
            plain(PCM, 1, 8, &[0xc0, 0]),
            plain(PCM, 1, 16, &[0, 0x40, 0, 0x80]),
            plain(PCM, 1, 24, &[0, 0, 0x40, 0, 0, 0x80]),
            plain(PCM, 1, 32, &[0, 0, 0, 0x40, 0, 0, 0, 0x80]),
            plain(FLOAT, 1, 32, &[0.5f32, -1.0].map(f32::to_le_bytes).concat()),
            plain(FLOAT, 1, 64, &[0.5f64, -7.0].map(f64::to_le_bytes).concat()),
        ];
        for file in files {
            assert_eq!(samples(&file, MONO), [16384, -32768]);
            assert_eq!(samples(&file, Shape { bits: 24, channels: 1 }), [1 << 22, -1 << 23]);
        }
    }

    #[test]
    fn an_extensible_header_and_chunks_of_odd_length_are_read() {
        let pcm_guid = b"\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
        let header = [&format(EXTENSIBLE, 2, 24)[..], &[22, 0, 24, 0, 3, 0, 0, 0], pcm_guid].concat();
        let data = [0, 1, 0, 0, 0xfd, 0xff];
        let file =
            file(&[chunk(b"JUNK", b"odd"), chunk(b"fmt ", &header), chunk(b"data", &data), chunk(b"id3 ", b"x")]);
        assert_eq!(samples(&file, STEREO), [1, -3]);
        assert_eq!(samples(&file, MONO), [-1]);
    }

    #[test]
    fn one_channel_goes_to_both() {
        assert_eq!(samples(&plain(PCM, 1, 16, &[5, 0, 6, 0]), STEREO), [5, 5, 6, 6]);
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_refused() {
        let whole = plain(PCM, 2, 16, &[0; 16]);
        for length in 0..whole.len() {
            assert!(read(&whole[..length], STEREO).is_err(), "{length}");
        }
    }

    #[test]
    fn samples_are_written_left_aligned() {
        let sound = Sound { rate: 8000, samples: vec![1, -1, 2] };
        let expected = plain(PCM, 2, 16, &[0x10, 0, 0xf0, 0xff, 0x20, 0, 0, 0]);
        assert_eq!(write(&sound, Shape { bits: 12, channels: 2 }).unwrap(), expected);
        assert_eq!(write(&sound, Shape { bits: 8, channels: 2 }).unwrap(), plain(PCM, 2, 8, &[129, 127, 130, 128]));
    }
}
