//! What shaking tells the user: listings that rules ask for, chains, and missing classes.

use std::fmt::Write;

use crate::analysis::liveness::Liveness;
use crate::analysis::pins::Node;
use crate::analysis::roots::Roots;
use crate::passes::App;
use crate::program::{Origin, Program, TypeId};
use crate::rules::{ClassIndex, ClassSpec, Destination, Filter, Member, Wanted, class_name};
use crate::{Error, Result};

/// A warning or an error names no more than this.
const MAX_NAMED: usize = 5;

pub fn report(app: &mut App, roots: &Roots) {
    let (program, rules, shaking) = (&app.program, &app.rules, &mut app.shaking);
    shaking.unexplained = roots.live.costs(program, true);
    shaking.causes = roots.live.costs(program, false);
    shaking.unmatched_rules = roots.unmatched.iter().map(ToString::to_string).collect();
    let listings = &mut shaking.listings;
    listings.extend(rules.print_configuration.clone().map(|to| (to, rules.configuration.clone())));
    listings.extend(rules.print_usage.clone().map(|to| (to, usage(program, &roots.live))));
    listings.extend(rules.print_seeds.clone().map(|to| (to, seeds(program, roots))));
    let index = ClassIndex::new(program);
    for node in rules.why_keeping.iter().flat_map(|spec| matching(&index, spec, true)) {
        listings.push((Destination::Stdout, chain(program, &roots.live, node).join("\n  because ") + "\n"));
    }
    // Only such rules can be expected to say which classes are optional.
    if shaking.complete_rules && !rules.ignore_warnings {
        let is_missing = |&ty: &TypeId| {
            program.names.letter(ty) == b'L' && program.class(ty).is_none() && roots.live.is_declared(ty)
        };
        let is_reported = |&ty: &TypeId| {
            !Filter::any(&rules.dont_warn, class_name(program, ty)) && !class_name(program, ty).starts_with(b"dalvik/")
        };
        let missing: Vec<_> =
            (0..program.names.type_count()).map(TypeId::new).filter(is_missing).filter(is_reported).collect();
        if !missing.is_empty() {
            let names = some_of(missing.iter().map(|&ty| program.type_name(ty)));
            shaking
                .warnings
                .push(format!("live code refers to classes that nothing defines: {names}; add --lib or -dontwarn"));
        }
    }
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(MAX_NAMED);
    names.take(MAX_NAMED).chain((more > 0).then(|| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}

pub fn chain(program: &Program, live: &Liveness, node: Node) -> Vec<String> {
    Some(live.why(program, node))
        .filter(|chain| !chain.is_empty())
        .unwrap_or_else(|| vec![format!("{} is removed", node.name(program))])
}

/// The class `a.B`, its members called `a.B.name`, or the method `a.B.name(int,java.lang.String)`. If nothing has
/// just that name, types may lack their packages, and have a dot for a `$`.
pub fn named(program: &Program, item: &str) -> Vec<Node> {
    let item: String = item.split_whitespace().collect();
    let loosely = |full: &str, given: &str| {
        let (full, given) = (full.replace('$', "."), given.replace('$', "."));
        full.strip_suffix(&given).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let exact = find_named(program, &item, |full, given| full == given);
    if exact.is_empty() { find_named(program, &item, loosely) } else { exact }
}

fn find_named(program: &Program, item: &str, is_spelled: impl Fn(&str, &str) -> bool + Copy) -> Vec<Node> {
    let is_called = |ty: TypeId, given: &str| is_spelled(&program.type_name(ty), given);
    let classes = |given| program.app_classes.iter().copied().filter(move |&class| is_called(class, given));
    let found: Vec<Node> = classes(item).map(Node::Class).collect();
    let (qualified, parameters) = item.split_once('(').map_or((item, None), |(name, rest)| (name, Some(rest)));
    let Some((owner, name)) = qualified.rsplit_once('.').filter(|_| found.is_empty()) else { return found };
    let takes = |member: Member, list: &str| {
        let Member::Method(method) = member else { return false };
        let (types, given) = (&program.proto_of(method).parameters, list.trim_end_matches(')').split_terminator(','));
        types.len() == given.clone().count() && types.iter().zip(given).all(|(&ty, given)| is_called(ty, given))
    };
    let is_named = |&member: &Member| {
        program.text(member.name(program)) == name && parameters.is_none_or(|list| takes(member, list))
    };
    classes(owner).flat_map(|class| Member::declared_by(program, class)).filter(is_named).map(Node::from).collect()
}

/// What a specification names among the app's own classes: their members, if it lists any.
fn matching(index: &ClassIndex, spec: &ClassSpec, with_classes: bool) -> Vec<Node> {
    let program = index.program;
    let classes = index.classes(spec, Wanted::Classes).into_iter().filter(|&class| program.app_class(class).is_some());
    let of_class = |class| {
        let members = Member::declared_by(program, class)
            .filter(|&it| !spec.members.is_empty() && spec.matches_declared(program, it));
        (with_classes || spec.members.is_empty())
            .then_some(Node::Class(class))
            .into_iter()
            .chain(members.map(Node::from))
    };
    classes.flat_map(of_class).collect()
}

pub fn check_discarded(app: &App) -> Result<()> {
    let index = ClassIndex::new(&app.program);
    for spec in app.rules.check_discard.iter().filter(|_| !app.rules.dont_shrink) {
        let left = matching(&index, spec, false);
        if !left.is_empty() {
            let names = some_of(left.iter().map(|node| node.name(&app.program)));
            return Err(Error::input(format!(
                "{}: -checkdiscard fails for {names}; `shrinker why` tells what keeps it",
                spec.origin
            )));
        }
    }
    Ok(())
}

/// A member as ProGuard's listings have it: without its class, and a constructor under its class's name.
fn signature(program: &Program, node: Node) -> String {
    let (full, class) = (node.name(program), program.type_name(node.class(program)));
    let simple = class.rsplit('.').next().unwrap_or_default();
    full.replacen(&format!("void {class}.<init>"), simple, 1).replacen(&format!(" {class}."), " ", 1)
}

fn usage(program: &Program, live: &Liveness) -> String {
    let mut text = String::new();
    for &class in program.app_classes.iter().filter(|&&class| program[class].origin == Origin::App) {
        let dead: Vec<_> = Node::members(program, class).filter(|&member| !live.is_declared(member)).collect();
        if !live.is_declared(class) {
            _ = writeln!(text, "{}", program.type_name(class));
        } else if !dead.is_empty() {
            _ = writeln!(text, "{}:", program.type_name(class));
            dead.into_iter().for_each(|member| _ = writeln!(text, "    {}", signature(program, member)));
        }
    }
    text
}

fn seeds(program: &Program, roots: &Roots) -> String {
    let line = |&node: &Node| match node {
        Node::Class(class) => program.type_name(class) + "\n",
        _ => format!("{}: {}\n", program.type_name(node.class(program)), signature(program, node)),
    };
    let lines: std::collections::BTreeSet<_> =
        roots.seeds.iter().filter(|&&node| roots.live.is_declared(node)).map(line).collect();
    lines.into_iter().collect()
}
