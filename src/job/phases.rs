//! Reports and times the phases of a run.

use std::ptr::null_mut;
use std::time::{Duration, Instant};

use crate::{Options, Progress, Timing};

/// Of the whole process, so far.
#[derive(Clone, Copy)]
struct Usage {
    instant: Instant,
    cpu: Duration,
    peak_memory_bytes: u64,
}

impl Usage {
    fn now() -> Self {
        let (mut user, mut system, mut peak, unwanted) = (0, 0, 0, null_mut());
        // SAFETY: it writes one number through each pointer that is not null.
        unsafe {
            libmimalloc_sys::mi_process_info(
                unwanted,
                &mut user,
                &mut system,
                unwanted,
                &mut peak,
                unwanted,
                unwanted,
                unwanted,
            )
        };
        Self {
            instant: Instant::now(),
            cpu: Duration::from_millis((user + system) as u64),
            peak_memory_bytes: peak as u64,
        }
    }
}

pub struct Phases {
    progress: Option<Progress>,
    total: usize,
    starts: Vec<(&'static str, Usage)>,
}

impl Phases {
    pub fn new(options: &Options, total: usize) -> Self {
        Self { progress: options.progress.clone(), total, starts: Vec::new() }
    }

    pub fn start(&mut self, name: &'static str) {
        self.progress.iter().for_each(|progress| progress(name, self.starts.len(), self.total));
        self.starts.push((name, Usage::now()));
    }

    pub fn current(&self) -> &'static str {
        self.starts.last().map_or("", |start| start.0)
    }

    pub fn finish(self) -> Vec<Timing> {
        let ends = self.starts.iter().skip(1).map(|start| start.1).chain([Usage::now()]);
        let timing = |(&(phase, start), end): (&(_, Usage), Usage)| Timing {
            phase,
            wall: end.instant - start.instant,
            cpu: end.cpu.saturating_sub(start.cpu),
            peak_memory_bytes: end.peak_memory_bytes,
        };
        self.starts.iter().zip(ends).map(timing).collect()
    }
}
