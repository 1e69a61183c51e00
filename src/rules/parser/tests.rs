use proptest::prelude::*;

use super::*;
use crate::program::Access;

fn parse(text: &str) -> Rules {
    Rules::parse("test.pro", text).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn keep_forms_and_modifiers() {
    let rules = parse(
        "-keepnames class a.B\n-keepclassmembers , allowobfuscation,includedescriptorclasses !final enum !a.*,** {*;}
         -if @a.A class ** extends @a.M a.* { *** get*(...); }
         -keepclasseswithmembers @interface <1>$<4> { public protected !static <init>(int, ...); B(); <fields>; }",
    );
    let summary: Vec<_> = rules.keeps.iter().map(|k| (k.kind, k.modifiers, k.class.origin.line)).collect();
    let expected = [
        (KeepKind::ClassAndMembers, KeepModifiers::ALLOW_SHRINKING, 1),
        (KeepKind::Members, KeepModifiers::ALLOW_OBFUSCATION | KeepModifiers::INCLUDE_DESCRIPTOR_CLASSES, 2),
        (KeepKind::ClassesWithMembers, KeepModifiers::empty(), 4),
    ];
    assert_eq!(summary, expected);
    assert_eq!(rules.keeps[1].class.flags, FlagTest { required: Access::ENUM, forbidden: Access::FINAL });
    let flags = rules.keeps[2].class.members[0].flags;
    assert!(flags.matches(Access::PROTECTED));
    assert!(!flags.matches(Access::PRIVATE) && !flags.matches(Access::PUBLIC | Access::STATIC));
}

#[test]
fn assumed_values() {
    let rules = parse(
        "-assumevalues class A { int a return 21..2147483647; int b() return -1; boolean c = true;
           ** d() return null; ** e() return a.B.C; int f return 1 .. 2; ** g() return @NonNull; }",
    );
    let values: Vec<_> = rules.assumptions[0].class.members.iter().map(|m| m.value.clone().unwrap()).collect();
    use AssumedValue::*;
    let field = Field { class: "La/B;".into(), name: "C".into() };
    assert_eq!(values, [Range(21, 2147483647), Range(-1, -1), Range(1, 1), Null, field, Range(1, 2), NonNull]);
}

#[test]
fn global_options() {
    let rules = parse(
        "-keepattributes *Annotation*, Signature -dontwarn !a.b.**,a.** -dontnote -optimizations !code/*,!field/*
         -repackageclasses '' -printusage -printseeds 'my seeds.txt' -maximumremovedandroidloglevel INFO -dump
         -libraryjars <java.home>/lib/rt.jar(java/**) -libraryjars x.jar -adaptresourcefilenames **.xml",
    );
    assert!(rules.keeps_attribute("RuntimeVisibleAnnotations") && !rules.keeps_attribute("InnerClasses"));
    assert!(Filter::any(&rules.dont_warn, b"a/C") && !Filter::any(&rules.dont_warn, b"a/b/C"));
    assert!(Filter::any(&rules.adapt_resource_file_names, b"a/b.xml"));
    assert_eq!(rules.repackage_classes.as_deref(), Some(""));
    assert_eq!(rules.print_usage, Some(Destination::Stdout));
    assert_eq!(rules.print_seeds, Some(Destination::File("my seeds.txt".into())));
    assert_eq!(rules.removed_log_levels[0].level, 4);
    assert_eq!(rules.library_jars, [PathBuf::from("x.jar")]);
    assert_eq!(rules.warnings, ["test.pro:2: -dump is ignored"]);
}

#[test]
fn mistakes_are_placed_and_mended() {
    for (text, place, help) in [
        ("\n-keeep class A", "test.pro:2:1: unknown option", "did you mean `-keep`?"),
        ("-keep,allowshrink class A", "1:7: unknown modifier", "`allowshrinking`"),
        ("-keep a.B", "1:7: expected `class`", "write `class` before"),
        ("-keep class A {\n  int x\n}", "2:8: expected `;`", "ends with `;`"),
        ("-keep class A { pubic int x; }", "expected `;`", "did you mean `public`?"),
        ("-keep class A { <method>; }", "1:17", "`<methods>`"),
        ("-keep class A { void f(int x); }", "expected `,`", "without their names"),
        ("-keep class A extend B", "1:15", "`extends`"),
        ("-keep class A { *;\n-keep class B", "1:19: expected `}`", "close"),
        ("-if class * -keep class <2>", "1:25", "refers to no wildcard"),
        ("-if class * -dontshrink", "1:13", "followed by a `-keep`"),
        ("-injars in.jar", "1:1: -injars is not supported", "command line"),
        ("-include 'a b", "1:10", "never closed"),
        ("-reaches nothing", "1:1", "-explainreflection"),
    ] {
        let message = Rules::parse("test.pro", text).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(help), "{text}\n{message}");
    }
}

#[test]
fn files_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let main = folder.path().join("main.pro");
    fs::create_dir(folder.path().join("my rules")).unwrap();
    fs::write(
        &main,
        b"\xef\xbb\xbf# caf\xe9\r\n-keep class A { # \xff\r\n *; }\r\n-basedirectory \"my rules\"\r\n@more.pro\r\n",
    )
    .unwrap();
    fs::write(folder.path().join("my rules/more.pro"), "-include ../main.pro\n-keep class B").unwrap();
    let rules = Rules::read(&[main]).unwrap();
    let names: Vec<_> = rules.keeps.iter().map(|k| (k.class.names.exact().unwrap(), k.class.origin.line)).collect();
    assert_eq!(names, [(&b"A"[..], 2), (b"B", 2)]);
}

#[test]
fn the_lab_rules_parse() {
    for folder in ["app", "lib"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("lab/rules").join(folder);
        let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        // It includes a file that only the lab's set-up makes.
        files.retain(|file| !file.ends_with("rest-client.pro"));
        assert!(Rules::read(&files).unwrap().keeps.len() > 20);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_rules_never_panic(at in 0..150usize, cut in 0..4usize, noise in "[-@!{};,()<>*'\"#.1é\n\t\u{feff}\u{1b}]{0,3}") {
        let mut text = String::from(
            "-if class **.R$* { int *; } -keep,allowshrinking @a.A class <1>.<2> { void f(...) return 1..2; }
             -dontwarn 'a.**' -libraryjars a(b) -explainreflection get* class A -reflectedfrom 1 class B -reaches nothing",
        );
        text.replace_range(at..at + cut, &noise);
        if let Err(error) = Rules::parse("test.pro", &text) {
            prop_assert!(error.to_string().starts_with("test.pro:"), "{}", error);
            prop_assert!(!error.to_string().contains('\x1b'));
        }
    }
}
