//! Names each member through the class that declares it, so that a dex file lists it once.
//!
//!     invoke.virtual Cat.name, v0    =>    invoke.virtual Animal.name, v0
//!
//! Sound because the reference resolves to the same definition. A platform member is named through the nearest
//! platform class instead, since other versions may declare it elsewhere. A reference stays if its class might
//! fail to load, if either class is inaccessible, or if it would change between a class and an interface.
//!
//! Cost: a walk up the superclasses for each inherited member.

use rayon::prelude::*;

use crate::Result;
use crate::ir::{Body, Call, Op};
use crate::passes::App;
use crate::program::{Origin, Program, TypeId};

pub fn run(app: &mut App) -> Result<usize> {
    app.lift_and_freeze()?;
    let App { program, bodies, driver, .. } = app;
    let is_free = |body: &&mut Body| {
        !body.is_frozen && driver.allows(|| format!("rebind in {}", program.method_name(body.method)))
    };
    Ok(bodies.par_iter_mut().filter(is_free).map(|body| rebind(program, body)).sum())
}

fn rebind(program: &Program, body: &mut Body) -> usize {
    let from = program[body.method].owner;
    let mut count = 0;
    for inst in &mut body.insts {
        let (owner, declarer, origin) = match &mut inst.op {
            Op::Get(field) | Op::Put(field) | Op::GetStatic(field) | Op::PutStatic(field) => {
                (&mut field.owner, program[field.def].owner, program[field.def].origin)
            }
            Op::Invoke(Call::Virtual | Call::Interface | Call::Static, method)
                if program.is_interface(method.owner) == program.is_interface(program[method.def].owner) =>
            {
                (&mut method.owner, program[method.def].owner, program[method.def].origin)
            }
            _ => continue,
        };
        if *owner != declarer
            && let Some(better) = better_owner(program, *owner, declarer, origin)
            && [*owner, better].iter().all(|&ty| program.can_access_type(from, ty))
        {
            *owner = better;
            count += 1;
        }
    }
    body.edited |= count > 0;
    count
}

fn better_owner(program: &Program, owner: TypeId, declarer: TypeId, origin: Origin) -> Option<TypeId> {
    program.app_class(owner).filter(|_| program.always_loads(owner))?;
    match origin {
        Origin::App => Some(declarer),
        Origin::Library if !program.is_interface(declarer) => {
            program.shallow_superclasses(owner).find(|&ty| program.app_class(ty).is_none())
        }
        _ => None,
    }
}
