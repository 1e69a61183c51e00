//! Turns every method that is left into bytecode.

use rayon::prelude::*;

use crate::codegen::{self, Lowered, Refusal};
use crate::dex;
use crate::ir::Slot;
use crate::passes::App;
use crate::program::{MethodId, Program};
use crate::{Error, Options, Result, Summary};

/// Takes the app's bodies, and gives bytecode by method.
pub fn lower_all(app: &mut App, options: &Options, summary: &mut Summary) -> Result<Vec<Option<Lowered>>> {
    let program = &app.program;
    let work: Vec<(MethodId, Slot)> = program.app_methods().map(|method| (method, app.bodies.take(method))).collect();
    let lowered: Vec<_> = work
        .into_par_iter()
        .map(|(method, slot)| (method, lower(program, method, slot, app.has_mapping, options)))
        .collect();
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
    program: &Program,
    method: MethodId,
    slot: Slot,
    has_mapping: bool,
    options: &Options,
) -> Result<Option<(Lowered, Option<&'static str>)>> {
    let input = || program.input_code(method).and_then(Result::ok).map(|code| Lowered::copy(method, code));
    // With every pass off, nothing has needed the body so far.
    let slot = if matches!(slot, Slot::Empty) { Slot::lift(program, method)? } else { slot };
    let body = match slot {
        Slot::Empty => return Ok(None),
        Slot::Copied(code, reason) => return Ok(Some((Lowered::copy(method, *code), Some(reason.0)))),
        Slot::Lifted(body) => body,
    };
    let (is_edited, keeps_offsets) = (body.edited, !has_mapping && program.has_mapped_offsets(method, body.lines));
    if options.check_everything {
        crate::ir::verify(program, &body)
            .or_else(|fault| if is_edited { Err(fault_in(program, method, &fault)) } else { Ok(()) })?;
    }
    match codegen::lower(program, *body, options.check_everything) {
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
        Err(Refusal::Fault(fault)) => Err(fault_in(program, method, &fault)),
    }
}

fn fault_in(program: &Program, method: MethodId, fault: &str) -> Error {
    let (name, class) = (program.method_name(method), program.type_name(program[method].owner));
    Error::internal(format!(
        "internal error in {name}: {fault}. Nothing was written; --skip '{class}' leaves the class alone"
    ))
}
