//! Gives every class, field and method that is not pinned the shortest name that it can have.
//!
//!     class shop.Cart { int total() }    =>    class a { int a() }
//!
//! Code refers to definitions, so nothing in it changes. Sound because members that override or hide each
//! other are renamed together, no new name meets another in any class, and classes that use each other's
//! non-public parts end up in one package. Whatever spells a name as text is either rewritten (generic
//! signatures, inner class names, service lists) or keeps that name (Kotlin metadata, call sites).
//!
//! Cost: one look at each instruction, and a logarithm for each member.

mod annotations;
mod classes;
pub mod kept;
mod members;
mod short_names;
#[cfg(test)]
mod tests;
mod wishes;

use crate::Result;
use crate::analysis::families::method_families;
use crate::mapping::Mapping;
use crate::passes::App;
use kept::KeptNames;
use wishes::Wishes;

/// Returns how many classes and members were renamed.
pub fn run(app: &mut App) -> Result<usize> {
    if !app.renames || !app.driver.allows(|| "rename".into()) {
        return Ok(0);
    }
    let applied = app.rules.apply_mapping.as_deref().map(Mapping::open).transpose()?;
    let wishes = applied.map(|mapping| Wishes::new(&mut app.program, &mapping)).transpose()?.unwrap_or_default();
    let families = method_families(&app.program);
    let kept = KeptNames::new(&app.program, &app.pins);
    let classes = classes::choose_names(app, &families, &kept, &wishes);

    annotations::rewrite(&mut app.program, &classes);
    classes::adapt_strings(app, &classes);
    let program = &mut app.program;
    let members =
        members::rename_methods(program, &families, &kept, &wishes) + members::rename_fields(program, &kept, &wishes);
    let descriptors: Vec<_> =
        classes.iter().map(|(&ty, name)| (ty, program.names.intern(&[b"L", &name[..], b";"].concat()))).collect();
    program.names.rename_types(descriptors);
    program.reindex();
    Ok(classes.len() + members)
}
