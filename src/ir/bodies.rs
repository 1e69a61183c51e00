//! The bodies of a program's methods, lifted on demand.

use rayon::prelude::*;

use super::{Body, lift};
use crate::dex::{Code, Malformed};
use crate::program::{Item, MethodId, Program};
use crate::{Error, Result};

#[derive(Default)]
pub enum Slot {
    /// The method has no code, is not lifted yet, or is gone.
    #[default]
    Empty,
    Lifted(Box<Body>),
    /// Code that ART rejects too, with the reason. It is written as it came, so all that it names must stay
    /// as it is, and may be used in any way.
    Copied(Box<Code>, Malformed),
}

/// By method.
#[derive(Default)]
pub struct Bodies {
    slots: Vec<Slot>,
}

impl Bodies {
    /// Lifts, in parallel, those of the methods that have code in the input and no body yet.
    pub fn lift(&mut self, program: &Program, methods: &[MethodId]) -> Result<()> {
        self.slots.resize_with(program.methods.len(), Slot::default);
        let wanted = methods.par_iter().filter(|method| matches!(self.slots[method.index()], Slot::Empty));
        let lifted: Vec<_> = wanted.map(|&method| (method, Slot::lift(program, method))).collect();
        for (method, slot) in lifted {
            self.slots[method.index()] = slot?;
        }
        Ok(())
    }

    pub fn slot(&self, method: MethodId) -> &Slot {
        self.slots.get(method.index()).unwrap_or(&Slot::Empty)
    }

    pub fn get(&self, method: MethodId) -> Option<&Body> {
        if let Slot::Lifted(body) = self.slot(method) { Some(body) } else { None }
    }

    /// Visits all that the method's code names, lifted or not, and all that its handles and call sites name.
    pub fn for_each_item(&self, program: &Program, method: MethodId, visit: &mut impl FnMut(Item)) {
        let mut with_handle = |item| match item {
            Item::Handle(handle) => visit(program.handles[handle.index()].member),
            _ => visit(item),
        };
        let mut visit = |item| match item {
            Item::CallSite(site) => {
                program.call_sites[site.index()].iter().for_each(|it| it.for_each_item(&mut with_handle))
            }
            _ => with_handle(item),
        };
        match self.slot(method) {
            Slot::Lifted(body) => {
                let caught = body.caught_types();
                body.iter().filter_map(|(_, inst)| inst.op.item()).chain(caught.map(Item::Type)).for_each(visit);
            }
            Slot::Copied(code, _) => code.for_each_item(&mut visit),
            Slot::Empty => {
                program.input_code(method).into_iter().flatten().for_each(|code| code.for_each_item(&mut visit))
            }
        }
    }

    pub fn get_mut(&mut self, method: MethodId) -> Option<&mut Body> {
        if let Slot::Lifted(body) = self.slots.get_mut(method.index())? { Some(body) } else { None }
    }

    pub fn insert(&mut self, body: Box<Body>) {
        let index = body.method.index();
        self.slots.resize_with(self.slots.len().max(index + 1), Slot::default);
        self.slots[index] = Slot::Lifted(body);
    }

    /// Leaves the slot empty.
    pub fn take(&mut self, method: MethodId) -> Slot {
        self.slots.get_mut(method.index()).map(std::mem::take).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Body> {
        self.slots.iter().filter_map(|slot| if let Slot::Lifted(body) = slot { Some(&**body) } else { None })
    }

    pub fn par_iter(&self) -> impl ParallelIterator<Item = &Body> {
        self.slots.par_iter().filter_map(|slot| if let Slot::Lifted(body) = slot { Some(&**body) } else { None })
    }

    pub fn par_iter_mut(&mut self) -> impl ParallelIterator<Item = &mut Body> {
        self.slots
            .par_iter_mut()
            .filter_map(|slot| if let Slot::Lifted(body) = slot { Some(&mut **body) } else { None })
    }
}

impl Slot {
    /// Lifts the input's code for a method, if it has any.
    pub fn lift(program: &Program, method: MethodId) -> Result<Self> {
        let (Some(place), Some(code)) = (program[method].code, program.input_code(method)) else {
            return Ok(Self::Empty);
        };
        let code = code.map_err(|cause| {
            let (file, method) = (&program.sources[place.source as usize].name, program.method_name(method));
            Error::input(format!("{file}: not a valid dex file: in {method}, {cause}"))
        })?;
        Ok(match lift(program, method, &code) {
            Ok(body) => Self::Lifted(Box::new(body)),
            Err(reason) => Self::Copied(Box::new(code), reason),
        })
    }
}
