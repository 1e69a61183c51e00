use std::path::Path;

use super::*;

/// As R8 would write it: inlining, a rewritten frame, a synthetic lambda, an outline, merged methods and a removed class.
const EARLIER: &str = r#"# pg_map_id: 1234567
app.Cart -> a.a:
# {"id":"sourceFile","fileName":"Shop.kt"}
    app.Oops[] errors -> a
    0:3:int app.Price.cents():7:7 -> b
    0:3:int total(app.Oops):20 -> b
      # {"id":"com.android.tools.r8.rewriteFrame","conditions":["throws(Ljava/lang/NullPointerException;)"],"actions":["removeInnerFrames(1)"]}
      # {"id":"com.android.tools.r8.residualsignature","signature":"()I"}
    4:6:int total(app.Oops):21:23 -> b
    7:9:int total(app.Oops):0:0 -> b
      # {"id":"com.android.tools.r8.outlineCallsite","positions":{"0":10,"2":11},"outline":"La/c;m()V"}
    10:10:int total(app.Oops):30:30 -> b
    11:11:int total(app.Oops):31:31 -> b
    12:12:int app.Basket.total(app.Oops):35:35 -> b
      # {"id":"com.android.tools.r8.residualsignature","signature":"()I"}
    20:20:void add(app.Oops):40:40 -> b
    void plain() -> c
app.Cart$$Lambda -> a.c:
# {"id":"com.android.tools.r8.synthesized"}
    0:2:void app.Cart.lambda$0():50:50 -> run
    0:2:void run():0 -> run
      # {"id":"com.android.tools.r8.synthesized"}
    0:4:void outline():0:0 -> m
      # {"id":"com.android.tools.r8.synthesized"}
      # {"id":"com.android.tools.r8.outline"}
app.Oops -> a.b:
app.Price -> R8$$REMOVED$$CLASS$$0:
# {"id":"sourceFile","fileName":"Money.kt"}
"#;

/// Ours, for the output of the above. It inlines `b` into the lambda, and the outline into `b`.
const LATER: &str = r#"a.a -> x:
    a.b[] a -> y
    1:1:int b():2:2 -> y
    2:2:int b():5:5 -> y
    3:4:int b():8:8 -> y
    5:5:void a.c.m():2:2 -> y
    5:5:int b():8 -> y
    6:6:void a.c.run():1:1 -> y
    6:6:int b():6 -> y
    7:7:int b():12:12 -> y
    100:100:void b(a.b):20:20 -> y
    1:1:void c():77:77 -> z
a.c -> w:
    7:8:void m():2:2 -> n
      # {"id":"com.android.tools.r8.residualsignature","signature":"(I)V"}
    9:9:void m():0:0 -> n
"#;

fn mapping(text: &str) -> Mapping {
    Mapping::from_bytes(Path::new("map"), text.into()).unwrap()
}

#[track_caller]
fn check(mapping: &Mapping, trace: &str, expected: &str) {
    let mut retracer = Retracer::new(mapping);
    let retraced: String = trace.lines().map(|line| retracer.line(line).unwrap()).collect();
    assert_eq!(retraced.trim_end(), expected);
}

#[test]
fn frames_are_retraced() {
    let map = mapping(EARLIER);
    check(&map, "at a.a.b(Unknown Source:0)", "at app.Price.cents(Money.kt:7)\nat app.Cart.total(Shop.kt:20)");
    check(&map, "at a.a.b(SourceFile:5)", "at app.Cart.total(Shop.kt:22)");
    check(
        &map,
        "at a.a.b(SourceFile)",
        "at app.Cart.total(Shop.kt)\n<OR> at app.Basket.total(Basket.java)\n<OR> at app.Cart.add(Shop.kt)",
    );
    check(&map, "at a.a.c(:77)", "at app.Cart.plain(Shop.kt:77)");
    check(&map, "at a.b.kept(Native Method)", "at app.Oops.kept(Native Method)");
    check(&map, "at a.c.run(Unknown Source:1)", "at app.Cart.lambda$0(Shop.kt:50)");
    check(&map, "at a.c.m(Unknown Source:2)\nat a.a.b(Unknown Source:8)", "at app.Cart.total(Shop.kt:31)");
    check(&map, "at java.lang.Thread.run(Thread.java:1)", "at java.lang.Thread.run(Thread.java:1)");
}

