//! Prints a mapping.

use std::fmt::{self, Display, Write};

use rayon::prelude::*;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Class, Field, Method, Range, Signature, type_descriptor};

/// How many classes are held as text beside the whole.
const BATCH: usize = 256;

pub struct MappingText {
    pub text: String,
    /// The SHA-256 of the classes, in hexadecimal. Crash reporters match it with the app's.
    pub id: String,
}

pub fn write(classes: &[Class], min_api: u32) -> MappingText {
    let mut order: Vec<&Class> = classes.iter().collect();
    order.par_sort_by_key(|class| &class.original);
    let header = |id: &str| {
        format!(
            "# compiler: shrinker\n# compiler_version: {}\n# min_api: {min_api}\n# common_typos_disable\n\
             # {{\"id\":\"com.android.tools.r8.mapping\",\"version\":\"2.2\"}}\n\
             # pg_map_id: {id}\n# pg_map_hash: SHA-256 {id}\n",
            env!("CARGO_PKG_VERSION")
        )
    };
    let (mut text, mut hash, mut printed) = (header(&"0".repeat(64)), Sha256::new(), Vec::<String>::new());
    // Pages that are never written cost nothing, and growing would hold the text twice.
    text.reserve(classes.iter().map(Class::longest_text).sum());
    // Each batch is printed while the one before it is appended. The empty one lets the last be.
    for batch in order.chunks(BATCH).chain([&[][..]]) {
        let append = || {
            for part in printed {
                hash.update(&part);
                text.push_str(&part);
            }
        };
        printed = rayon::join(|| batch.par_iter().map(ToString::to_string).collect(), append).0;
    }
    let id: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    let header = header(&id);
    text.replace_range(..header.len(), &header);
    MappingText { text, id }
}

impl Class<'_> {
    /// A generous guess at the length of its text.
    fn longest_text(&self) -> usize {
        let frames = self.methods.iter().flat_map(|method| &method.ranges).map(|range| range.frames.len());
        400 * (1 + self.fields.len() + self.methods.len() + frames.sum::<usize>())
    }
}

impl Display for Class<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} -> {}:", self.original, self.renamed)?;
        if let Some(file) = &self.source_file {
            writeln!(f, r#"# {{"id":"sourceFile","fileName":{}}}"#, json!(file))?;
        }
        if self.synthesized {
            writeln!(f, r#"# {{"id":"com.android.tools.r8.synthesized"}}"#)?;
        }
        let mut printer = Printer { out: f, class: &self.original };
        self.fields.iter().try_for_each(|field| printer.field(field))?;
        self.methods.iter().try_for_each(|method| printer.method(method))
    }
}

struct Printer<'a, W> {
    out: W,
    class: &'a str,
}

impl<W: Write> Printer<'_, W> {
    fn field(&mut self, field: &Field) -> fmt::Result {
        self.out.write_str("    ")?;
        self.typed_name(&field.ty, &field.class, &field.name)?;
        writeln!(self.out, " -> {}", field.renamed)?;
        self.residual(field.residual.as_deref(), || type_descriptor(&field.ty))?;
        self.flag("synthesized", field.synthesized)
    }

    fn method(&mut self, method: &Method) -> fmt::Result {
        match method.ranges.first() {
            Some(first) => self.range(first, &method.renamed)?,
            None => {
                self.out.write_str("    ")?;
                self.signature(&method.original)?;
                writeln!(self.out, " -> {}", method.renamed)?;
            }
        }
        self.residual(method.residual.as_deref(), || method.original.descriptor())?;
        self.flag("synthesized", method.synthesized)?;
        self.flag("outline", method.outline)?;
        method.ranges.iter().skip(1).try_for_each(|range| self.range(range, &method.renamed))
    }

    fn range(&mut self, range: &Range, renamed: &str) -> fmt::Result {
        for (depth, frame) in range.frames.iter().enumerate() {
            write!(self.out, "    {}:{}:", range.lines.0, range.lines.1)?;
            self.signature(&frame.method)?;
            match frame.lines {
                (first, last) if depth == 0 || first != last => writeln!(self.out, ":{first}:{last} -> {renamed}")?,
                (line, _) => writeln!(self.out, ":{line} -> {renamed}")?,
            }
        }
        for rewrite in &range.rewrites {
            let (condition, count) = (json!(format!("throws({})", rewrite.thrown)), rewrite.inner_frames);
            self.note(
                "rewriteFrame",
                format_args!(r#","conditions":[{condition}],"actions":["removeInnerFrames({count})"]"#),
            )?;
        }
        let Some(call) = &range.outline_call else { return Ok(()) };
        let outline = call.outline.as_ref().map(|name| format!(r#","outline":{}"#, json!(name))).unwrap_or_default();
        self.note("outlineCallsite", format_args!(r#","positions":{}{outline}"#, json!(call.positions)))
    }

    fn signature(&mut self, signature: &Signature) -> fmt::Result {
        self.typed_name(&signature.returns, &signature.class, &signature.name)?;
        write!(self.out, "({})", signature.parameters)
    }

    fn typed_name(&mut self, ty: &str, class: &str, name: &str) -> fmt::Result {
        if class == self.class { write!(self.out, "{ty} {name}") } else { write!(self.out, "{ty} {class}.{name}") }
    }

    fn residual(&mut self, residual: Option<&str>, original: impl Fn() -> String) -> fmt::Result {
        match residual.filter(|&residual| residual != original()) {
            Some(residual) => self.note("residualsignature", format_args!(r#","signature":{}"#, json!(residual))),
            None => Ok(()),
        }
    }

    fn flag(&mut self, kind: &str, is_set: bool) -> fmt::Result {
        if is_set { self.note(kind, format_args!("")) } else { Ok(()) }
    }

    fn note(&mut self, kind: &str, fields: fmt::Arguments) -> fmt::Result {
        writeln!(self.out, r#"      # {{"id":"com.android.tools.r8.{kind}"{fields}}}"#)
    }
}
