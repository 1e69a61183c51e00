# AndroidX. Data flow resolves most of its reflection: fragments, view models, observers, initialisers.

# The properties come from XML, and the accessors that XML names are roots.
-explainreflection ofFloat,ofInt,ofObject,ofKeyframe,setPropertyName class **.graphics.drawable.AnimatorInflaterCompat
-reaches nothing

# Lifecycle looks at its observers, for generated adapters and for annotated methods.
-explainreflection getDeclaredMethods class androidx.lifecycle.ClassesInfoCache
-reaches class * { @androidx.lifecycle.OnLifecycleEvent <methods>; }
-explainreflection getClass,getInterfaces,getSuperclass,getPackage,getCanonicalName
    class androidx.lifecycle.Lifecycling, androidx.lifecycle.ClassesInfoCache, androidx.lifecycle.ReflectiveGenericLifecycleObserver
-reaches class * implements androidx.lifecycle.LifecycleObserver
-explainreflection getDeclaredConstructor class androidx.lifecycle.Lifecycling
-reaches class **_LifecycleAdapter
-keepclasseswithmembers,allowobfuscation interface * { @androidx.lifecycle.OnLifecycleEvent <methods>; }

# MultiDex loads the app's own dex files, all of which we have seen.
-explainreflection <init>,loadDex,getDeclaredMethod,getMethod class **.multidex.MultiDex*
-reaches nothing

# Saved state holds these classes' names.
-keepnames class * extends androidx.fragment.app.Fragment
-keepnames class * implements androidx.savedstate.SavedStateRegistry$AutoRecreated

# The device's window extensions call these through their own copies of the interfaces.
-keepclassmembers interface androidx.window.reflection.*, androidx.window.extensions.**, androidx.window.sidecar.** { <methods>; }

# Calls of newer APIs are kept apart in these methods, so that their callers verify on old devices.
-keepclassmembers,allowshrinking,allowobfuscation class * { @androidx.annotation.DoNotInline <methods>; }

# Animators listen through this field, which is all that keeps their weakly held target alive.
-keepclassmembers,allowobfuscation class androidx.transition.ChangeBounds$* { *** mViewBounds; }

# Media sessions and notifications send these from other processes, whether or not the app's code makes any.
-keep class androidx.versionedparcelable.ParcelImpl
-keep class androidx.**Parcelizer, android.support.**Parcelizer { public static <methods>; }
-keepnames class * implements androidx.versionedparcelable.VersionedParcelable
