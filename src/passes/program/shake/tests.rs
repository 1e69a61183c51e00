//! Each file in `testdata/shake` is a program in the text form, with comments that say what to expect:
//!
//! ```text
//! ; rules: TEXT          shakes with complete rules; without any, by the default mode
//! ; removed: A, B.run    all that goes, other than the members of classes that go
//! ; pinned: B.name NAME | READ
//! ; free: B.other NAME   the pins that it must not have
//! ```

use std::fs;

use super::*;
use crate::program::platform::Platform;
use crate::rules::Rules;
use crate::{Options, ir, pipeline};

fn app(text: &str, rules: &str) -> App {
    let (program, bodies) = ir::text::parse(text, &Platform::embedded(), 21).unwrap();
    let mut app =
        App::new(program, Rules::parse("test.pro", rules).unwrap(), pipeline::driver(&Options::default()).unwrap());
    bodies.into_iter().for_each(|body| app.bodies.insert(Box::new(body)));
    app.shaking.complete_rules = !rules.is_empty();
    app
}

fn names(program: &Program) -> Vec<(String, String)> {
    let nodes =
        program.app_classes.iter().flat_map(|&class| [class.into()].into_iter().chain(Node::members(program, class)));
    let short = |node: Node| node.name(program).rsplit(' ').next().unwrap().split('(').next().unwrap().to_owned();
    nodes.map(|node| (program.type_name(node.class(program)), short(node))).collect()
}

#[test]
fn cases() {
    let mut failures = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/shake")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let lines = |key: &'static str| text.lines().filter_map(move |line| line.strip_prefix(key));
        if let Err(fault) = ir::text::parse(&text, &Platform::embedded(), 21) {
            failures.push(format!("{}: {fault}", path.display()));
            continue;
        }
        let mut app = app(&text, &lines("; rules: ").collect::<Vec<_>>().join("\n"));
        let before = names(&app.program);
        run(&mut app).unwrap();
        let after = names(&app.program);
        let is_gone =
            |it: &&(String, String)| !after.contains(it) && (it.0 == it.1 || after.iter().any(|left| left.0 == it.0));
        let mut removed: Vec<_> = before.iter().filter(is_gone).map(|it| it.1.as_str()).collect();
        let mut expected: Vec<_> = lines("; removed: ").flat_map(|line| line.split(", ")).collect();
        removed.sort_unstable();
        expected.sort_unstable();
        failures.extend((removed != expected).then(|| format!("{}: removed {}", path.display(), removed.join(", "))));
        for (line, is_pinned) in lines("; pinned: ").map(|it| (it, true)).chain(lines("; free: ").map(|it| (it, false)))
        {
            let (item, pin) = line.split_once(' ').unwrap();
            let pin: Pin = bitflags::parser::from_str(pin).unwrap();
            let actual = listings::named(&app.program, item).first().map(|&node| app.pins.get(node));
            let holds =
                actual.is_some_and(|actual| if is_pinned { actual.contains(pin) } else { !actual.intersects(pin) });
            failures.extend((!holds).then(|| format!("{}: {item} has {actual:?}", path.display())));
        }
        failures.extend((run(&mut app).unwrap() > 0).then(|| format!("{}: a second run removes more", path.display())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

const TWO_CALLS: &str = "
fn A.start() {
    invoke.static B.used()
    return
}
fn B.used() {
    return
}
fn B.unused() {
    return
}
fn C.unused() {
    return
}";

#[test]
fn why_leads_to_the_rule() {
    let app = &mut app(TWO_CALLS, "\n-keep class A { void start(); }");
    assert_eq!(
        why(app, "B.used").unwrap(),
        [["void B.used() can run", "void A.start() can run", "the rule at test.pro:2"]]
    );
    assert_eq!(why(app, "B.unused()").unwrap(), [["void B.unused() is removed"]]);
}

#[test]
fn listings_and_checks() {
    let mut app =
        app(TWO_CALLS, "-keep class A { *; } -printusage -printseeds -checkdiscard class C -checkdiscard class B");
    run(&mut app).unwrap();
    let listings: Vec<_> = app.shaking.listings.iter().map(|it| it.1.as_str()).collect();
    assert_eq!(listings, ["B:\n    void unused()\nC\n", "A\nA: void start()\n"]);
    assert!(check_discarded(&app).unwrap_err().to_string().starts_with("test.pro:1: -checkdiscard fails for B;"));
}
