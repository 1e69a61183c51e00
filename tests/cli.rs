//! The command line, as a user meets it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;
use shrinker::package::Package;

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

/// A folder with a copy of the test apps and keys.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let (folder, data) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata"));
        for file in ["sample/app.apk", "bundle/app.aab", "bundle/base.apk", "keys/test.jks", "keys/test.p12"] {
            fs::copy(data.join(file), folder.path().join(Path::new(file).file_name().unwrap())).unwrap();
        }
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, arguments: &str, input: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shrinker"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.env("ANDROID_USER_HOME", self.0.path()).env("PASSWORD", "secret");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn succeed(&self, arguments: &str, input: &str) -> Run {
        let run = self.run(arguments, input);
        assert_eq!(run.status, 0, "{}", run.stderr);
        run
    }
}

#[test]
fn the_main_job_reports_on_standard_error_and_may_work_in_place() {
    let folder = Folder::new();
    let run = folder.succeed("app.apk -o out.apk", "");
    assert!(run.stdout.is_empty() && run.stderr.contains("out.apk is unsigned"), "{}", run.stderr);
    assert!(!folder.path("out.mapping.txt").exists());
    assert_eq!(folder.succeed("app.apk -o app.apk --quiet --threads 3", "").stderr, "");
    assert_eq!(fs::read(folder.path("app.apk")).unwrap(), fs::read(folder.path("out.apk")).unwrap());
}

#[test]
fn a_mistake_gets_its_status_and_cause_and_writes_nothing() {
    let folder = Folder::new();
    for (arguments, status, cause) in [
        ("app.apk", 2, "--output"),
        ("app.apk out.apk", 2, "OUT needs -o"),
        ("--rename why app.apk a.B", 2, "a command must come first"),
        ("app.apk -o out.apk --disable everything", 2, "no pass called"),
        ("app.apk -o out.apk --threads 0", 2, "--threads"),
        ("app.aab -o out.apk", 2, "same kind"),
        ("app.apk -o out.apk --mapping app.apk", 2, "named twice"),
        ("app.apk -o out.apk --report ./out.apk", 2, "named twice"),
        ("app.apk -o test.jks --keystore test.jks --ks-pass pass:secret --ks-key-alias second", 2, "named twice"),
        ("app.apk -o out.apk --keystore test.p12 --ks-pass hunter2", 2, "pass:TEXT"),
        ("absent.apk -o out.apk", 1, "absent.apk"),
        ("test.jks -o out.apk", 1, "test.jks: not an APK"),
        ("app.apk -o absent/out.apk", 1, "cannot write"),
        ("app.apk -o out.apk --input-mapping test.jks", 1, "test.jks: not a mapping"),
        // The key is checked before the app is.
        ("absent.apk -o out.apk --keystore test.p12 --ks-pass pass:hunter2", 1, "wrong keystore password"),
        ("absent.apk -o out.apk --keystore test.p12 --ks-pass env:PASSWORD --ks-key-alias x", 1, "no key with"),
        ("absent.apk -o out.apk --keystore app.apk --ks-pass pass:hunter2", 1, "not a JKS"),
        ("app.apk -o out.apk --keystore test.p12 --ks-pass env:ABSENT", 1, "ABSENT is not set"),
        ("app.apk -o out.apk --keystore test.p12", 1, "no password"),
        ("absent\u{1b}[2J.apk -o out.apk", 1, r"absent\u{1b}[2J.apk"),
    ] {
        let run = folder.run(arguments, "");
        assert!(run.status == status && run.stderr.contains(cause), "{arguments}: {} {}", run.status, run.stderr);
        assert!(!run.stderr.contains("hunter2") && fs::read_dir(&folder.0).unwrap().count() == 5, "{arguments}");
    }
}

#[test]
fn rules_that_are_missing_or_match_nothing_are_pointed_out() {
    let folder = Folder::new();
    let said = folder.succeed("app.apk -o out.apk --complete-rules --quiet", "").stderr;
    assert!(said.starts_with("warning: --complete-rules was given no --rules"), "{said}");
    for (rules, ending) in [(1, "nothing: r:1.\n"), (5, "nothing: r:1, r:2, r:3 and 2 more, which --report lists.\n")] {
        fs::write(folder.path("r"), (0..rules).map(|n| format!("-keep class Absent{n}\n")).collect::<String>())
            .unwrap();
        let said = folder.succeed("app.apk -o out.apk --complete-rules --rules r", "").stderr;
        assert!(said.contains(ending) && !said.contains("warning"), "{said}");
    }
}

