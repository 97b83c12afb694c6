//! What the system is asked about memory: whether a job will fit, and for huge pages.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Asking the system takes a millisecond, which a smaller need is not worth.
const ALWAYS_GRANTED: f64 = 64e6;

/// The bytes that this process can still get, by the machine's, its group's and its own limits.
fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    // A system that tells nothing gives 0.
    let machine =
        (system.total_memory() > 0).then(|| system.available_memory() + system.free_swap());
    let group = system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    let own = address_limit().map(|limit| {
        let mapped = sysinfo::get_current_pid().ok().and_then(|pid| {
            let (own, nothing) = (ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing());
            system.refresh_processes_specifics(own, false, nothing.with_memory());
            system.process(pid).map(|process| process.virtual_memory())
        });
        limit.saturating_sub(mapped.unwrap_or(0))
    });
    [machine, group, own].into_iter().flatten().min().unwrap_or(u64::MAX)
}

#[cfg(unix)]
fn address_limit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|kind| getrlimit(kind).current).min()
}

#[cfg(not(unix))]
fn address_limit() -> Option<u64> {
    None
}

/// A number of bytes, for a message.
pub(crate) fn size(bytes: f64) -> String {
    let units = [(1e15, "PB"), (1e12, "TB"), (1e9, "GB")];
    match units.into_iter().find(|unit| bytes >= unit.0) {
        Some((unit, name)) => format!("{:.1} {name}", bytes / unit),
        None => format!("{:.0} MB", bytes / 1e6),
    }
}

/// Fails unless `bytes` more can be had for the `job`.
pub fn require_memory(bytes: f64, job: impl FnOnce() -> String) -> Result<()> {
    let free = if bytes > ALWAYS_GRANTED { available() as f64 } else { f64::INFINITY };
    if bytes <= free {
        return Ok(());
    }
    let (job, bytes, free) = (job(), size(bytes), size(free));
    Err(Error::TooLarge(format!("{job} would need about {bytes} of memory, and {free} are free")))
}

/// Asks for huge pages behind a large block that is about to be filled, as NumPy does. Faults on
/// small pages would take up to half the time of a single pass over the traces.
pub fn prefer_huge_pages<T>(start: *const T, capacity: usize) {
    const HUGE_PAGE: usize = 1 << 21;
    let (first, end) =
        (start.addr().next_multiple_of(HUGE_PAGE), start.addr() + capacity * size_of::<T>());
    #[cfg(target_os = "linux")]
    if end >= first + HUGE_PAGE {
        use rustix::mm::{Advice, madvise};
        // SAFETY: this advice changes no memory's content, and fails for an address that is not mapped.
        let _ = unsafe {
            madvise(
                start.with_addr(first).cast_mut().cast(),
                (end - first) / HUGE_PAGE * HUGE_PAGE,
                Advice::LinuxHugepage,
            )
        };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (first, end);
}
