//! Unpacking an archive, and decoding its arrays.

use std::io::{self, BufRead, Read};

use rustc_hash::FxHashMap;

use super::MOST_BYTES;
use super::index::Type;
use crate::error::quoted;
use crate::format::input::Input;
use crate::{Error, Result};

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
/// The tar format's own mark, with the zero or space after it.
const TAR_MAGIC: [&[u8]; 2] = [b"ustar\0", b"ustar  \0"];
const TAR_MAGIC_OFFSET: usize = 257;

/// Whether a file begins like an archive, once any gzip has been unpacked.
pub(in crate::format) fn is_archive(start: &[u8]) -> bool {
    let tar_mark = start.get(TAR_MAGIC_OFFSET..).unwrap_or_default();
    start.starts_with(XZ_MAGIC) || TAR_MAGIC.iter().any(|magic| tar_mark.starts_with(magic))
}

/// The members of an archive, in memory. Nothing is ever unpacked to disk.
pub(super) struct Archive {
    name: String,
    members: FxHashMap<String, Vec<u8>>,
}

impl Archive {
    pub fn read(input: Input) -> Result<Self> {
        let mut archive = Self { name: input.name.clone(), members: FxHashMap::default() };
        let mut member = None;
        let Err(error) = archive.unpack(input.into_reader(), &mut member) else {
            return Ok(archive);
        };
        let cause = format!("the archive cannot be unpacked: {}", error.to_string().escape_debug());
        Err(match member {
            Some(member) => archive.fault(&member, cause),
            None => Error::Input { place: archive.name, cause },
        })
    }

    /// Leaves in `member` the name of the one at which it failed.
    fn unpack(
        &mut self,
        mut file: impl BufRead + 'static,
        member: &mut Option<String>,
    ) -> io::Result<()> {
        let start = file.fill_buf()?;
        let stream: Box<dyn Read> = if start.starts_with(XZ_MAGIC) {
            Box::new(lzma_rust2::XzReader::new(file, true))
        } else {
            Box::new(file)
        };
        let too_large = || io::Error::other(format!("it holds over {} GiB", MOST_BYTES >> 30));
        let mut tar = tar::Archive::new(stream.take(MOST_BYTES));
        for entry in tar.entries()? {
            let mut entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let name = name.trim_start_matches("./").trim_start_matches('/');
            *member = Some(name.to_owned());
            if entry.raw_file_position().saturating_add(entry.size()) > MOST_BYTES {
                return Err(too_large());
            }
            if entry.header().entry_type().is_file() && !name.starts_with("valuations/") {
                // The buffer grows with what arrives, not with what the header promises.
                crate::require_memory(2.0 * entry.size() as f64, || "it".into())
                    .map_err(io::Error::other)?;
                let mut content = Vec::new();
                if (entry.read_to_end(&mut content)? as u64) < entry.size() {
                    return Err(io::Error::other("it is cut short"));
                }
                self.members.insert(name.to_owned(), content);
            }
            *member = None;
        }
        // The checksum of a compressed stream comes at its very end.
        let mut rest = tar.into_inner();
        io::copy(&mut rest, &mut io::sink())?;
        if rest.limit() == 0 { Err(too_large()) } else { Ok(()) }
    }

    pub fn fault(&self, member: &str, cause: impl Into<String>) -> Error {
        Error::Input {
            place: format!("{}, member {}", self.name, quoted(member)),
            cause: cause.into(),
        }
    }

    pub fn has(&self, member: &str) -> bool {
        self.members.contains_key(member)
    }

    pub fn bytes(&self, member: &str) -> Result<&[u8]> {
        self.members
            .get(member)
            .map(Vec::as_slice)
            .ok_or_else(|| self.fault(member, "it is missing"))
    }

    /// The bytes of each of the member's `count` values.
    pub fn values(
        &self,
        member: &str,
        count: usize,
        width: usize,
    ) -> Result<impl Iterator<Item = &[u8]> + use<'_>> {
        let bytes = self.bytes(member)?;
        if count.checked_mul(width) != Some(bytes.len()) {
            let cause =
                format!("it has {} bytes, but {count} values of {width} are declared", bytes.len());
            return Err(self.fault(member, cause));
        }
        Ok(bytes.chunks_exact(width))
    }

    /// Unsigned integers of `width` bytes.
    pub fn whole(&self, member: &str, count: usize, width: usize) -> Result<Vec<usize>> {
        let value = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
        let fitted = |bytes| usize::try_from(value(bytes)).unwrap_or(usize::MAX);
        Ok(self.values(member, count, width)?.map(fitted).collect())
    }

    /// Where each of `count` ranges begins, and then their `end`. Without the member each range
    /// has one element. `end` must have been checked against the size of another member.
    pub fn starts(&self, member: &str, count: usize, end: usize) -> Result<Vec<usize>> {
        if !self.has(member) && count == end {
            return Ok((0..=count).collect());
        }
        let starts = self.whole(member, count.saturating_add(1), 8)?;
        if starts[0] != 0 || starts[count] != end || !starts.is_sorted() {
            return Err(self.fault(member, format!("its offsets must ascend from 0 to {end}")));
        }
        Ok(starts)
    }

    pub fn reals(&self, member: &str, count: usize, value_type: &Type) -> Result<Vec<f64>> {
        match (&value_type.name[..], value_type.size) {
            ("double", None | Some(64)) => {
                let double = |bytes: &[u8]| f64::from_le_bytes(bytes.try_into().expect("8 bytes"));
                Ok(self.values(member, count, 8)?.map(double).collect())
            }
            ("rational", size) if size.is_none_or(|bits| bits > 0 && bits % 128 == 0) => {
                Ok(self.values(member, count, size.unwrap_or(128) / 8)?.map(rational).collect())
            }
            (name, _) => Err(self.fault(
                member,
                format!("its values are of type {}; doubles and rationals are read", quoted(name)),
            )),
        }
    }

    /// The states in a bit set.
    pub fn set(&self, member: &str, states: usize) -> Result<Vec<u32>> {
        let mut members = Vec::new();
        for (k, word) in self.values(member, states.div_ceil(64), 8)?.enumerate() {
            let mut bits = u64::from_le_bytes(word.try_into().expect("8 bytes"));
            while bits != 0 {
                members.push(64 * k as u32 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        members.retain(|&state| (state as usize) < states);
        Ok(members)
    }
}

/// A signed numerator and an unsigned denominator of any one length.
fn rational(bytes: &[u8]) -> f64 {
    let (numerator, denominator) = bytes.split_at(bytes.len() / 2);
    let is_negative = numerator[numerator.len() - 1] >= 0x80;
    let (top, top_dropped) = leading_bytes(numerator, if is_negative { 0xff } else { 0 });
    let (bottom, bottom_dropped) = leading_bytes(denominator, 0);
    // In two's complement, inverting the bits of -x gives x - 1.
    let top = if is_negative { -((top + 1) as f64) } else { top as f64 };
    top / bottom as f64 * 256f64.powi(top_dropped - bottom_dropped)
}

/// The highest bytes of an integer after inverting the bits of `mask`, and how many lie below them.
fn leading_bytes(bytes: &[u8], mask: u8) -> (u128, i32) {
    let length = bytes.iter().rposition(|&byte| byte != mask).map_or(0, |last| last + 1);
    let dropped = length.saturating_sub(15);
    let value =
        bytes[dropped..length].iter().rfold(0, |high, &low| high << 8 | u128::from(low ^ mask));
    (value, dropped as i32)
}
