//! What the platform's most used methods do, as data.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use crate::ir::{Call, Op};
use crate::program::{MethodId, Origin, Program, TypeId};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Trait: u16 {
        /// It calls none of the app's code, and reads and writes none of its fields or arrays.
        const CLOSED = 1;
        /// It changes nothing and never throws, once it has a receiver.
        const PURE = 1 << 1 | Self::CLOSED.bits();
        /// Equal arguments give the same result, down to its identity.
        const STABLE = 1 << 2 | Self::PURE.bits();
        /// It changes only its receiver, and never throws.
        const LOCAL = 1 << 3 | Self::CLOSED.bits();
        const NON_NULL = 1 << 4;
        const RETURNS_RECEIVER = 1 << 5 | Self::NON_NULL.bits();
        /// It throws if its first argument is null, and otherwise does nothing.
        const NULL_CHECK = 1 << 6 | Self::CLOSED.bits();
        const NATURAL = 1 << 7;
        /// It changes nothing, though it may throw.
        const QUERY = 1 << 8 | Self::CLOSED.bits();
        /// What it does depends on state that can change.
        const STATEFUL = 1 << 9;
        /// It changes nothing that existed before, never throws and gives no null, if its last argument is a string that is not null.
        const PURE_ON_TEXT = 1 << 10;
        /// So it is for a null string too.
        const PURE_ON_ANY_TEXT = 1 << 11 | Self::PURE_ON_TEXT.bits();
        /// It changes the size of a list, which iterators notice.
        const RESIZES = 1 << 12 | Self::CLOSED.bits();
        /// Its result holds its receiver, and may call it later.
        const WRAPS_RECEIVER = 1 << 13;
    }
}

const FRESH: Trait = Trait::PURE.union(Trait::NON_NULL);
const CLOSED_NON_NULL: Trait = Trait::CLOSED.union(Trait::NON_NULL);
const BOXES: &str = "Boolean Byte Character Short Integer Long Float Double";