#[test]
fn every_form_of_password_signs_alike() {
    let folder = Folder::new();
    fs::write(folder.path("both"), "\u{feff}secret\r\nkey-secret").unwrap();
    let outputs = [
        ("--ks-pass pass:secret --key-pass pass:key-secret", ""),
        ("--ks-pass file:both --key-pass file:both", ""),
        ("--ks-pass env:PASSWORD", "key-secret\n"),
        ("", "secret\nkey-secret\n"),
    ]
    .map(|(passwords, input)| {
        let key = "--keystore test.jks --ks-key-alias first";
        let run = folder.succeed(&format!("base.apk -o out.apk --report out.json {key} {passwords}"), input);
        assert!(run.stderr.contains(r#"Signed with the key "first" (v1, v2, v3)"#), "{}", run.stderr);
        assert!(!run.stderr.contains("secret") && !folder.text("out.json").contains("secret"));
        fs::read(folder.path("out.apk")).unwrap()
    });
    assert!(outputs.iter().all(|output| *output == outputs[0]));
}

/// A frame in the method that `original` became, at the first line that the mapping lists for it.
fn frame_in(mapping: &Path, class: &str, original: &str) -> String {
    let mapping = shrinker::mapping::Mapping::open(mapping).unwrap();
    let class = mapping.class_by_original(class).unwrap().unwrap();
    let method = class.methods.iter().find(|method| method.original.name == original).unwrap();
    format!("E App: \tat {}.{}(SourceFile:{})\n", class.renamed, method.renamed, method.ranges[0].lines.0)
}

#[test]
fn a_bundle_carries_its_mapping_and_a_second_run_composes_with_it() {
    let folder = Folder::new();
    folder.succeed("app.aab -o once.aab --rename", "");
    folder.succeed("once.aab -o twice.aab --rename", "");
    for name in ["once", "twice"] {
        let bundle = Package::open(&folder.path(&format!("{name}.aab"))).unwrap();
        let bundled = bundle.read("BUNDLE-METADATA/com.android.tools.build.obfuscation/proguard.map").unwrap().unwrap();
        let mapping = format!("{name}.mapping.txt");
        assert_eq!(*bundled, *folder.text(&mapping).as_bytes());
        let frame = frame_in(&folder.path(&mapping), "org.demo.Main", "main");
        let retraced = folder.succeed(&format!("retrace {mapping}"), &frame).stdout;
        assert_eq!(retraced, "E App: \tat org.demo.Main.main(Main.java:5)\n");
    }
}

#[test]
fn retrace_takes_any_line_end_and_refuses_what_it_would_misread() {
    let folder = Folder::new();
    for end in ["\n", "\r\n", "\r"] {
        fs::write(folder.path("map"), ["# R8", "app.Oops -> a.b:", "    1:1:void f():7 -> c", ""].join(end)).unwrap();
        let retraced = folder.succeed("retrace map", &["a.b", "at a.b.c(:1)", ""].join(end)).stdout;
        assert_eq!(retraced, "app.Oops\nat app.Oops.f(Oops.java:7)\n");
    }
    fs::write(folder.path("wide"), b"\xff\xfea\0\n\0").unwrap();
    fs::write(folder.path("empty"), "").unwrap();
    for (arguments, cause) in [("retrace map wide", "wide: it is UTF-16"), ("retrace empty", "it is empty")] {
        let run = folder.run(arguments, "");
        assert!(run.status == 1 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn services_follow_their_classes() {
    let folder = Folder::new();
    folder.succeed("base.apk -o out.apk --rename", "");
    let mapping = shrinker::mapping::Mapping::open(&folder.path("out.mapping.txt")).unwrap();
    let [interface, provider] = ["org.demo.Greeter", "org.demo.English"].map(|it| mapping.renamed_type(&it.into()));
    let service = Package::open(&folder.path("out.apk")).unwrap().services().unwrap().remove(0);
    assert_eq!((&*service.interface, &*service.providers[0]), (&*interface, &*provider));
    assert_ne!(provider, "org.demo.English");
}

#[test]
fn the_json_report_accounts_for_the_dex_and_names_idle_rules() {
    let folder = Folder::new();
    fs::write(folder.path("rules.pro"), "-keep class org.demo.Unused\n-keep class org.demo.Absent").unwrap();
    folder.succeed("base.apk -o out.apk --rename --rules rules.pro --report out.json", "");
    let report: serde_json::Value = serde_json::from_str(&folder.text("out.json")).unwrap();
    assert_eq!((&report["format_version"], &report["unmatched_rules"]), (&json!(1), &json!(["rules.pro:2"])));
    let (before, after) = (&report["before"]["dex_bytes"], &report["after"]["dex_bytes"]);
    assert_eq!(report["packages"], json!([{ "name": "org.demo", "before": before, "after": after }]));
}

#[test]
fn the_json_report_shares_out_the_saving_and_places_sunk_allocations() {
    let folder = Folder::new();
    folder.succeed("app.apk -o out.apk --report out.json", "");
    let report: serde_json::Value = serde_json::from_str(&folder.text("out.json")).unwrap();
    let (passes, number) = (report["passes"].as_array().unwrap(), |it: &serde_json::Value| it.as_i64().unwrap());
    let saved = number(&report["before"]["dex_bytes"]) - number(&report["after"]["dex_bytes"]);
    let shared: i64 = passes.iter().map(|pass| number(&pass["saved_bytes"])).sum();
    assert!(saved > 0 && (saved - shared).abs() <= passes.len() as i64, "{shared} of {saved}");
    let (vector, sunk) = ("dev.shrinker.sample.Vector", report["sunk_allocations"].as_array().unwrap());
    let sum = json!({ "method": format!("{vector}.plus"), "file": "Vector.java", "line": 12, "type": vector });
    assert!(sunk.contains(&sum), "{sunk:?}");
}

#[test]
fn a_listing_is_written_with_the_output_and_never_over_the_input() {
    let folder = Folder::new();
    let input = fs::read(folder.path("app.apk")).unwrap();
    fs::write(folder.path("bad.pro"), "-printusage app.apk").unwrap();
    let run = folder.run("app.apk -o out.apk --rules bad.pro", "");
    assert!(run.status == 2 && run.stderr.contains("named twice"), "{}", run.stderr);
    assert_eq!(fs::read(folder.path("app.apk")).unwrap(), input);
    fs::write(folder.path("good.pro"), "-printusage usage.txt").unwrap();
    folder.succeed("app.apk -o out.apk --rules good.pro", "");
    assert!(!folder.text("usage.txt").is_empty());
}

#[test]
fn why_takes_names_without_their_packages() {
    let folder = Folder::new();
    let full = folder.succeed("why base.apk org.demo.Main.main(java.lang.String[])", "").stdout;
    assert!(full.contains("org.demo.Main.main"), "{full}");
    for item in ["Main.main", "demo.Main.main(String[])"] {
        assert_eq!(folder.succeed(&format!("why base.apk {item}"), "").stdout, full);
    }
    for item in ["ain.main", "Main.main()", "Main.main(int)"] {
        assert_eq!(folder.run(&format!("why base.apk {item}"), "").status, 1, "{item}");
    }
}

#[test]
fn a_skip_that_matches_nothing_gets_a_warning() {
    let run = Folder::new().succeed("base.apk -o out.apk --skip org.demo.Absent --skip org.demo.Main", "");
    assert_eq!(run.stderr.matches("matches no class").count(), 1, "{}", run.stderr);
}

#[test]
fn the_other_commands_print_their_results() {
    let folder = Folder::new();
    assert!(folder.succeed("passes", "").stdout.lines().any(|line| line.starts_with("rename ")));
    assert!(folder.succeed("completions zsh", "").stdout.contains("--input-mapping"));
    let ir = folder.succeed("ir base.apk org.demo.Main.main", "").stdout;
    assert_eq!(ir.matches("fn org.demo.Main.main(").count(), 2, "{ir}");
}
