//! Pictures as H.264 in MP4, as a GIF, and as a contact sheet.

use super::picture::Picture;
use crate::math::parallel;
use muxide::api::{Muxer, MuxerBuilder, VideoCodec};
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

pub struct Mp4<'a> {
    encoder: Encoder,
    muxer: Muxer<&'a mut Vec<u8>>,
    fps: f64,
    pictures: u32,
}

impl<'a> Mp4<'a> {
    pub fn new(bytes: &'a mut Vec<u8>, [width, height]: [usize; 2], fps: f64) -> Encoded<Self> {
        let config = EncoderConfig::new()
            .rate_control_mode(RateControlMode::Off)
            .skip_frames(false)
            .qp(QUANTIZERS)
            .intra_frame_period(IntraFramePeriod::from_num_frames(KEY_PERIOD))
            .vui(VuiConfig::bt601())
            .num_threads(1);
        let muxer =
            MuxerBuilder::new(bytes).video(VideoCodec::H264, width as u32, height as u32, fps).build()?;
        Ok(Self {
            encoder: Encoder::with_api_config(OpenH264API::from_source(), config)?,
            muxer,
            fps,
            pictures: 0,
        })
    }

    pub fn push(&mut self, picture: &Picture) -> Encoded<()> {
        let planes =
            YUVBuffer::from_rgb8_source(RgbSliceU8::new(picture.pixels.as_flattened(), picture.size.into()));
        let coded = self.encoder.encode(&planes)?;
        self.muxer.write_video(
            f64::from(self.pictures) / self.fps,
            &coded.to_vec(),
            coded.frame_type() == FrameType::IDR,
        )?;
        self.pictures += 1;
        Ok(())
    }

    pub fn finish(self) -> Encoded<()> {
        Ok(self.muxer.finish()?)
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