/// Classes of `java.lang` or with their package, their methods, and what those do.
///
/// A name alone stands for the overloads that take only primitives, and a name with `+` for those that take strings
/// too. With `*` it stands for all overloads, and with a descriptor for one.
const TABLE: &[(&str, &str, Trait)] = &[
    ("Object", "<init>", Trait::LOCAL),
    ("Object", "getClass", Trait::STABLE.union(Trait::NON_NULL)),
    ("Number", "<init>", Trait::LOCAL),
    ("Enum", "<init>+", Trait::LOCAL),
    ("Enum", "name", Trait::STABLE),
    ("Enum", "ordinal", Trait::STABLE),
    ("Enum", "hashCode equals*", Trait::STABLE),
    ("Class", "getName getSimpleName", FRESH),
    ("Class", "isInstance* isArray isInterface isPrimitive getComponentType", Trait::STABLE),
    ("Class", "desiredAssertionStatus getClassLoader", Trait::PURE),
    ("System", "identityHashCode*", Trait::STABLE),
    ("Thread", "currentThread", FRESH.union(Trait::STATEFUL)),
    ("String", "length", Trait::STABLE.union(Trait::NATURAL)),
    ("String", "isEmpty hashCode equals* equalsIgnoreCase+ indexOf lastIndexOf", Trait::STABLE),
    ("String", "toString", Trait::STABLE.union(Trait::RETURNS_RECEIVER)),
    ("String", "valueOf trim toCharArray replace", FRESH),
    ("String", "substring concat+ toLowerCase toUpperCase split+ replaceAll+ getBytes+ intern", CLOSED_NON_NULL),
    (
        "String",
        "charAt codePointAt startsWith+ endsWith+ indexOf+ lastIndexOf+ compareTo+ regionMatches+ matches+",
        Trait::CLOSED,
    ),
    ("String", "concat+", Trait::PURE_ON_TEXT),
    ("String", "valueOf(Ljava/lang/Object;)Ljava/lang/String;", Trait::PURE_ON_ANY_TEXT),
    ("String", "format* join*", Trait::NON_NULL),
    ("StringBuilder StringBuffer", "<init>()V", Trait::LOCAL),
    ("StringBuilder", "append+", Trait::LOCAL.union(Trait::RETURNS_RECEIVER)),
    ("StringBuilder", "<init>(Ljava/lang/String;)V", Trait::PURE_ON_TEXT),
    ("StringBuilder", "toString", FRESH),
    ("StringBuilder", "length", Trait::PURE.union(Trait::NATURAL)),
    ("StringBuilder", "toString length", Trait::STATEFUL),
    ("StringBuilder", "<init>+ setLength charAt", Trait::CLOSED),
    ("StringBuilder StringBuffer", "append* insert*", Trait::RETURNS_RECEIVER),
    (BOXES, "valueOf toString()Ljava/lang/String;", FRESH),
    ("Boolean Byte Short Integer Long Float Double", "toString", FRESH),
    (BOXES, "booleanValue byteValue charValue shortValue intValue longValue floatValue doubleValue", Trait::STABLE),
    (BOXES, "hashCode equals* compare isNaN isInfinite isFinite signum bitCount highestOneBit", Trait::STABLE),
    (BOXES, "numberOfLeadingZeros numberOfTrailingZeros rotateLeft rotateRight reverseBytes", Trait::STABLE),
    (
        BOXES,
        "floatToIntBits floatToRawIntBits intBitsToFloat doubleToLongBits doubleToRawLongBits longBitsToDouble",
        Trait::STABLE,
    ),
    (BOXES, "toHexString", FRESH),
    (BOXES, "valueOf+", CLOSED_NON_NULL),
    (BOXES, "parseInt+ parseLong+ parseFloat+ parseDouble+ parseBoolean+", Trait::CLOSED),
    (
        "Character",
        "isDigit isLetter isLetterOrDigit isWhitespace isUpperCase isLowerCase toLowerCase toUpperCase",
        Trait::STABLE,
    ),
    ("Character", "isHighSurrogate isLowSurrogate charCount digit", Trait::STABLE),
    ("Math", "abs min max sqrt floor ceil round rint signum sin cos tan atan2 pow exp log hypot", Trait::STABLE),
    (
        "java/util/Objects",
        "requireNonNull(Ljava/lang/Object;)Ljava/lang/Object;",
        Trait::NULL_CHECK.union(Trait::NON_NULL),
    ),
    (
        "java/util/Objects",
        "requireNonNull(Ljava/lang/Object;Ljava/lang/String;)Ljava/lang/Object;",
        Trait::NULL_CHECK.union(Trait::NON_NULL),
    ),
    ("java/util/Collections", "emptyList emptyMap emptySet singletonList* singleton*", FRESH),
    ("java/util/Collections", "unmodifiableList* unmodifiableMap* unmodifiableSet*", CLOSED_NON_NULL),
    ("java/util/Arrays", "asList*", CLOSED_NON_NULL),
    ("java/util/Arrays", "copyOf* copyOfRange*", Trait::NON_NULL),
    ("java/util/ArrayList", "size isEmpty iterator get", Trait::QUERY.union(Trait::STATEFUL)),
    ("java/util/ArrayList", "size", Trait::PURE.union(Trait::NATURAL)),
    ("java/util/ArrayList", "isEmpty", Trait::PURE),
    ("java/util/ArrayList", "iterator", FRESH.union(Trait::WRAPS_RECEIVER)),
    ("java/util/ArrayList", "set*", Trait::CLOSED),
    ("java/util/ArrayList", "add* remove clear", Trait::RESIZES),
    ("java/util/ArrayList", "add(Ljava/lang/Object;)Z clear", Trait::LOCAL),
    (EMPTY_CONTAINERS, "<init>()V", Trait::LOCAL),
    (EMPTY_CONTAINERS, "<init>", Trait::CLOSED),
    ("java/util/concurrent/atomic/AtomicInteger java/util/concurrent/atomic/AtomicLong", "<init>", Trait::LOCAL),
    ("java/util/concurrent/atomic/AtomicBoolean java/util/concurrent/atomic/AtomicReference", "<init>", Trait::LOCAL),
    ("java/util/regex/Pattern", "compile+", CLOSED_NON_NULL),
    ("java/nio/charset/Charset", "forName+", Trait::NON_NULL),
];

