//! The platform's methods that reflect on the app, and which argument says on what.

use super::flow::LibraryCall;
use super::uses::Uses;
use crate::analysis::pins::Pin;
use crate::program::{MethodId, Origin, Program};
use crate::rules::class_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberKind {
    Field,
    Method,
    Constructor,
}

/// Which members of a class a look-up sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Declared,
    /// The public ones, inherited too.
    Public,
    Inherited,
}

/// What is done with a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Something of it is read, which these pins preserve.
    Inspect(Pin),
    /// It leads to other classes, which these pins preserve: interfaces, type arguments, nested or enclosing classes.
    Navigate(Pin),
    Allocate,
    Initialize,
    Proxy,
    EnumConstants,
}

/// Numbers are arguments, of which a receiver is the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// Loads the class with a name. With `constructs`, also calls a constructor.
    Load {
        name: usize,
        constructs: bool,
    },
    /// Gives a member object.
    Find {
        kind: MemberKind,
        scope: Scope,
        class: usize,
        name: Option<usize>,
        parameters: Option<usize>,
    },
    /// Gives an array of them.
    List(MemberKind, Scope),
    /// Gives an updater or a handle, through which anything may be done.
    Access {
        kind: MemberKind,
        class: usize,
        name: Option<usize>,
    },
    /// Calls the constructor that takes nothing.
    NewInstance(usize),
    /// Calls the getter and setter of a property; of an object if the argument is not a class.
    Property {
        target: Option<usize>,
        name: Option<usize>,
    },
    OnClass(usize, Action),
    /// Takes the class of an enum from a collection's elements.
    CopyEnums,
    GetClass,
    /// Gives the class's name, which needs these pins.
    Name(Pin),
    /// Looks at a field or method object, which may be any that has escaped.
    Inspect(MemberKind, Uses),
    /// The same, for a field or a method, and perhaps for a class.
    InspectAny {
        uses: Uses,
        of_classes: bool,
    },
    Serialize(usize),
    Deserialize,
    /// Gives the names of all classes.
    ListClasses,
    LoadCode,
}

/// For a method that loads a class and returns it, the argument that has the name.
pub fn loaded_name(program: &Program, method: MethodId) -> Option<usize> {
    match classify(program, method) {
        Some(Call::Load { name, constructs: false }) => Some(name),
        _ => None,
    }
}

/// Whether a `Class` that is passed to the call cannot come back to the app from anywhere that we do not follow.
pub fn keeps_no_class(call: LibraryCall) -> bool {
    call.is_in("android/content/Intent")
        || call.is_in("android/content/ComponentName")
        || call.name == b"getSystemService"
        || call.name == b"newUpdater"
        || call.is_in("java/lang/Class")
            && call.is_any(&[
                "getName",
                "getSimpleName",
                "getCanonicalName",
                "getPackage",
                "toString",
                "getField",
                "getDeclaredField",
                "getMethod",
                "getDeclaredMethod",
                "getAnnotation",
                "isAnnotationPresent",
            ])
        || call.class.starts_with(b"java/lang/reflect/") && call.is_any(&["getAnnotation", "isAnnotationPresent"])
}

