//! `-identifiernamestring`: what a marked string names keeps its name, so that the string stays true.

use rustc_hash::FxHashSet;

use crate::analysis::liveness::Tracer;
use crate::analysis::pins::{Node, Pin};
use crate::analysis::spelling::ClassFinder;
use crate::dex::Encoded;
use crate::ir::{Bodies, Op};
use crate::program::Item;
use crate::rules::{ClassIndex, Member, Rules, Wanted};

pub fn keep_identifier_names(tracer: &mut Tracer, bodies: &Bodies, index: &ClassIndex, rules: &Rules) {
    let program = tracer.program;
    let mut marked = FxHashSet::default();
    for spec in &rules.identifier_name_strings {
        let members =
            index.classes(spec, Wanted::AnyMember).into_iter().flat_map(|class| Member::declared_by(program, class));
        marked.extend(members.filter(|&member| spec.matches_declared(program, member)));
    }
    if marked.is_empty() {
        return;
    }
    // Each string, with the class literal beside it if it may name a member.
    let mut strings = Vec::new();
    for member in &marked {
        if let &Member::Field(field) = member
            && let Some(Encoded::Item(Item::String(string))) = program[field].value
        {
            strings.push((string, None));
        }
    }
    for (body, (_, inst)) in bodies.iter().flat_map(|body| body.iter().map(move |inst| (body, inst))) {
        let member = match inst.op {
            Op::Put(field) | Op::PutStatic(field) => Member::Field(field.def),
            Op::Invoke(_, method) => Member::Method(method.def),
            _ => continue,
        };
        if marked.contains(&member) {
            let operands = || inst.args.iter().map(|&arg| body[body.uncast(arg)].op);
            let holder = operands().find_map(|op| if let Op::Class(class) = op { Some(class) } else { None });
            strings.extend(
                operands().filter_map(|op| if let Op::String(string) = op { Some((string, holder)) } else { None }),
            );
        }
    }
    let (finder, reason) = (ClassFinder::new(program), tracer.cause("-identifiernamestring".into()));
    for (string, holder) in strings {
        let members = holder.into_iter().flat_map(|class| Member::visible_in(program, class));
        let named = members.filter(|member| member.name(program) == string).map(Node::from);
        for node in named.chain(finder.exact(program.names.string(string)).map(Node::Class)) {
            tracer.pin(node, Pin::NAME | Pin::SHAPE | Pin::IDENTITY, reason);
        }
    }
}