/// Their simplest constructors call no method that the app can override.
const EMPTY_CONTAINERS: &str = "ThreadLocal java/util/ArrayList java/util/LinkedList java/util/ArrayDeque java/util/HashMap \
    java/util/HashSet java/util/LinkedHashMap java/util/LinkedHashSet java/util/TreeMap java/util/TreeSet \
    java/util/IdentityHashMap java/util/WeakHashMap java/util/concurrent/ConcurrentHashMap \
    java/util/concurrent/CopyOnWriteArrayList java/util/concurrent/locks/ReentrantLock android/graphics/Rect \
    android/graphics/RectF android/util/SparseArray android/util/SparseIntArray";

#[derive(Default)]
pub struct Library {
    traits: FxHashMap<MethodId, Trait>,
}

impl Library {
    pub fn new(program: &Program) -> Self {
        let mut traits = FxHashMap::<MethodId, Trait>::default();
        for &(classes, patterns, added) in TABLE {
            let descriptor = |name: &str| format!("L{}{name};", if name.contains('/') { "" } else { "java/lang/" });
            let classes = classes
                .split_whitespace()
                .filter_map(|name| program.class(program.names.find_type(descriptor(name).as_bytes())?));
            for &method in classes.flat_map(|class| &class.methods) {
                let def = &program[method];
                let is_everywhere = def.origin == Origin::Library && u32::from(def.since) <= program.min_api.max(1);
                if is_everywhere && patterns.split(' ').any(|pattern| matches(program, method, pattern)) {
                    *traits.entry(method).or_default() |= added;
                }
            }
        }
        Self { traits }
    }

    pub fn traits(&self, method: MethodId) -> Trait {
        self.traits.get(&method).copied().unwrap_or_default()
    }
}

/// The primitive type that the call boxes.
pub fn boxed_type(facts: Facts, op: Op) -> Option<TypeId> {
    let (program, Op::Invoke(Call::Static, method)) = (facts.program, op) else { return None };
    let is_value_of =
        facts.traits(method.def).contains(Trait::PURE) && program.names.string(program[method.def].name) == b"valueOf";
    let proto = is_value_of.then(|| program.proto_of(method.def))?;
    (proto.returns != program.known.string).then(|| proto.parameters[0])
}

/// The primitive type that the call gives, if it is a box's `intValue` or the like.
pub fn unboxed_type(facts: Facts, op: Op) -> Option<TypeId> {
    let (program, Op::Invoke(Call::Virtual, method)) = (facts.program, op) else { return None };
    let (def, proto) = (&program[method.def], program.proto_of(method.def));
    let is_of_box = facts.traits(method.def).contains(Trait::STABLE)
        || program.names.descriptor(def.owner) == b"Ljava/lang/Number;";
    (is_of_box && proto.parameters.is_empty() && program.names.string(def.name).ends_with(b"Value"))
        .then_some(proto.returns)
}

fn matches(program: &Program, method: MethodId, pattern: &str) -> bool {
    let Some(rest) = pattern.as_bytes().strip_prefix(program.names.string(program[method].name)) else { return false };
    let mut references = program.proto_of(method).parameters.iter().filter(|&&ty| program.names.is_reference(ty));
    match rest {
        b"" => references.next().is_none(),
        b"+" => references.all(|&ty| ty == program.known.string),
        b"*" => true,
        _ => rest[0] == b'(' && rest == program.names.method_descriptor(program[method].proto),
    }
}
