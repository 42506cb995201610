//! The level of an H.264 stream, by which a player decides whether it can keep up (ITU-T H.264, A.3.1).
//!
//! OpenH264 chooses one before it has seen a picture, and knows no rate above 60 a second and no level above 5.2.

/// A row of the standard's table A-1, for the Baseline profile.
struct LevelLimits {
    /// `level_idc`: ten times the level.
    idc: u8,
    /// MaxMBPS and MaxFS: macroblocks in a second, and in a picture.
    macroblock_rate: f64,
    picture_size: f64,
    /// MaxBR in bit/s, and MaxCPB, the buffer of coded pictures, in bits.
    bit_rate: f64,
    buffer: f64,
    /// MinCR: the least compression of any picture.
    compression: f64,
}

const fn row(
    idc: u8,
    [macroblock_rate, picture_size, kilobit_rate, kilobits, compression]: [u32; 5],
) -> LevelLimits {
    LevelLimits {
        idc,
        macroblock_rate: macroblock_rate as f64,
        picture_size: picture_size as f64,
        bit_rate: 1e3 * kilobit_rate as f64,
        buffer: 1e3 * kilobits as f64,
        compression: compression as f64,
    }
}

/// Level 1b is left out, since it has no `level_idc` of its own.
const LEVELS: [LevelLimits; 19] = [
    row(10, [1485, 99, 64, 175, 2]),
    row(11, [3000, 396, 192, 500, 2]),
    row(12, [6000, 396, 384, 1000, 2]),
    row(13, [11_880, 396, 768, 2000, 2]),
    row(20, [11_880, 396, 2000, 2000, 2]),
    row(21, [19_800, 792, 4000, 4000, 2]),
    row(22, [20_250, 1620, 4000, 4000, 2]),
    row(30, [40_500, 1620, 10_000, 10_000, 2]),
    row(31, [108_000, 3600, 14_000, 14_000, 4]),
    row(32, [216_000, 5120, 20_000, 20_000, 4]),
    row(40, [245_760, 8192, 20_000, 25_000, 4]),
    row(41, [245_760, 8192, 50_000, 62_500, 2]),
    row(42, [522_240, 8704, 50_000, 62_500, 2]),
    row(50, [589_824, 22_080, 135_000, 135_000, 2]),
    row(51, [983_040, 36_864, 240_000, 240_000, 2]),
    row(52, [2_073_600, 36_864, 240_000, 240_000, 2]),
    row(60, [4_177_920, 139_264, 240_000, 240_000, 2]),
    row(61, [8_355_840, 139_264, 480_000, 480_000, 2]),
    row(62, [16_711_680, 139_264, 800_000, 800_000, 2]),
];

/// The bytes of a macroblock before it is coded.
const RAW_BYTES: f64 = 384.0;

/// The `level_idc` of the lowest level that allows pictures of this `size` in pixels, coded in these `lengths` in bytes.
pub fn lowest_level(size: [usize; 2], fps: f64, lengths: &[usize]) -> u8 {
    let highest = &LEVELS[LEVELS.len() - 1];
    LEVELS
        .iter()
        .find(|level| level.allows_pictures(size, fps, lengths) && level.allows_bits(fps, lengths))
        .unwrap_or(highest)
        .idc
}

impl LevelLimits {
    fn allows_pictures(&self, size: [usize; 2], fps: f64, lengths: &[usize]) -> bool {
        let [width, height] = size.map(|side| side.div_ceil(16) as f64);
        let (macroblocks, most_fps) = (width * height, if self.idc < 60 { 172.0 } else { 300.0 });
        let is_compressed = |(index, &length): (usize, &usize)| {
            let decodable = if index == 0 {
                macroblocks.max(self.macroblock_rate / most_fps)
            } else {
                self.macroblock_rate / fps
            };
            length as f64 <= RAW_BYTES * decodable / self.compression
        };
        macroblocks <= self.picture_size
            && width.max(height).powi(2) <= 8.0 * self.picture_size
            && macroblocks * fps <= self.macroblock_rate
            && fps <= most_fps
            && lengths.iter().enumerate().all(is_compressed)
    }

    /// Whether the mean rate is within the limit, and every burst above it within the buffer.
    fn allows_bits(&self, fps: f64, lengths: &[usize]) -> bool {
        let per_picture = self.bit_rate / fps;
        let mut backlog = 0.0_f64;
        for &length in lengths {
            backlog = (backlog - per_picture).max(0.0) + 8.0 * length as f64;
            if backlog > self.buffer {
                return false;
            }
        }
        8.0 * lengths.iter().sum::<usize>() as f64 <= per_picture * lengths.len() as f64
    }
}

/// Writes `level_idc` into the sequence parameter set with which a coded key picture starts.
pub fn declare_level(picture: &mut [u8], level_idc: u8) {
    /// With this flag, level 1.1 means 1b.
    const CONSTRAINT_SET_3: u8 = 0x10;
    if let [0, 0, 0, 1, 0x67, _profile, constraints, level, ..] = picture {
        *constraints &= !CONSTRAINT_SET_3;
        *level = level_idc;
    }
}

#[cfg(test)]
mod tests {
    use super::lowest_level;

    #[test]
    fn the_common_formats_have_their_known_levels() {
        let formats = [
            ([1280, 720], 30.0, 31),
            ([1280, 720], 60.0, 32),
            ([1920, 1080], 30.0, 40),
            ([1920, 1080], 60.0, 42),
            ([3840, 2160], 30.0, 51),
            ([3840, 2160], 60.0, 52),
            ([3840, 2160], 240.0, 61),
            ([3840, 64], 1.0, 40),
            ([64, 64], 240.0, 60),
        ];
        for (size, fps, level) in formats {
            assert_eq!(lowest_level(size, fps, &[100; 10]), level, "{size:?} at {fps}");
        }
    }

    #[test]
    fn a_high_bit_rate_or_a_long_burst_raises_the_level() {
        let level = |lengths: &[usize]| lowest_level([1920, 1080], 30.0, lengths);
        assert_eq!(level(&[80_000; 30]), 40);
        assert_eq!(level(&[90_000; 30]), 41);
        assert_eq!(level(&[vec![200_000; 30], vec![100; 300]].concat()), 41);
    }
}
