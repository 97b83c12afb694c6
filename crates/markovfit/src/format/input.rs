//! The text of a file or of standard input, unpacked and decoded as it is read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::text::{Text, line_ends};
use crate::{Error, Result, require_memory};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// The bytes read at a time, and those from which a format is recognised.
const BLOCK: usize = 1 << 18;
const LONGEST_LINE: usize = 1 << 28;
/// A packed file may unpack to this many bytes, or to this many times its own size.
const MOST_UNPACKED: (u64, u64) = (1 << 28, 200);
const NOT_TEXT: &str = "this is not UTF-8 text; save the file as UTF-8";

/// Counts the bytes that have been taken from a reader.
struct Counted<R>(R, u64);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1 += count as u64)
    }
}

struct Unpacked<R>(Counted<MultiGzDecoder<BufReader<Counted<R>>>>);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ((bytes, ratio), Counted(decoder, unpacked)) = (MOST_UNPACKED, &self.0);
        if *unpacked > bytes.max(ratio * decoder.get_ref().get_ref().1) {
            return Err(io::Error::other(format!(
                "it unpacks to more than the limit of {} MiB and {ratio} times its size; unpack it first",
                bytes >> 20
            )));
        }
        let damaged =
            |cause: io::Error| io::Error::other(format!("the gzip data is damaged: {cause}"));
        self.0.read(buffer).map_err(damaged)
    }
}

/// The extension of a file's name in lower case, apart from a final `.gz`.
pub(super) fn extension(path: &Path) -> String {
    let last = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    Some(last(path)).filter(|own| own != "gz").unwrap_or_else(|| last(&path.with_extension("")))
}

pub(super) struct Input {
    pub name: String,
    reader: Box<dyn Read>,
    /// What has been read and not yet handed on.
    pending: Vec<u8>,
    has_ended: bool,
}

impl Input {
    /// Opens a file, or standard input for `-`. It is UTF-8, or what a byte order mark names.
    pub fn open(path: &Path) -> Result<Self> {
        let is_standard = path == Path::new("-");
        let name = if is_standard { "standard input".into() } else { path.display().to_string() };
        let open = || {
            let raw: Box<dyn Read> =
                if is_standard { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let mut raw = BufReader::new(Counted(raw, 0));
            let bytes: Box<dyn Read> = if raw.fill_buf()?.starts_with(GZIP_MAGIC) {
                Box::new(Unpacked(Counted(MultiGzDecoder::new(raw), 0)))
            } else {
                Box::new(raw)
            };
            Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
        };
        let reader = Box::new(open().map_err(|cause| unreadable(&name, cause))?);
        let mut input = Self { name, reader, pending: Vec::new(), has_ended: false };
        input.read_block()?;
        Ok(input)
    }

    fn read_block(&mut self) -> Result<()> {
        if self.pending.len() + BLOCK > self.pending.capacity() {
            require_memory(self.pending.len() as f64, || format!("reading more of {}", self.name))?;
        }
        self.pending.reserve(BLOCK);
        let count = (&mut self.reader).take(BLOCK as u64).read_to_end(&mut self.pending);
        self.has_ended = count.map_err(|cause| unreadable(&self.name, cause))? < BLOCK;
        Ok(())
    }

    /// The bytes as text, after `lines` lines of the file.
    fn decoded<'b>(&self, bytes: &'b [u8], lines: usize) -> Result<&'b str> {
        let text = std::str::from_utf8(bytes).map_err(|error| error.valid_up_to());
        text.and_then(|text| memchr::memchr(0, bytes).map_or(Ok(text), Err)).map_err(|offset| {
            Error::at_line(&self.name, lines + 1 + line_ends(&bytes[..offset]).count(), NOT_TEXT)
        })
    }

    /// The first bytes, which need not be text.
    pub fn first_bytes(&self) -> &[u8] {
        &self.pending
    }

    /// The beginning, which may end in the middle of a line.
    pub fn head(&self) -> Result<Text> {
        let cut = self.pending.iter().rposition(u8::is_ascii).filter(|_| !self.has_ended);
        let content = self.decoded(&self.pending[..cut.unwrap_or(self.pending.len())], 0)?;
        Ok(Text { name: self.name.clone(), content: content.to_owned() })
    }

    pub fn into_text(mut self) -> Result<Text> {
        self.head()?;
        while !self.has_ended {
            self.read_block()?;
        }
        self.decoded(&self.pending, 0)?;
        let content = String::from_utf8(self.pending).expect("it was checked");
        Ok(Text { name: self.name, content })
    }

    pub fn into_reader(self) -> impl BufRead {
        BufReader::with_capacity(BLOCK, io::Cursor::new(self.pending).chain(self.reader))
    }

    /// Calls `visit` with each line's number and its text, the line end included.
    #[inline]
    pub fn for_each_line(mut self, mut visit: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
        let (mut number, mut searched) = (0, 0);
        loop {
            // A carriage return at the very end may yet be followed by its line feed.
            let open = &self.pending[searched..];
            let last = memchr::memrchr2(b'\n', b'\r', open.strip_suffix(b"\r").unwrap_or(open));
            let whole = if self.has_ended {
                self.pending.len()
            } else {
                last.map_or(0, |k| searched + k + 1)
            };
            let (text, mut start) = (self.decoded(&self.pending[..whole], number)?, 0);
            for end in line_ends(text.as_bytes()) {
                number += 1;
                visit(number, &text[start..=end])?;
                start = end + 1;
            }
            if self.has_ended {
                return if start < whole { visit(number + 1, &text[start..]) } else { Ok(()) };
            }
            self.pending.drain(..whole);
            searched = self.pending.len().saturating_sub(1);
            if searched > LONGEST_LINE {
                let cause =
                    format!("this line is longer than the limit of {} MiB", LONGEST_LINE >> 20);
                return Err(Error::at_line(&self.name, number + 1, cause));
            }
            self.read_block()?;
        }
    }
}

fn unreadable(name: &str, cause: io::Error) -> Error {
    Error::Io { file: name.to_owned(), action: "read", cause }
}
