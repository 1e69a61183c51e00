# Guava. Data flow finds its field updaters and the methods that subscribe to an event bus.

# This loader gets a copy of one class of Guava's own, which needs nothing else of the app.
-keepclassmembers class com.google.common.base.internal.Finalizer { public static *** startFinalizer(...); }

# A checked exception is made anew around its cause.
-explainreflection getConstructors class com.google.common.util.concurrent.FuturesGetChecked
-reaches class * extends java.lang.Throwable
