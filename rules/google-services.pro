# Firebase and Play services. Firebase's registrars are named in the manifest, so they are roots.

# Dynamite modules bring their own copy of all that they use, and find only marked classes in the app.
-explainreflection <init> class com.google.android.gms.dynamite.**, com.google.android.gms.internal.common.**
-reaches nothing
-keep @com.google.android.gms.common.util.DynamiteApi class * { public *; }
-keep class com.google.android.gms.dynamite.descriptors.**.ModuleDescriptor { public static <fields>; }
-keepclassmembers class com.google.android.gms.dynamite.DynamiteModule$DynamiteLoaderClassLoader { static <fields>; }

# A module takes the wrapped object out of this class's only field.
-keepclassmembers class com.google.android.gms.dynamic.ObjectWrapper { <fields>; }

-keepnames @com.google.android.gms.common.annotation.KeepName class *
-keepclassmembernames class * { @com.google.android.gms.common.annotation.KeepName *; }

# Firestore and the Realtime Database map beans.
-explainreflection getMethods,getDeclaredMethods class com.google.firebase.**.CustomClassMapper$BeanMapper
-reaches class * { *** get*(); *** is*(); *** set*(...); }
