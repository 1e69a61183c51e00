//! Takes the messages out of the null checks that Kotlin compiles in, as `-processkotlinnullchecks` says.
//!
//! ```text
//! v1 = string "name"
//! invoke.static Intrinsics.checkNotNullParameter(v0, v1)    =>    null-check v0
//! ```
//!
//! Both throw a `NullPointerException` for a null. Its message changes, so this is the default only under complete
//! rules, as it is R8's. The checks of Kotlin before 1.4 throw other exceptions, and stay.

use rayon::prelude::*;

use crate::Result;
use crate::ir::{Body, Call, Op};
use crate::passes::App;
use crate::rules::KotlinNullChecks;

const WITH_MESSAGE: &str = "(Ljava/lang/Object;Ljava/lang/String;)V";
const CHECKS: [(&str, &str); 4] = [
    ("checkNotNull", "(Ljava/lang/Object;)V"),
    ("checkNotNull", WITH_MESSAGE),
    ("checkNotNullParameter", WITH_MESSAGE),
    ("checkNotNullExpressionValue", WITH_MESSAGE),
];

pub fn run(app: &mut App) -> Result<usize> {
    let usual = if app.shaking.complete_rules { KotlinNullChecks::RemoveMessage } else { KotlinNullChecks::Keep };
    let wish = app.rules.kotlin_null_checks.unwrap_or(usual);
    let find = |&(name, descriptor): &(&str, &str)| {
        app.program.find_method("Lkotlin/jvm/internal/Intrinsics;", name, descriptor)
    };
    let checks: Vec<_> =
        CHECKS.iter().filter_map(find).filter(|check| !app.assumptions.methods.contains_key(check)).collect();
    if wish == KotlinNullChecks::Keep || checks.is_empty() || !app.driver.allows(|| "kotlin-checks: all".into()) {
        return Ok(0);
    }
    app.lift_and_freeze()?;
    let (program, driver) = (&app.program, &app.driver);
    let rewrite = |body: &mut Body| {
        let mut count = 0;
        for inst in &mut body.insts {
            if matches!(inst.op, Op::Invoke(Call::Static, callee) if checks.contains(&callee.def)) {
                inst.op = if wish == KotlinNullChecks::Remove { Op::Removed } else { Op::NullCheck };
                inst.args.truncate(1);
                count += 1;
            }
        }
        if count > 0 {
            driver.finish_edit("kotlin-checks", body, program);
        }
        count
    };
    Ok(app.bodies.par_iter_mut().filter(|body| !body.is_frozen).map(rewrite).sum())
}
