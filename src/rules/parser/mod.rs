//! Reads rule files into [`Rules`].

mod class_spec;
mod options;
mod scanner;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use class_spec::SpecParser;
use options::{Arguments, OPTIONS, Syntax};
use scanner::{Scanner, suggest};

use super::*;
use crate::{Error, Result};

const MAX_INCLUDE_DEPTH: usize = 64;
const MODIFIERS: [(&str, KeepModifiers); 10] = [
    ("allowshrinking", KeepModifiers::ALLOW_SHRINKING),
    ("allowoptimization", KeepModifiers::ALLOW_OPTIMIZATION),
    ("allowobfuscation", KeepModifiers::ALLOW_OBFUSCATION),
    ("allowannotationremoval", KeepModifiers::ALLOW_ANNOTATION_REMOVAL),
    ("includedescriptorclasses", KeepModifiers::INCLUDE_DESCRIPTOR_CLASSES),
    ("allowaccessmodification", KeepModifiers::empty()),
    ("allowrepackage", KeepModifiers::empty()),
    ("includecode", KeepModifiers::empty()),
    ("allowcodereplacement", KeepModifiers::empty()),
    ("allowpermittedsubclassesremoval", KeepModifiers::empty()),
];
const LOG_LEVELS: [&str; 7] = ["NONE", "VERBOSE", "DEBUG", "INFO", "WARN", "ERROR", "ASSERT"];

impl Rules {
    /// Reads rule files and those that they include. A file is read once, however often it is named.
    pub fn read(paths: &[PathBuf]) -> Result<Rules> {
        let mut reader = Reader::default();
        for path in paths {
            let text = reader.load(path).map_err(|cause| Error::in_file(path, cause))?;
            reader.parse_file(path, &text)?;
        }
        Ok(reader.rules)
    }

    /// Reads rules from a text, which errors call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Rules> {
        Rules::default().and_parse(name, text)
    }

    /// Adds the rules of a text.
    pub fn and_parse(self, name: &str, text: &str) -> Result<Rules> {
        let mut reader = Reader { rules: self, ..Reader::default() };
        reader.parse_file(Path::new(name), text)?;
        Ok(reader.rules)
    }
}

#[derive(Default)]
struct Reader {
    rules: Rules,
    seen: rustc_hash::FxHashSet<PathBuf>,
    depth: usize,
}

impl Reader {
    /// The text of a file, which is empty the second time.
    fn load(&mut self, path: &Path) -> std::io::Result<String> {
        let bytes = fs::read(path)?;
        let is_new = self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into()));
        Ok(if is_new { String::from_utf8_lossy(&bytes).into_owned() } else { String::new() })
    }

    fn parse_file(&mut self, path: &Path, text: &str) -> Result<()> {
        let scanner = Scanner::new(&path.to_string_lossy(), text);
        let base = path.parent().unwrap_or(Path::new("")).to_owned();
        let mut parser = Parser { reader: self, scanner, base };
        while !parser.scanner.rest().is_empty() {
            parser.option()?;
        }
        Ok(())
    }
}

struct Parser<'r, 'a> {
    reader: &'r mut Reader,
    scanner: Scanner<'a>,
    /// What relative paths start from.
    base: PathBuf,
}

fn option_name(scanner: &mut Scanner) -> Result<(&'static str, Syntax)> {
    let word = scanner.peek_word();
    // R8 lets an argument touch its option, as in `-keepattributes*Annotation*`.
    let word = &word[..word.find(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).unwrap_or(word.len())];
    let Some(&(name, syntax)) = OPTIONS.iter().find(|(name, _)| *name == word) else {
        let names = OPTIONS.iter().map(|(name, _)| *name);
        return Err(if word.starts_with('-') {
            scanner.error("unknown option", &suggest(word, names, "correct it or remove it"))
        } else {
            scanner.error("expected an option", &suggest(word, names, "options start with `-`, comments with `#`"))
        });
    };
    scanner.eat(name);
    Ok((name, syntax))
}

