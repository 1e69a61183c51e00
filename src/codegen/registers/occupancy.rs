//! Which registers are taken at each program point.

use smallvec::SmallVec;

use super::liveness::{Point, Ranges};

/// Registers, a bit each.
#[derive(Clone, Default)]
pub struct RegisterSet(SmallVec<u64, 4>);

impl RegisterSet {
    pub fn contains(&self, register: u32) -> bool {
        self.0.get(register as usize / 64).is_some_and(|word| word >> (register % 64) & 1 == 1)
    }

    pub fn insert(&mut self, register: u32) {
        let word = register as usize / 64;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (register % 64);
    }

    pub fn has_room(&self, first: u32, width: u32) -> bool {
        (first..first + width).all(|register| !self.contains(register))
    }

    /// The lowest room for a value that ends at or below `limit`.
    pub fn first_room(&self, width: u32, limit: u32) -> Option<u32> {
        let full = self.0.iter().take_while(|&&word| word == u64::MAX).count() as u32;
        (full * 64..=limit.checked_sub(width)?).find(|&register| self.has_room(register, width))
    }
}

pub struct Occupancy {
    points: usize,
    /// For each 64 registers, a word for each point; empty while they are all unused.
    planes: SmallVec<Vec<u64>, 1>,
}

impl Occupancy {
    pub fn new(points: Point) -> Self {
        Self { points: points as usize + 1, planes: SmallVec::new() }
    }

    /// The registers that are taken anywhere in `ranges`.
    pub fn taken(&self, ranges: &[(Point, Point)]) -> RegisterSet {
        let word = |plane: &Vec<u64>| {
            let points = ranges.iter().filter_map(|&(start, end)| plane.get(start as usize..end as usize));
            points.map(|words| words.iter().fold(0, |all, word| all | word)).fold(0, |all, word| all | word)
        };
        RegisterSet(self.planes.iter().map(word).collect())
    }

    pub fn set(&mut self, ranges: &Ranges, first: u32, width: u32, is_taken: bool) {
        for register in first..first + width {
            let (plane, bit) = (register as usize / 64, 1 << (register % 64));
            self.planes.resize(self.planes.len().max(plane + 1), Vec::new());
            let plane = &mut self.planes[plane];
            plane.resize(self.points, 0);
            for &(start, end) in &ranges.0 {
                let words = plane[start as usize..end as usize].iter_mut();
                words.for_each(|word| *word = if is_taken { *word | bit } else { *word & !bit });
            }
        }
    }
}
