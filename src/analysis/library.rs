//! What the platform's most used methods do, as data.

use rustc_hash::FxHashMap;

use crate::program::{MethodId, Origin, Program};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Trait: u8 {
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
    ("Thread", "currentThread", FRESH),
    ("String", "length", Trait::STABLE.union(Trait::NATURAL)),
    ("String", "isEmpty hashCode equals* equalsIgnoreCase+ indexOf lastIndexOf", Trait::STABLE),
    ("String", "toString", Trait::STABLE.union(Trait::RETURNS_RECEIVER)),
    ("String", "valueOf trim toCharArray replace intern", FRESH),
    ("String", "substring concat+ toLowerCase toUpperCase split+ replaceAll+ getBytes+", CLOSED_NON_NULL),
    (
        "String",
        "charAt codePointAt startsWith+ endsWith+ indexOf+ lastIndexOf+ compareTo+ regionMatches+ matches+",
        Trait::CLOSED,
    ),
    ("String", "format* join*", Trait::NON_NULL),
    ("StringBuilder StringBuffer", "<init>()V", Trait::LOCAL),
    ("StringBuilder", "append+", Trait::LOCAL.union(Trait::RETURNS_RECEIVER)),
    ("StringBuilder", "toString", FRESH),
    ("StringBuilder", "length", Trait::PURE.union(Trait::NATURAL)),
    ("StringBuilder", "<init>+ setLength charAt", Trait::CLOSED),
    ("StringBuilder StringBuffer", "append* insert*", Trait::RETURNS_RECEIVER),
    (BOXES, "valueOf toString", FRESH),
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
