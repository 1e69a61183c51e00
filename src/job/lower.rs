//! Turns every method that is left into bytecode.

use rayon::prelude::*;

use crate::codegen::{self, Lowered, Refusal};
use crate::dex;
use crate::ir::Slot;
use crate::passes::App;
use crate::passes::faults::{catch_panic, internal_error};
use crate::program::MethodId;
use crate::{Options, Result, Summary};

/// Takes the app's bodies, and gives bytecode by method.
pub fn lower_all(app: &mut App, options: &Options, summary: &mut Summary) -> Result<Vec<Option<Lowered>>> {
    let work: Vec<(MethodId, Slot)> = app.program.app_methods().map(|it| (it, app.bodies.take(it))).collect();
    let program = &app.program;
    let lowered: Vec<_> =
        work.into_par_iter().map(|(method, slot)| (method, lower(app, method, slot, options))).collect();
    let mut codes: Vec<Option<Lowered>> = program.methods.iter().map(|_| None).collect();
    for (method, result) in lowered {
        let Some((code, rejection)) = result? else { continue };
        codes[method.index()] = Some(code);
        if let Some(reason) = rejection {
            summary.copied_methods += 1;
            summary.warnings.push(format!("{} is copied as it is: {reason}", program.method_name(method)));
        }
    }
    Ok(codes)
}

/// The method's code, and why ART rejects it if it does.
fn lower(
    app: &App,
    method: MethodId,
    slot: Slot,
    options: &Options,
) -> Result<Option<(Lowered, Option<&'static str>)>> {
    let (program, has_mapping) = (&app.program, app.has_mapping);
    let input = || program.input_code(method).and_then(Result::ok).map(|code| Lowered::copy(method, code));
    // With every pass off, nothing has needed the body so far.
    let slot = if matches!(slot, Slot::Empty) { Slot::lift(program, method)? } else { slot };
    let body = match slot {
        Slot::Empty => return Ok(None),
        Slot::Copied(code, reason) => return Ok(Some((Lowered::copy(method, *code), Some(reason.0)))),
        Slot::Lifted(body) => body,
    };
    let (is_edited, keeps_offsets) = (body.edited, !has_mapping && program.has_mapped_offsets(method, body.lines));
    let last_pass = body.last_pass;
    let fault_in = |fault: &str| internal_error(program, Some(method), last_pass, fault);
    if app.has_frozen() && !body.is_frozen {
        super::links::check(program, &body).map_err(|fault| fault_in(&fault))?;
    }
    if options.check_everything {
        crate::ir::verify(program, &body).or_else(|fault| if is_edited { Err(fault_in(&fault)) } else { Ok(()) })?;
    }
    let lowered = catch_panic(|| codegen::lower(program, *body, options.check_everything));
    match lowered.map_err(|fault| fault_in(&fault))? {
        Ok(ours) if is_edited || options.no_fallback => Ok(Some((ours, None))),
        Ok(ours) => {
            // Moving instructions whose offsets are their lines costs a table, of about a byte for each.
            let table = if keeps_offsets {
                3 + ours.code.insns.iter().filter(|insn| insn.throws()).count() as u32 / 2
            } else {
                0
            };
            let is_smaller = dex::measure(&ours.code) + table <= program.input_code_units(method);
            Ok(Some(((!is_smaller).then(input).flatten().unwrap_or(ours), None)))
        }
        Err(Refusal::IllTyped) => Ok(input().map(|code| (code, Some("a reference has the wrong type")))),
        Err(Refusal::Fault(fault)) => Err(fault_in(&fault)),
    }
}