pub fn classify(program: &Program, id: MethodId) -> Option<Call> {
    use MemberKind::{Constructor, Field, Method};
    let method = &program[id];
    if matches!(method.origin, Origin::App | Origin::User) {
        return None;
    }
    let (class, name) = (class_name(program, method.owner), program.names.string(method.name));
    let position = |ty| program.argument_types(id).position(|argument| argument == ty);
    let (string, class_argument) = (position(program.known.string), position(program.known.class));
    let last = program.argument_types(id).count().checked_sub(1);
    let takes = |name: &[u8]| program.argument_types(id).position(|ty| class_name(program, ty) == name);
    Some(match (class, name) {
        (b"java/lang/Object", b"getClass") => Call::GetClass,
        (b"java/lang/Class", _) => return on_class(name, string),
        (b"java/lang/reflect/AnnotatedElement", b"getAnnotations" | b"getDeclaredAnnotations") => {
            Call::InspectAny { uses: Uses::ANNOTATIONS, of_classes: true }
        }
        (b"java/lang/reflect/AccessibleObject" | b"java/lang/reflect/Member", _) => {
            Call::InspectAny { uses: Uses::of_inspection(name)?, of_classes: false }
        }
        (b"java/lang/reflect/AnnotatedElement", _) => Call::OnClass(0, Action::Inspect(Pin::REFLECTED)),
        (b"java/lang/reflect/Proxy", b"newProxyInstance" | b"getProxyClass") => Call::OnClass(1, Action::Proxy),
        (b"java/lang/invoke/MethodHandleProxies", b"asInterfaceInstance") => Call::OnClass(0, Action::Proxy),
        (b"java/lang/reflect/Field", _) => Call::Inspect(Field, Uses::of_inspection(name)?),
        (b"java/lang/reflect/Method" | b"java/lang/reflect/Constructor" | b"java/lang/reflect/Executable", _) => {
            Call::Inspect(Method, Uses::of_inspection(name)?)
        }
        (
            b"java/lang/ClassLoader"
            | b"dalvik/system/BaseDexClassLoader"
            | b"dalvik/system/DelegateLastClassLoader"
            | b"dalvik/system/DexFile",
            b"loadClass" | b"findClass" | b"findLoadedClass" | b"findSystemClass",
        )
        | (b"java/lang/invoke/MethodHandles$Lookup", b"findClass") => Call::Load { name: string?, constructs: false },
        (b"dalvik/system/DexFile", b"entries") => Call::ListClasses,
        (b"dalvik/system/DexFile", b"loadDex")
        | (
            b"dalvik/system/DexClassLoader"
            | b"dalvik/system/PathClassLoader"
            | b"dalvik/system/BaseDexClassLoader"
            | b"dalvik/system/InMemoryDexClassLoader"
            | b"dalvik/system/DelegateLastClassLoader",
            b"<init>",
        ) => Call::LoadCode,
        (b"java/lang/invoke/MethodHandles$Lookup", _) => {
            let kind = match name {
                b"findConstructor" => Constructor,
                b"findVirtual" | b"findStatic" | b"findSpecial" => Method,
                b"bind" => return Some(Call::Access { kind: Method, class: 0, name: string }),
                _ if name.starts_with(b"find") => Field,
                _ => return None,
            };
            Call::Access { kind, class: 1, name: string }
        }
        (_, b"newUpdater") if class.starts_with(b"java/util/concurrent/atomic/") => {
            Call::Access { kind: Field, class: 0, name: last }
        }
        (b"sun/misc/Unsafe", b"allocateInstance") => Call::OnClass(1, Action::Allocate),
        (b"sun/misc/Unsafe", b"ensureClassInitialized") => Call::OnClass(1, Action::Initialize),
        (b"java/lang/Enum", b"valueOf")
        | (b"java/util/EnumSet", b"allOf" | b"noneOf")
        | (b"java/util/EnumMap", b"<init>") => {
            class_argument.map_or(Call::CopyEnums, |class| Call::OnClass(class, Action::EnumConstants))
        }
        (b"java/util/EnumSet", b"copyOf") => Call::CopyEnums,
        (b"java/util/EnumSet", b"of" | b"range") => Call::OnClass(0, Action::EnumConstants),
        (b"java/io/ObjectOutputStream" | b"java/io/ObjectOutput", b"writeObject" | b"writeUnshared")
        | (
            b"android/os/Parcel",
            b"writeSerializable" | b"writeValue" | b"writeList" | b"writeMap" | b"writeArray" | b"writeSparseArray",
        ) => Call::Serialize(1),
        (b"java/io/ObjectStreamClass", b"lookup" | b"lookupAny") => Call::Serialize(0),
        (b"java/io/ObjectInputStream" | b"java/io/ObjectInput", b"readObject" | b"readUnshared")
        | (
            b"android/os/Parcel",
            b"readSerializable" | b"readValue" | b"readList" | b"readMap" | b"readHashMap" | b"readArrayList"
            | b"readArray",
        )
        | (
            b"android/os/Bundle" | b"android/os/BaseBundle" | b"android/content/Intent",
            b"getSerializable" | b"getSerializableExtra",
        )
        | (b"android/os/Bundle" | b"android/os/BaseBundle", b"get") => Call::Deserialize,
        (b"android/animation/ObjectAnimator", _) if name.starts_with(b"of") => {
            Call::Property { target: Some(0), name: Some(string?) }
        }
        (b"android/animation/ObjectAnimator" | b"android/animation/PropertyValuesHolder", _)
            if name.starts_with(b"of") || name == b"setPropertyName" =>
        {
            Call::Property { target: None, name: Some(string?) }
        }
        (b"android/util/Property", b"of") => Call::Property { target: Some(0), name: Some(2) },
        (b"android/app/Fragment", b"instantiate")
        | (b"android/view/LayoutInflater", b"createView")
        | (b"android/app/Instrumentation", b"newActivity" | b"newApplication")
        | (b"org/xml/sax/helpers/XMLReaderFactory", b"createXMLReader") => match string {
            Some(name) => Call::Load { name, constructs: true },
            None => Call::NewInstance(class_argument?),
        },
        (b"java/security/Provider", b"put") => Call::Load { name: 2, constructs: true },
        (b"java/security/Provider$Service", b"<init>") => Call::Load { name: 4, constructs: true },
        _ if class.starts_with(b"android/") || class.starts_with(b"javax/crypto/") => {
            Call::Serialize(takes(b"java/io/Serializable")?)
        }
        _ => return None,
    })
}

