use crate::analysis::pins::{Node, Pin, Pins};
use crate::ir::text;
use crate::passes::App;
use crate::passes::program::{rebind, widen};
use crate::program::Program;
use crate::program::platform::Platform;
use crate::rules::Rules;
use crate::{Options, pipeline};

/// Such as `p.Cat.purr`.
fn label(program: &Program, node: Node) -> String {
    let name = node.name(program);
    name.split('(').next().unwrap().rsplit(' ').next().unwrap().to_owned()
}

fn nodes(program: &Program) -> Vec<Node> {
    program.app_classes.iter().flat_map(|&ty| [ty.into()].into_iter().chain(Node::members(program, ty))).collect()
}

/// What `pinned` lists keeps its name and flags.
fn app(source: &str, pinned: &[&str], rules: &str) -> App {
    let (program, bodies) = text::parse(source, &Platform::embedded(), 26).unwrap();
    let mut app =
        App::new(program, Rules::parse("rules", rules).unwrap(), pipeline::driver(&Options::default()).unwrap());
    bodies.into_iter().for_each(|body| app.bodies.insert(Box::new(body)));
    (app.pins, app.renames) = (Pins::uniform(&app.program, Pin::empty()), true);
    for node in nodes(&app.program).into_iter().filter(|&node| pinned.contains(&&*label(&app.program, node))) {
        app.pins.add(node, Pin::NAME | Pin::SHAPE);
    }
    app
}

/// `expected` has the new name of each class and then of its members, in the order of the source.
#[track_caller]
fn check(mut app: App, expected: &str) -> App {
    widen::run(&mut app).unwrap();
    super::run(&mut app).unwrap();
    let names: Vec<String> = nodes(&app.program).into_iter().map(|node| label(&app.program, node)).collect();
    assert_eq!(names.join(" "), expected);
    app
}

/// Methods with no code, each as `modifiers Class.name`.
fn declare(classes: &str, methods: &[&str]) -> String {
    methods.iter().fold(format!("{classes}\n"), |text, method| {
        let (modifiers, name) = method.rsplit_once(' ').unwrap_or(("", method));
        format!("{text}fn {modifiers} native {name}(v0)\n")
    })
}

#[test]
fn an_inherited_method_is_renamed_with_the_interface_method_that_it_implements() {
    let classes = "class p.Base\ninterface p.Pet\nclass p.Sub extends p.Base implements p.Pet";
    let source = declare(classes, &["p.Base.other", "p.Base.feed", "p.Pet.feed", "p.Sub.own"]);
    check(app(&source, &[], ""), "a a.b a.a b b.a c c.c");
    check(app(&source, &["p.Pet.feed"], ""), "a a.a a.feed b b.feed c c.b");
}

#[test]
fn what_may_override_unseen_code_keeps_its_name() {
    let classes = "class p.Base\nclass p.Job extends p.Base implements Runnable";
    check(app(&declare(classes, &["p.Base.run", "p.Base.walk"]), &[], ""), "a a.run a.a b");
    let classes = "class p.Base\nclass p.Job extends p.Base implements absent.Task";
    check(app(&declare(classes, &["p.Base.walk", "private p.Base.own"]), &[], ""), "a a.walk a.a b");
}

#[test]
fn a_new_name_never_meets_a_kept_one() {
    let classes = "class p.Base\nclass p.Sub extends p.Base\nclass a\nfield p.Base.x: int\nfield p.Sub.a: long";
    let source = declare(classes, &["p.Base.run", "p.Sub.a"]);
    check(app(&source, &["p.Sub.a", "a"], ""), "b b.b b.b c c.a c.a a");
}

#[test]
fn a_method_that_its_package_keeps_from_overriding_stays_hidden() {
    let source = declare("class p.Base\nclass q.Sub extends p.Base", &["package p.Base.run", "q.Sub.run"]);
    let app = check(app(&source, &[], ""), "p.a p.a.a q.a q.a.a");
    assert!(app.program[app.program.app_methods().next().unwrap()].access.is_package_private());
}

const NEIGHBOURS: &str = "
class p.Keeper
field package static p.Keeper.secret: int
class p.User
fn p.User.read() -> int {
    v0 = get-static p.Keeper.secret: int
    return v0
}
";

#[test]
fn a_class_stays_beside_what_it_needs_its_package_for() {
    check(app(NEIGHBOURS, &["p.Keeper"], ""), "p.Keeper p.Keeper.a a a.a");
    check(app(NEIGHBOURS, &["p.Keeper.secret"], ""), "p.a p.a.secret p.b p.b.a");
}

#[test]
fn a_use_that_failed_goes_on_failing() {
    let app = check(app(&NEIGHBOURS.replace("p.User", "q.User"), &[], ""), "p.a p.a.a q.a q.a.a");
    assert!(app.program[app.program.app_fields().next().unwrap()].access.is_package_private());
}

#[test]
fn rules_choose_packages_and_names() {
    check(app(NEIGHBOURS, &[], "-repackageclasses x.y"), "x.y.a x.y.a.a x.y.b x.y.b.a");
    check(app(NEIGHBOURS, &[], "-keeppackagenames p"), "p.a p.a.a p.b p.b.a");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mapping.txt");
    std::fs::write(&path, "p.User -> a:\n    int read() -> z\n").unwrap();
    check(app(NEIGHBOURS, &[], &format!("-applymapping '{}'", path.display())), "b b.a a a.z");
}

#[test]
fn class_strings_are_adapted_on_request() {
    let source = "class p.Cat\nfn p.Cat.name() -> String {\n    v0 = string \"p.Cat\"\n    return v0\n}";
    for (rules, expected) in [("", "\"p.Cat\""), ("-adaptclassstrings p.*", "\"a\"")] {
        let app = check(app(source, &[], rules), "a a.a");
        assert!(text::print_body(&app.program, app.bodies.iter().next().unwrap()).contains(expected));
    }
}

#[test]
fn references_name_the_declaring_class_or_the_nearest_of_the_platform() {
    let source = "
class Base extends android.app.Activity
class Sub extends Base
fn native Base.own(v0)
fn call(v0: Sub) {
    invoke.virtual Sub.own(v0)
    v1 = invoke.virtual Sub.hashCode(v0) -> int
    return
}";
    let mut app = app(source, &[], "");
    assert_eq!(rebind::run(&mut app).unwrap(), 2);
    let printed = text::print_body(&app.program, app.bodies.iter().next().unwrap());
    assert!(printed.contains(" Base.own(") && printed.contains(" android.app.Activity.hashCode("), "{printed}");
}
