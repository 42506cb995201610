//! Pictures as H.264 in MP4, as a GIF, and as a contact sheet.

use super::level::{declare_level, lowest_level};
use super::picture::Picture;
use crate::math::parallel;
use muxide::api::{MuxerBuilder, VideoCodec};
use openh264::OpenH264API;
use openh264::encoder::{
    Encoder, EncoderConfig, FrameType, IntraFramePeriod, QpRange, RateControlMode, VuiConfig,
};
use openh264::formats::{RgbSliceU8, YUVBuffer};
use std::error::Error;

type Encoded<T> = Result<T, Box<dyn Error>>;

/// A constant quality, at which small text stays sharp.
const QUANTIZERS: QpRange = QpRange::new(20, 20);
const KEY_PERIOD: u32 = 60;

/// The pictures wait, coded, until the last has shown which level the stream needs.
pub struct Mp4 {
    encoder: Encoder,
    size: [usize; 2],
    fps: f64,
    /// Each with whether it is a key picture.
    coded: Vec<(Vec<u8>, bool)>,
}

impl Mp4 {
    pub fn new(size: [usize; 2], fps: f64) -> Encoded<Self> {
        // Only rate control reads the range of quantizers. This mode has no bit rate to aim at, and would leave the
        // range only at a change of scene.
        let config = EncoderConfig::new()
            .rate_control_mode(RateControlMode::Bufferbased)
            .qp(QUANTIZERS)
            .skip_frames(false)
            .adaptive_quantization(false)
            .scene_change_detect(false)
            .intra_frame_period(IntraFramePeriod::from_num_frames(KEY_PERIOD))
            .vui(VuiConfig::bt601())
            .num_threads(1);
        let encoder = Encoder::with_api_config(OpenH264API::from_source(), config)?;
        Ok(Self { encoder, size, fps, coded: Vec::new() })
    }

    pub fn push(&mut self, picture: &Picture) -> Encoded<()> {
        let planes =
            YUVBuffer::from_rgb8_source(RgbSliceU8::new(picture.pixels.as_flattened(), picture.size.into()));
        let coded = self.encoder.encode(&planes)?;
        self.coded.push((coded.to_vec(), coded.frame_type() == FrameType::IDR));
        Ok(())
    }

    pub fn finish(self) -> Encoded<Vec<u8>> {
        let lengths: Vec<usize> = self.coded.iter().map(|(picture, _)| picture.len()).collect();
        let level = lowest_level(self.size, self.fps, &lengths);
        let ([width, height], mut bytes) = (self.size.map(|side| side as u32), Vec::new());
        let mut muxer =
            MuxerBuilder::new(&mut bytes).video(VideoCodec::H264, width, height, self.fps).build()?;
        for (index, (mut picture, is_key)) in self.coded.into_iter().enumerate() {
            declare_level(&mut picture, level);
            muxer.write_video(index as f64 / self.fps, &picture, is_key)?;
        }
        muxer.finish()?;
        Ok(bytes)
    }
}

/// A looping GIF, with each picture shown for `seconds`.
pub fn gif(pictures: &[Picture], seconds: f64) -> Encoded<Vec<u8>> {
    let [width, height] = pictures[0].size.map(|side| side as u16);
    let frame = |(index, picture): (usize, &Picture)| {
        let mut frame = gif::Frame::from_rgb_speed(width, height, picture.pixels.as_flattened(), 10);
        // In hundredths of a second. Browsers slow down anything shorter than two.
        frame.delay = ((100.0 * seconds).round() as u16).max(2);
        frame.dispose = gif::DisposalMethod::Keep;
        if index > 0 {
            clear_unchanged(&mut frame, |pixel| pictures[index - 1].pixels[pixel] == picture.pixels[pixel]);
        }
        frame
    };
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    for frame in parallel::map(pictures.iter().enumerate(), frame) {
        encoder.write_frame(&frame)?;
    }
    Ok(encoder.into_inner()?)
}

/// Transparent pixels take almost no room. They need a colour that the others leave unused, as they nearly always do.
fn clear_unchanged(frame: &mut gif::Frame, is_unchanged: impl Fn(usize) -> bool) {
    let mut is_used = vec![false; frame.palette.as_ref().map_or(0, |palette| palette.len() / 3)];
    let changed = frame.buffer.iter().enumerate().filter(|&(pixel, _)| !is_unchanged(pixel));
    for (_, &color) in changed {
        is_used[usize::from(color)] = true;
    }
    frame.transparent = is_used.iter().position(|is_used| !is_used).map(|spare| spare as u8);
    if let Some(spare) = frame.transparent {
        let unchanged =
            frame.buffer.to_mut().iter_mut().enumerate().filter(|&(pixel, _)| is_unchanged(pixel));
        for (_, color) in unchanged {
            *color = spare;
        }
    }
}

pub fn contact_sheet(pictures: &[Picture]) -> Vec<u8> {
    const GAP: usize = 4;
    let (columns, cell) = (pictures.len().min(3), pictures[0].size.map(|side| side + GAP));
    let mut sheet =
        Picture::blank([columns * cell[0] - GAP, pictures.len().div_ceil(columns) * cell[1] - GAP]);
    sheet.pixels.fill([255; 3]);
    for (index, picture) in pictures.iter().enumerate() {
        sheet.paste(picture, [index % columns * cell[0], index / columns * cell[1]]);
    }
    sheet.to_png()
}
