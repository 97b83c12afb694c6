//! Writing files so that a failure never damages what was there.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Where the bytes for a path go.
enum Target {
    /// A file beside the final one, which is renamed once it is complete.
    Replacement(NamedTempFile, PathBuf),
    /// A device or a pipe, which must not be replaced.
    Stream,
}

fn prepare(path: &Path) -> io::Result<Target> {
    let existing = fs::metadata(path).ok();
    match &existing {
        Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(metadata) if !metadata.is_file() => return Ok(Target::Stream),
        Some(metadata) if metadata.permissions().readonly() => {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        _ => {}
    }
    // A link keeps pointing at its file, which is the one replaced.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    // Unlike the crate's own way, this gives the permissions of any new file and plain errors.
    let file = tempfile::Builder::new()
        .prefix(".markovfit-")
        .make_in(folder, |name| fs::File::create_new(name))?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(Target::Replacement(file, target))
}

fn failure(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { file: path.display().to_string(), action: "write", cause }
}

/// Fails if the file could not be written, so that a long run need not find out at its end.
pub fn check_writable(path: &Path) -> Result<()> {
    prepare(path).map(drop).map_err(failure(path))
}

/// Writes a file through `content`. An existing file is replaced only by a complete one.
pub fn write_file(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let fill = |file: &fs::File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        content(&mut out)?;
        out.flush()
    };
    let write = || match prepare(path)? {
        Target::Stream => fill(&fs::OpenOptions::new().write(true).open(path)?),
        Target::Replacement(file, target) => {
            fill(file.as_file())?;
            file.as_file().sync_data()?;
            file.persist(target).map(drop).map_err(|error| error.error)
        }
    };
    write().map_err(failure(path))
}
