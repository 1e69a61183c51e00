# Gson reads and fills the fields of the classes that it is given, and makes their instances.

-explainreflection getDeclaredFields class com.google.gson.internal.bind.ReflectiveTypeAdapterFactory
-reflectedfrom class com.google.gson.** { *; }
-reaches class * { !static <fields>; }

-explainreflection getDeclaredConstructor,getMethod,getDeclaredMethod
    class com.google.gson.internal.ConstructorConstructor, com.google.gson.internal.UnsafeAllocator
-reflectedfrom class com.google.gson.** { *; }

-explainreflection getDeclaredFields,getField class com.google.gson.internal.bind.*EnumTypeAdapter*
-reaches enum * { static <fields>; }

-explainreflection getMethod,getDeclaredConstructor class com.google.gson.internal.reflect.ReflectionHelper$Record*
-reaches class * extends java.lang.Record
