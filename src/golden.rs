//! Runs passes on a program in the [text form](crate::ir::text), and says what they changed.
//!
//! Comments at the top of the text set the run up:
//!
//! ```text
//! ; passes: inline, dead-code        in this order, or `all` for the pipeline
//! ; rules: -keep class Cat           repeatable; `Main` and its members are always kept
//! ; min-api: 19                      24 if left out
//! ; mode: default                    `complete` if left out
//! ```

use indexmap::IndexMap;

use crate::analysis::pins::Node;
use crate::analysis::roots::{self, Outside};
use crate::ir::text::{self, print_body, print_class, print_field, print_signature};
use crate::passes::App;
use crate::passes::program::shake::Shaking;
use crate::program::platform::Platform;
use crate::rules::Rules;
use crate::{Error, Options, Result, pipeline};

fn settings<'a>(source: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let comments = source.lines().map_while(|line| line.strip_prefix("; "));
    comments.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
}

/// Each class and member that is new or different, the names of those that went, and of `Main`'s methods that stayed.
pub fn run(source: &str) -> Result<String> {
    let passes: Vec<&str> = settings(source, "passes").flat_map(|line| line.split(',')).map(str::trim).collect();
    let mut app = load(source, &passes)?;
    let before = listing(&app);
    if passes == ["all"] { pipeline::run(&mut app, &mut |_| {}) } else { pipeline::run_only(&mut app, &passes) }?;
    Ok(changes(&before, &listing(&app)))
}

pub(crate) fn load(source: &str, passes: &[&str]) -> Result<App> {
    let min_api = settings(source, "min-api").next().map_or(Ok(24), str::parse).map_err(Error::usage)?;
    let complete_rules = settings(source, "mode").all(|mode| mode != "default");
    let rules: Vec<&str> = settings(source, "rules").chain(["-keep class Main { *; }"]).collect();
    let rules = Rules::parse("rules", &rules.join("\n"))?;
    let (program, bodies) = text::parse(source, &Platform::embedded(), min_api).map_err(Error::input)?;
    let others = pipeline::passes().into_iter().map(|pass| pass.0).filter(|name| !passes.contains(name));
    let disabled_passes = others.filter(|_| passes != ["all"]).map(str::to_owned).collect();
    let driver = pipeline::driver(&Options { disabled_passes, check_everything: true, ..Options::default() })?;

    let mut app = App::new(program, rules, driver);
    for body in bodies {
        let in_method = |fault| Error::input(format!("{}: {fault}", app.program.method_name(body.method)));
        crate::ir::verify(&app.program, &body).map_err(in_method)?;
        app.bodies.insert(Box::new(body));
    }
    (app.has_mapping, app.shaking) = (complete_rules, Shaking::new(Outside::default(), complete_rules));
    app.pins =
        roots::find(&app.program, &mut app.bodies, &app.rules, &app.shaking.outside, complete_rules, false)?.pins;
    Ok(app)
}

struct Entry {
    class: Node,
    name: String,
    text: String,
}

fn listing(App { program, bodies, .. }: &App) -> IndexMap<Node, Entry> {
    let entry = |node: Node| {
        let class = node.class(program);
        let member = |name| format!("{}.{}", program.type_name(class), program.text(name));
        let (name, text) = match node {
            Node::Class(_) => (program.type_name(class), print_class(program, class) + "\n"),
            Node::Field(field) => (member(program[field].name), print_field(program, field) + "\n"),
            Node::Method(method) => {
                let body = bodies.get(method).map(|body| print_body(program, body));
                (member(program[method].name), body.unwrap_or_else(|| print_signature(program, method) + "\n"))
            }
        };
        (node, Entry { class: class.into(), name, text })
    };
    let with_members = |&class| [Node::Class(class)].into_iter().chain(Node::members(program, class));
    program.app_classes.iter().flat_map(with_members).map(entry).collect()
}

fn changes(before: &IndexMap<Node, Entry>, after: &IndexMap<Node, Entry>) -> String {
    let (mut text, mut unchanged) = (String::new(), Vec::new());
    for (node, entry) in after {
        match before.get(node) {
            Some(old) if old.text == entry.text => {
                unchanged.extend(entry.name.strip_prefix("Main.").filter(|_| matches!(node, Node::Method(_))))
            }
            Some(_) => text += &entry.text,
            None => text += &format!("added: {}", entry.text),
        }
    }
    // The members of a class that went are not named.
    let is_gone = |(node, entry): &(&Node, &Entry)| {
        !after.contains_key(*node) && (**node == entry.class || after.contains_key(&entry.class))
    };
    let removed: Vec<&str> = before.iter().filter(is_gone).map(|(_, entry)| &entry.name[..]).collect();
    for (label, names) in [("removed", removed), ("unchanged", unchanged)] {
        if !names.is_empty() {
            text += &format!("{label}: {}\n", names.join(", "));
        }
    }
    text
}
