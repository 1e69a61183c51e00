# Kotlin, with its coroutines, reflection and serialization. Reflection needs no rule: once it can read
# the metadata of a class, every name in there counts as spelled.

# Recovering a stack trace copies an exception, after counting its fields.
-explainreflection getDeclaredFields,getConstructors class kotlinx.coroutines.internal.ExceptionsConstr*
-reaches class * extends java.lang.Throwable

# A continuation's label is read for its line number.
-explainreflection getDeclaredField class kotlin.coroutines.jvm.internal.DebugMetadataKt
-reaches class * extends kotlin.coroutines.jvm.internal.BaseContinuationImpl

# A serializer is found through the class's companion or instance, or is a nested class.
-explainreflection getDeclaredFields,getDeclaredMethods,getMethods class kotlinx.serialization.internal.PlatformKt
-reaches class * { static *** Companion; static *** INSTANCE; kotlinx.serialization.KSerializer serializer(...); }
-reaches @kotlinx.serialization.Serializable class * { static <fields>; }

# Reflection makes instances of annotations, and no other proxies.
-explainreflection getDeclaredMethod,getDeclaredMethods,newProxyInstance
    class kotlin.reflect.jvm.internal.calls.AnnotationConstructorCaller*, kotlin.reflect.jvm.internal.JvmFunctionSignature$FakeJava*
-reaches @interface *
