//! Reports and times the phases of a run.

use std::time::Instant;

use crate::{Options, Progress, Timing};

pub struct Phases {
    progress: Option<Progress>,
    total: usize,
    starts: Vec<(&'static str, Instant)>,
}

impl Phases {
    pub fn new(options: &Options, total: usize) -> Self {
        Self { progress: options.progress.clone(), total, starts: Vec::new() }
    }

    pub fn start(&mut self, name: &'static str) {
        self.progress.iter().for_each(|progress| progress(name, self.starts.len(), self.total));
        self.starts.push((name, Instant::now()));
    }

    pub fn current(&self) -> &'static str {
        self.starts.last().map_or("", |start| start.0)
    }

    pub fn finish(self) -> Vec<Timing> {
        let ends = self.starts.iter().skip(1).map(|start| start.1).chain([Instant::now()]);
        self.starts.iter().zip(ends).map(|(&(phase, start), end)| Timing { phase, wall: end - start }).collect()
    }
}
