//! Dispatch among [deep](Program::trunk) classes, where the pairs of a class and a call would be too many to visit.
//! Their instances and calls wait until nothing else is left, and then meet in sorted order.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Reason, Tracer};
use crate::program::{MethodRef, Program, TypeId};

/// By trunk.
pub type DeepCalls = IndexMap<TypeId, Line, FxBuildHasher>;

#[derive(Default)]
pub struct Line {
    /// In the order of their places.
    instances: Vec<TypeId>,
    new_instances: Vec<(TypeId, Reason)>,
    calls: Vec<MethodRef>,
    new_calls: Vec<(MethodRef, Reason)>,
}

impl Tracer<'_> {
    /// Says whether the call is on a deep class, and so has been put off.
    pub(super) fn put_off_call(&mut self, method: MethodRef, reason: Reason) -> bool {
        let trunk = self.program.trunk(method.owner);
        trunk.map(|trunk| self.dispatch.deep.entry(trunk).or_default().new_calls.push((method, reason))).is_some()
    }

    /// Says whether the class is at or below a deep one, and so has been put off.
    pub(super) fn put_off_instance(&mut self, class: TypeId, reason: Reason) -> bool {
        let trunk = self.program.superclasses(class).find_map(|ty| self.program.trunk(ty));
        trunk.map(|trunk| self.dispatch.deep.entry(trunk).or_default().new_instances.push((class, reason))).is_some()
    }

    pub(super) fn has_put_off(&self) -> bool {
        self.dispatch.deep.values().any(|line| !line.new_calls.is_empty() || !line.new_instances.is_empty())
    }

    pub(super) fn dispatch_deep(&mut self) {
        let program = self.program;
        for index in 0..self.dispatch.deep.len() {
            let Line { mut instances, mut new_instances, mut calls, new_calls } =
                std::mem::take(&mut self.dispatch.deep[index]);
            new_instances.sort_by_key(|&(class, _)| program.place(class));
            new_instances.iter().for_each(|&(class, reason)| self.instantiate(class, reason));
            if !new_instances.is_empty() {
                let (classes, reasons): (Vec<_>, Vec<_>) = new_instances.into_iter().unzip();
                for &method in &calls {
                    receivers(program, &classes, method)
                        .for_each(|at| self.select(classes[at], method.def, reasons[at]));
                }
                instances.extend(classes);
                instances.sort_by_key(|&class| program.place(class));
            }
            for (method, reason) in new_calls {
                receivers(program, &instances, method).for_each(|at| self.select(instances[at], method.def, reason));
                calls.push(method);
            }
            let line = &mut self.dispatch.deep[index];
            (line.instances, line.calls) = (instances, calls);
        }
    }
}

/// The indices of enough of the sorted classes to find all that the call can run on them.
fn receivers(program: &Program, classes: &[TypeId], method: MethodRef) -> impl Iterator<Item = usize> {
    let range = program.subclasses_among(classes, method.owner);
    let runs = program.dispatching_alike(&classes[range.clone()], method.def);
    runs.scan(range.start, |at, run| Some(std::mem::replace(at, *at + run.len())))
}
