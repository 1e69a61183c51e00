//! The test that a stream's `filter` puts to each member of a list, as in `m -> m.getName().equals("run")`.

use super::flow::{At, Origin, Use, Walk};
use super::uses::Guard;
use crate::ir::{BlockId, Op, Value};

/// What a predicate may ask of a member without anything else noticing.
const QUESTIONS: [&str; 10] = [
    "getAnnotation",
    "getModifiers",
    "getName",
    "getParameterCount",
    "getParameterTypes",
    "getReturnType",
    "getType",
    "isAnnotationPresent",
    "isBridge",
    "isSynthetic",
];
/// A lambda's class forwards to the method that holds its code, perhaps through an accessor.
const MAX_FORWARDS: usize = 3;

impl Walk<'_> {
    /// What every member that gets past the call of `filter` is known to have.
    pub fn filter_guard(&mut self, filter: At) -> Option<Guard> {
        let program = self.program;
        let [Origin::Made(made, _)] = self.origins(self.argument(filter, 1))[..] else { return None };
        let Op::New(class) = self.inst(made).op else { return None };
        let test = program.find_method("Ljava/util/function/Predicate;", "test", "(Ljava/lang/Object;)Z")?;
        let mut member = self.parameter(program.dispatch(class, test)?, 1)?;
        for _ in 0..MAX_FORWARDS {
            let [(call, n)] = self.users_past_casts(member)[..] else { break };
            if self.library_call(call).is_some() || !matches!(self.inst(call).op, Op::Invoke(..)) {
                break;
            }
            let [parameter] = self.copies(Use { user: call, n })?[..] else { return None };
            self.is_true_only_if(call).then_some(())?;
            member = parameter;
        }
        let tests = self.member_tests(member);
        let only_asks = |(user, n): (At, usize)| {
            let is_tested = |(user, _): (At, usize)| tests.iter().any(|(test, _)| *test == user);
            self.library_call(user).is_some_and(|call| {
                n == 0
                    && call.is_any(&QUESTIONS)
                    && (call.name != b"getName" || self.users_past_casts(user).into_iter().all(is_tested))
            })
        };
        self.users_past_casts(member).into_iter().all(only_asks).then_some(())?;
        tests.into_iter().find(|(test, _)| self.is_true_only_if(*test)).map(|(_, guard)| guard)
    }

    /// Whether the method that holds `test` returns false unless `test` holds.
    fn is_true_only_if(&self, test: At) -> bool {
        let (body, layout, edges) = (self.body(test.method), self.layout(test.method), self.edges_where_true(test));
        let implies = |value: Value, block: BlockId| {
            value == test.value
                || body.as_const(value) == Some(0)
                || edges.iter().any(|&edge| layout.dominators.edge_dominates(body, edge, block))
        };
        body.block_ids().all(|block| {
            let end = &body[body[block].terminator()];
            let Some(&result) = end.args.first().filter(|_| end.op == Op::Return) else { return true };
            let home = layout.homes[result.index()];
            let each_way = |(&value, &from)| implies(value, from) || edges.contains(&(from, home));
            implies(result, block)
                || body[result].op == Op::Phi && body[result].args.iter().zip(&body[home].preds).all(each_way)
        })
    }
}