impl Parser<'_, '_> {
    fn option(&mut self) -> Result<()> {
        let start = self.scanner.offset();
        if self.scanner.eat("@") {
            return self.include();
        }
        let (name, syntax) = option_name(&mut self.scanner)?;
        match syntax {
            Syntax::Include => return self.include(),
            Syntax::Keep(kind, names_only) => {
                let rule = keep(&mut SpecParser::new(&mut self.scanner), None, kind, names_only)?;
                self.rules().keeps.push(rule);
            }
            Syntax::If => self.conditional_keep()?,
            Syntax::Assume(kind) => {
                let class = self.class()?;
                self.rules().assumptions.push(AssumeRule { kind, class });
            }
            Syntax::Explain => self.explanation()?,
            Syntax::ExplainPart => {
                return Err(self
                    .scanner
                    .error_behind("this is part of an explanation", "put `-explainreflection` first"));
            }
            Syntax::Classes(slot) => {
                let class = self.class()?;
                slot(self.rules()).push(class);
            }
            Syntax::Flag(slot) => *slot(self.rules()) = true,
            Syntax::NameFilter(slot) | Syntax::PathFilter(slot) => {
                let is_path = matches!(syntax, Syntax::PathFilter(_));
                let filter = self.filter(if is_path { Pattern::parse_path } else { Pattern::parse })?;
                slot(self.rules()).push(filter);
            }
            Syntax::OptionalText(slot) => {
                let text = if self.scanner.at_option() { "" } else { self.scanner.argument(&['#'])? };
                *slot(self.rules()) = Some(text.into());
            }
            Syntax::Input(slot) => *slot(self.rules()) = Some(self.path()?),
            Syntax::Output(slot) => {
                let to = if self.scanner.at_option() { Destination::Stdout } else { Destination::File(self.path()?) };
                *slot(self.rules()) = Some(to);
            }
            Syntax::LibraryJars => self.library_jars()?,
            Syntax::BaseDirectory => self.base = self.path()?,
            Syntax::LogLevel => self.log_level()?,
            Syntax::KotlinNullChecks => self.kotlin_null_checks()?,
            Syntax::Ignored(arguments) => self.skip(arguments)?,
            Syntax::Warned(arguments) => {
                let warning = format!("{}: {name} is ignored", self.scanner.origin(start));
                self.rules().warnings.push(warning);
                self.skip(arguments)?;
            }
            Syntax::Refused(help) => {
                return Err(self.scanner.error_behind(format_args!("{name} is not supported"), help));
            }
        }
        let configuration = &mut self.reader.rules.configuration;
        configuration.extend(self.scanner.since(start).lines().flat_map(|line| [line, "\n"]));
        Ok(())
    }

    fn rules(&mut self) -> &mut Rules {
        &mut self.reader.rules
    }

    fn class(&mut self) -> Result<ClassSpec> {
        SpecParser::new(&mut self.scanner).class()
    }

    fn path(&mut self) -> Result<PathBuf> {
        if self.scanner.rest().starts_with('-') {
            return Err(self.scanner.error("expected a file's name before this option", ""));
        }
        Ok(self.base.join(self.scanner.argument(&[])?))
    }

    fn include(&mut self) -> Result<()> {
        let path = self.path()?;
        if self.reader.depth == MAX_INCLUDE_DEPTH {
            return Err(self.scanner.error_behind(format_args!("includes nest over {MAX_INCLUDE_DEPTH} deep"), ""));
        }
        let text = self.reader.load(&path).map_err(|cause| {
            let help = "a relative path starts from the including file's folder, or from `-basedirectory`";
            self.scanner.error_behind(format_args!("{}: {cause}", path.display()), help)
        })?;
        self.reader.depth += 1;
        self.reader.parse_file(&path, &text)?;
        self.reader.depth -= 1;
        Ok(())
    }

    fn conditional_keep(&mut self) -> Result<()> {
        let mut specs = SpecParser::new(&mut self.scanner);
        let condition = specs.class()?;
        let start = specs.scanner.offset();
        let next = if specs.scanner.rest().is_empty() { None } else { Some(option_name(specs.scanner)?) };
        let Some((_, Syntax::Keep(kind, names_only))) = next else {
            return Err(self.scanner.error_at(start, "`-if` must be followed by a `-keep` option", ""));
        };
        let rule = keep(&mut specs, Some(condition), kind, names_only)?;
        self.rules().keeps.push(rule);
        Ok(())
    }

