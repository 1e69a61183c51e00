//! What a run did, for people.

use std::path::Path;
use std::time::Duration;

use indicatif::{DecimalBytes, HumanCount};
use shrinker::{Signature, Sizes, Summary};

const WARNINGS_SHOWN: usize = 10;
const CALLS_SHOWN: usize = 3;
const RULES_SHOWN: usize = 3;
const LINE_WIDTH: usize = 100;
/// Google Play wants this share each of shrinking, optimisation and obfuscation from apps with this much dex.
const PLAY_SHARE: f64 = 0.25;
const PLAY_DEX_BYTES: u64 = 10_000_000;

pub fn warnings(summary: &Summary) -> String {
    let mut lines: Vec<String> = summary.warnings.iter().take(WARNINGS_SHOWN).cloned().collect();
    if summary.warnings.len() > WARNINGS_SHOWN {
        lines.push(format!("{} more, which --report lists", summary.warnings.len() - WARNINGS_SHOWN));
    }
    lines.iter().map(|line| format!("warning: {line}\n")).collect()
}

pub fn describe(summary: &Summary, app: &Path, out: &Path, time: Duration) -> String {
    let mut lines = vec![format!("{} -> {} in {:.2} s", app.display(), out.display(), time.as_secs_f64())];
    lines.extend(table(&summary.before, &summary.after));
    if summary.kept_input_dex {
        lines.push("The input's dex was smaller than ours, so the output has it unchanged.".into());
    } else {
        let shares = summary.shares;
        let [removed, optimised, renamed] = [shares.removed, shares.optimised, shares.renamed].map(|it| 100.0 * it);
        lines.push(format!(
            "Code: {removed:.0}% removed; of the rest, {optimised:.0}% optimised and {renamed:.0}% renamed."
        ));
        let fired = summary.passes.iter().filter(|pass| pass.rewrites > 0);
        lines.extend(wrapped(
            "Rewrites:",
            fired.map(|pass| format!("{} {}", pass.name, HumanCount(pass.rewrites as u64))),
        ));
    }
    if summary.copied_methods > 0 {
        lines.push(format!("{} methods that ART rejects were copied as they are.", summary.copied_methods));
    }
    lines.extend(unexplained(summary));
    lines.extend(unmatched(&summary.unmatched_rules));
    lines.extend(play_advice(summary));
    lines.extend(summary.mapping.iter().map(|path| format!("Mapping: {}. Keep it to read crashes.", path.display())));
    lines.extend(match &summary.signature {
        Signature::NotApplicable => None,
        Signature::Unsigned => Some(format!("{} is unsigned. To sign it, add --keystore FILE.", out.display())),
        Signature::Signed { alias, schemes } => Some(format!("Signed with the key {alias:?} ({schemes}).")),
    });
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn unexplained(summary: &Summary) -> Vec<String> {
    let calls = summary.unexplained.iter().take(CALLS_SHOWN);
    let lines: Vec<_> = calls.map(|it| format!("  {:>10}  {}", DecimalBytes(it.bytes).to_string(), it.call)).collect();
    let title = "Kept for reflection that no rule explains (see docs/reflection.md):";
    (!lines.is_empty()).then(|| title.into()).into_iter().chain(lines).collect()
}

/// Not a warning: a library's rules often name classes that the app lacks.
fn unmatched(rules: &[String]) -> Option<String> {
    let (shown, rest) = rules.split_at(rules.len().min(RULES_SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more, which --report lists", rest.len()) };
    (!shown.is_empty()).then(|| format!("Keep rules that matched nothing: {}{more}.", shown.join(", ")))
}

fn table(before: &Sizes, after: &Sizes) -> Vec<String> {
    let bytes: fn(u64) -> String = |size| DecimalBytes(size).to_string();
    let count: fn(u64) -> String = |count| HumanCount(count).to_string();
    let rows = [
        ("file", before.file_bytes, after.file_bytes, bytes),
        ("dex", before.dex_bytes, after.dex_bytes, bytes),
        ("classes", before.classes as u64, after.classes as u64, count),
        ("methods", before.methods as u64, after.methods as u64, count),
        ("fields", before.fields as u64, after.fields as u64, count),
    ];
    let rows = rows.map(|(name, before, after, show)| {
        let change = 100.0 * (after as f64 - before as f64) / before.max(1) as f64;
        format!("  {name:8}{:>11} -> {:>10}  {change:>+6.1}%", show(before), show(after))
    });
    rows.into()
}

/// Items separated by commas, on as many lines as they need.
fn wrapped(title: &str, items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            None => lines.push(format!("{title} {item}")),
            Some(line) if line.len() + item.len() + 3 <= LINE_WIDTH => *line += &format!(", {item}"),
            Some(line) => {
                line.push(',');
                lines.push(format!("  {item}"));
            }
        }
    }
    lines
}

fn play_advice(summary: &Summary) -> Option<String> {
    let shares = summary.shares;
    let (lack, remedy) = match (shares.renamed < PLAY_SHARE, summary.mapping.is_some()) {
        _ if summary.after.dex_bytes < PLAY_DEX_BYTES || summary.was_minified => return None,
        (true, false) => ("obfuscation", "--rename"),
        (true, true) if shares.renamed == 0.0 => ("obfuscation", "--rename, and no -dontobfuscate"),
        (true, true) => ("obfuscation", "--complete-rules with the app's keep rules"),
        _ if shares.removed < PLAY_SHARE => ("shrinking", "--complete-rules with the app's keep rules"),
        _ if shares.optimised < PLAY_SHARE => ("optimisation", "--complete-rules with the app's keep rules"),
        _ => return None,
    };
    Some(format!("Google Play wants 25% {lack} from an app with 10 MB of dex, which this would miss. Use {remedy}."))
}

pub fn timings(summary: &Summary) -> String {
    let row = |it: &shrinker::Timing| {
        let (wall, cpu) = (it.wall.as_secs_f64() * 1e3, it.cpu.as_millis());
        format!("{wall:>9.1} {cpu:>9} {:>9}  {}\n", it.peak_memory_bytes >> 20, it.phase)
    };
    std::iter::once("  wall ms    CPU ms  peak MiB\n".to_owned()).chain(summary.timings.iter().map(row)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_app_that_falls_short_hears_of_google_play() {
        let mut summary = Summary::default();
        assert_eq!(play_advice(&summary), None);
        summary.after.dex_bytes = PLAY_DEX_BYTES;
        assert!(play_advice(&summary).unwrap().ends_with("Use --rename."));
        (summary.shares.renamed, summary.shares.optimised) = (0.7, 0.7);
        assert!(play_advice(&summary).unwrap().contains("25% shrinking"));
        summary.shares.removed = 0.3;
        assert_eq!(play_advice(&summary), None);
    }
}
