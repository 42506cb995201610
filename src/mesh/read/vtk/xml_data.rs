//! The binary arrays of a VTK XML file: raw or in base64, and plain or in compressed blocks.

use crate::math::parallel;
use crate::mesh::read::Encoding;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::borrow::Cow;
use std::io::{self, Read, Write};

const CUT_SHORT: &str = "its header announces more data than the file holds; it may have been cut short";

#[derive(Clone, Copy)]
pub enum Compressor {
    Zlib,
    Lz4,
    Lzma,
}

#[derive(Clone, Copy)]
pub struct DataLayout {
    pub order: Encoding,
    /// The bytes of each number in a header.
    pub header_size: usize,
    pub compressor: Option<Compressor>,
}

/// Bytes, taken in runs. In base64, a header may be encoded with its data or apart from it.
pub struct Stream<'a> {
    rest: &'a [u8],
    /// For base64: what has been decoded and not yet taken.
    spare: Option<Vec<u8>>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8], is_base64: bool) -> Self {
        Self { rest: bytes, spare: is_base64.then(Vec::new) }
    }

    fn take(&mut self, count: usize) -> Result<Cow<'a, [u8]>, String> {
        let length = self
            .spare
            .as_ref()
            .map_or(count, |spare| count.saturating_sub(spare.len()).div_ceil(3).saturating_mul(4));
        let (taken, rest) = self.rest.split_at_checked(length).ok_or(CUT_SHORT)?;
        self.rest = rest;
        let Some(decoded) = &mut self.spare else { return Ok(taken.into()) };
        STANDARD.decode_vec(taken, decoded).map_err(|error| format!("its base64 is corrupt: {error}"))?;
        if decoded.len() < count {
            return Err(CUT_SHORT.to_owned());
        }
        let spare = decoded.split_off(count);
        Ok(std::mem::replace(decoded, spare).into())
    }

    fn sizes(&mut self, count: usize, layout: DataLayout) -> Result<Vec<usize>, String> {
        let append = |size: usize, &byte: &u8| size.saturating_mul(256).saturating_add(byte.into());
        let size = |bytes: &[u8]| {
            if layout.order == Encoding::BigEndian {
                bytes.iter().fold(0, append)
            } else {
                bytes.iter().rfold(0, append)
            }
        };
        Ok(self
            .take(count.saturating_mul(layout.header_size))?
            .chunks(layout.header_size)
            .map(size)
            .collect())
    }

    /// An array of at most `most` bytes.
    pub fn array(mut self, layout: DataLayout, most: usize) -> Result<Cow<'a, [u8]>, String> {
        let Some(compressor) = layout.compressor else {
            let length = self.sizes(1, layout)?[0];
            return self.take(length);
        };
        let header = self.sizes(3, layout)?;
        let packed_sizes = self.sizes(header[0], layout)?;
        let size_of =
            |block: usize| if block + 1 == header[0] && header[2] > 0 { header[2] } else { header[1] };
        if (0..header[0]).map(size_of).fold(0, usize::saturating_add) > most {
            return Err("its header announces more data than the mesh has room for".to_owned());
        }
        let packed = self.take(packed_sizes.iter().copied().fold(0, usize::saturating_add))?;
        let mut rest = &packed[..];
        let blocks: Vec<&[u8]> = packed_sizes.iter().filter_map(|&size| rest.split_off(..size)).collect();
        let unpacked = parallel::map(blocks.iter().enumerate(), |(block, packed)| {
            compressor.unpack(packed, size_of(block))
        });
        let unpacked: Vec<Vec<u8>> =
            unpacked.into_iter().collect::<io::Result<_>>().map_err(|_| "its compressed data is corrupt")?;
        Ok(unpacked.concat().into())
    }
}

impl Compressor {
    fn unpack(self, packed: &[u8], size: usize) -> io::Result<Vec<u8>> {
        let mut block = Vec::with_capacity(size.min(1 << 16));
        match self {
            Self::Zlib => {
                _ = flate2::bufread::ZlibDecoder::new(packed).take(size as u64 + 1).read_to_end(&mut block)?
            }
            // LZ4 cannot shrink anything over 255-fold.
            Self::Lz4 => {
                block = lz4_flex::block::decompress(packed, size.min(255 * packed.len()))
                    .map_err(io::Error::other)?
            }
            Self::Lzma => lzma_rs::xz_decompress(&mut &packed[..], &mut Capped(&mut block, size))
                .map_err(io::Error::other)?,
        }
        if block.len() == size { Ok(block) } else { Err(io::ErrorKind::InvalidData.into()) }
    }
}

/// Takes bytes up to a length.
struct Capped<'a>(&'a mut Vec<u8>, usize);

impl Write for Capped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(&bytes[..bytes.len().min(self.1 - self.0.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
