//! Refuses input that would not fit in memory, before anything is allocated for it.

use sysinfo::System;

/// Less than this is not worth asking about.
const SMALL: usize = 32 << 20;

/// Fails with the cause unless `bytes` more can be had: within the process's limits, its container's and the machine's.
pub(crate) fn ensure(bytes: usize) -> Result<(), String> {
    if bytes < SMALL || (bytes as u64 <= unused() && std::hint::black_box(Vec::<u8>::new()).try_reserve(bytes).is_ok())
    {
        return Ok(());
    }
    Err(format!("this would not fit in memory: it needs at least {:.1} GiB more", bytes as f64 / f64::from(1 << 30)))
}

fn unused() -> u64 {
    let Ok(mut system) = System::new() else {
        return u64::MAX;
    };
    system.refresh_memory();
    let machine = if system.total_memory() == 0 { u64::MAX } else { system.available_memory() + system.free_swap() };
    system.cgroup_limits().map_or(machine, |group| machine.min(group.total_memory.saturating_sub(group.rss)))
}

/// Asks [`ensure`] about something that grows, each time that it has grown by a quarter.
#[derive(Default)]
pub(crate) struct Growth {
    allowed: usize,
}

impl Growth {
    /// `bytes` is how much more than it holds the job would need if the input ended here.
    #[inline]
    pub fn reach(&mut self, bytes: usize) -> Result<(), String> {
        if bytes > self.allowed {
            self.allowed = bytes.saturating_add(bytes / 4).max(SMALL - 1);
            ensure(self.allowed)?;
        }
        Ok(())
    }
}