    fn explanation(&mut self) -> Result<()> {
        if ["class", "interface", "enum"].contains(&self.scanner.peek_word()) || self.scanner.at_option() {
            let help = "as in `-explainreflection getMethods class a.B { void scan(...); }`";
            return Err(self.scanner.error("expected the names of the reflective calls", help));
        }
        let calls = self.filter(Pattern::parse_path)?;
        let mut explanation = Explanation { calls, sites: self.class()?, sources: Vec::new(), reaches: None };
        loop {
            if self.scanner.eat_word("-reflectedfrom") {
                let argument = self.scanner.peek_word().parse().ok();
                if argument.is_some() && self.scanner.word() == "0" {
                    return Err(self.scanner.error_behind("arguments are counted from 1", ""));
                }
                explanation.sources.push(ClassSource { argument, methods: self.class()? });
            } else if self.scanner.eat_word("-reaches") {
                let class = if self.scanner.eat_word("nothing") { None } else { Some(self.class()?) };
                explanation.reaches.get_or_insert_default().extend(class);
            } else if explanation.sources.is_empty() && explanation.reaches.is_none() {
                return Err(self.scanner.error("this explanation says nothing", "add `-reaches` or `-reflectedfrom`"));
            } else {
                self.rules().explanations.push(explanation);
                return Ok(());
            }
        }
    }

    /// With no patterns, a filter accepts everything.
    fn filter(&mut self, parse: fn(&str, &mut usize) -> Result<Pattern, String>) -> Result<Filter> {
        let mut filter = Filter::default();
        let mut more = true;
        while more {
            let negated = self.scanner.eat("!");
            let list = if self.scanner.at_option() { "***" } else { self.scanner.argument(&[',', '#'])? };
            for text in list.split(',').map(str::trim) {
                let (text, negated) = text.strip_prefix('!').map_or((text, negated), |text| (text, true));
                let pattern = parse(text, &mut 0).map_err(|cause| self.scanner.error_behind(cause, ""))?;
                filter.patterns.push((pattern, negated));
            }
            more = self.scanner.eat(",") && !self.scanner.at_option();
        }
        Ok(filter)
    }

    fn library_jars(&mut self) -> Result<()> {
        loop {
            let list = self.scanner.argument(&['(', ';'])?;
            // `<java.home>` and its like name the JDK, for which the embedded platform stands.
            let paths = std::env::split_paths(list).filter(|path| !path.to_string_lossy().starts_with('<'));
            self.reader.rules.library_jars.extend(paths.map(|path| self.base.join(path)));
            // A filter only hides classes, and seeing more of a library does no harm.
            if self.scanner.eat("(") {
                while !self.scanner.eat(")") {
                    self.scanner.argument(&[')'])?;
                }
            }
            if !self.scanner.eat(";") && !self.scanner.eat(":") {
                return Ok(());
            }
        }
    }

    fn log_level(&mut self) -> Result<()> {
        let word = self.scanner.word();
        let named = LOG_LEVELS.iter().position(|name| *name == word).map(|index| index as u8 + 1);
        let Some(level) = named.or(word.parse().ok()).filter(|&level| level > 0) else {
            return Err(self.scanner.error_behind("expected a log level", "from 2 (VERBOSE) to 7 (ASSERT)"));
        };
        let is_last = self.scanner.rest().is_empty() || self.scanner.rest().starts_with('-');
        let callers = if is_last { None } else { Some(self.class()?) };
        self.rules().removed_log_levels.push(LogLevelRule { level, callers });
        Ok(())
    }

    fn kotlin_null_checks(&mut self) -> Result<()> {
        let mode = match if self.scanner.at_option() { "remove_message" } else { self.scanner.word() } {
            "keep" => KotlinNullChecks::Keep,
            "remove_message" => KotlinNullChecks::RemoveMessage,
            "remove" => KotlinNullChecks::Remove,
            _ => return Err(self.scanner.error_behind("expected `keep`, `remove_message` or `remove`", "")),
        };
        self.rules().kotlin_null_checks = Some(mode);
        Ok(())
    }

    fn skip(&mut self, arguments: Arguments) -> Result<()> {
        match arguments {
            Arguments::None => Ok(()),
            Arguments::One => self.path().map(drop),
            Arguments::List => self.filter(Pattern::parse_path).map(drop),
            Arguments::Classes => self.class().map(drop),
        }
    }
}

fn keep(specs: &mut SpecParser, condition: Option<ClassSpec>, kind: KeepKind, names_only: bool) -> Result<KeepRule> {
    let mut modifiers = if names_only { KeepModifiers::ALLOW_SHRINKING } else { KeepModifiers::empty() };
    while specs.scanner.eat(",") {
        let word = specs.scanner.peek_word();
        let Some((_, modifier)) = MODIFIERS.iter().find(|(name, _)| specs.scanner.eat_word(name)) else {
            let help =
                suggest(word, MODIFIERS.map(|(name, _)| name), "a modifier, such as `allowshrinking`, follows a comma");
            return Err(specs.scanner.error("unknown modifier", &help));
        };
        modifiers |= *modifier;
    }
    Ok(KeepRule { condition, kind, modifiers, class: specs.class()? })
}