fn on_class(name: &[u8], string: Option<usize>) -> Option<Call> {
    use MemberKind::{Constructor, Field, Method};
    let scope = if name.starts_with(b"getDeclared") { Scope::Declared } else { Scope::Public };
    let find = |kind, name, parameters| Call::Find { kind, scope, class: 0, name, parameters };
    let (inspect, navigate) =
        (|pin| Call::OnClass(0, Action::Inspect(pin)), |pin| Call::OnClass(0, Action::Navigate(pin)));
    Some(match name {
        b"forName" => Call::Load { name: string?, constructs: false },
        b"newInstance" => Call::NewInstance(0),
        b"getField" | b"getDeclaredField" => find(Field, Some(1), None),
        b"getMethod" | b"getDeclaredMethod" => find(Method, Some(1), Some(2)),
        b"getConstructor" | b"getDeclaredConstructor" => find(Constructor, None, Some(1)),
        b"getFields" | b"getDeclaredFields" => Call::List(Field, scope),
        b"getMethods" | b"getDeclaredMethods" | b"getRecordComponents" => Call::List(Method, scope),
        b"getConstructors" | b"getDeclaredConstructors" => Call::List(Constructor, scope),
        b"getEnumConstants" => Call::OnClass(0, Action::EnumConstants),
        b"getName" | b"getTypeName" | b"toString" => Call::Name(Pin::empty()),
        b"getSimpleName" | b"getCanonicalName" => Call::Name(Pin::NESTING),
        b"getPackage" | b"getPackageName" | b"getResource" | b"getResourceAsStream" => inspect(Pin::PACKAGE),
        b"getAnnotation" | b"getDeclaredAnnotation" | b"isAnnotationPresent" => inspect(Pin::REFLECTED),
        b"getAnnotations" | b"getDeclaredAnnotations" | b"getAnnotationsByType" | b"getDeclaredAnnotationsByType" => {
            navigate(Pin::ANNOTATIONS)
        }
        b"getModifiers" | b"isSynthetic" | b"isEnum" => inspect(Pin::SHAPE | Pin::NESTING),
        b"isAnonymousClass" | b"isMemberClass" | b"isLocalClass" => inspect(Pin::NESTING),
        b"getSuperclass" => inspect(Pin::SHAPE),
        b"getInterfaces" => navigate(Pin::INTERFACES),
        b"getGenericInterfaces" => navigate(Pin::INTERFACES | Pin::SIGNATURE),
        b"getGenericSuperclass" | b"getTypeParameters" | b"toGenericString" => navigate(Pin::SIGNATURE | Pin::SHAPE),
        b"getDeclaringClass" => navigate(Pin::NESTING),
        b"getEnclosingClass" | b"getEnclosingMethod" | b"getEnclosingConstructor" => {
            navigate(Pin::NESTING | Pin::ENCLOSING)
        }
        b"getClasses"
        | b"getDeclaredClasses"
        | b"getNestHost"
        | b"getNestMembers"
        | b"isNestmateOf"
        | b"getPermittedSubclasses"
        | b"isSealed" => navigate(Pin::MEMBER_CLASSES),
        _ => return None,
    })
}