#[test]
fn a_null_receiver_never_entered_the_inlined_method() {
    let trace = "java.lang.NullPointerException: a.b\nat a.a.b(:1)";
    check(&mapping(EARLIER), trace, "java.lang.NullPointerException: a.b\nat app.Cart.total(Shop.kt:20)");
}

#[test]
fn what_surrounds_a_trace_is_kept() {
    let map = mapping(&format!("\u{feff}{}", EARLIER.replace('\n', "\r\n")));
    for prefix in ["", "01-05 17:00:00.123  12  12 E AndroidRuntime: ", "E/AndroidRuntime( 12): ", "app.id   E  "] {
        for (line, expected) in [
            ("a.b: at a.b", "app.Oops: at a.b"),
            ("Caused by: a.b", "Caused by: app.Oops"),
            ("Exception in thread \"main\" a.b: x", "Exception in thread \"main\" app.Oops: x"),
            ("\tat app//a.a.b(SourceFile:4) ~[a.jar]", "\tat app//app.Cart.total(Shop.kt:21) ~[a.jar]"),
            ("\t... 3 more", "\t... 3 more"),
        ] {
            check(&map, &format!("{prefix}{line}"), &format!("{prefix}{expected}"));
        }
    }
}

#[test]
fn what_is_written_reads_back() {
    let map = mapping(EARLIER);
    let classes = map.classes().unwrap();
    let written = write(&classes, 21);
    let again = mapping(&written.text);
    assert_eq!((again.classes().unwrap(), again.id()), (classes, Some(&*written.id)));
}

#[test]
fn a_composed_mapping_leads_to_the_source() {
    let (earlier, later) = (mapping(EARLIER), mapping(LATER));
    let text = write(&compose(&earlier, &later.classes().unwrap()).unwrap(), 21).text;
    assert!(text.contains("    app.Oops[] errors -> y\n") && text.contains(r#""outline":"Lw;n(I)V""#), "{text}");
    let map = mapping(&text);
    check(&map, "at x.y(:1)", "at app.Price.cents(Money.kt:7)\nat app.Cart.total(Shop.kt:20)");
    check(
        &map,
        "java.lang.NullPointerException\nat x.y(:1)",
        "java.lang.NullPointerException\nat app.Cart.total(Shop.kt:20)",
    );
    check(&map, "at x.y(:2)", "at app.Cart.total(Shop.kt:22)");
    check(&map, "at w.n(:8)\nat x.y(:3)", "at app.Cart.total(Shop.kt:31)");
    check(&map, "at w.n(:9)\nat x.y(:3)", "at app.Cart.total(Shop.kt:30)");
    check(&map, "at x.y(:5)", "at app.Cart.total(Shop.kt:31)");
    check(&map, "at x.y(:6)", "at app.Cart.lambda$0(Shop.kt:50)\nat app.Cart.total(Shop.kt:23)");
    check(&map, "at x.y(:7)", "at app.Basket.total(Basket.java:35)");
    check(&map, "at x.y(:100)", "at app.Cart.add(Shop.kt:40)");
    check(&map, "at x.z(:1)", "at app.Cart.plain(Shop.kt:77)");
}

#[test]
fn a_bad_line_is_named() {
    for (text, line) in [("-keep class A", 1), ("# x\n    int a -> b", 2), ("A -> a:\n\n    1:2:void f(", 3)] {
        let read = Mapping::from_bytes(Path::new("map"), text.into()).and_then(|map| map.classes().map(drop));
        assert!(read.unwrap_err().to_string().starts_with(&format!("map:{line}: not a mapping line")));
    }
}

#[test]
fn no_damage_makes_composing_panic() {
    let later = mapping(LATER);
    let mut composed = 0;
    for (at, replacement) in (0..EARLIER.len()).zip(["", ":", "9", "\n", " "].into_iter().cycle()) {
        let text = [&EARLIER[..at], replacement, &EARLIER[at + 1..]].concat();
        if let Ok(earlier) = Mapping::from_bytes(Path::new("map"), text.into()) {
            composed += usize::from(compose(&earlier, &later.classes().unwrap()).is_ok());
        }
    }
    assert!(composed > 0);
}
