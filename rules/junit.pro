# JUnit and AndroidX Test. `am instrument` names tests from outside, or has the runner list the app's classes.
-keepclasseswithmembers class * { @org.junit.Test <methods>; }
-keep @org.junit.runner.RunWith class * { public <init>(...); }
-keep class * extends junit.framework.TestCase { public <init>(...); public void test*(); }
-keepclasseswithmembers class * { public static junit.framework.Test suite(); }
-if class * { @org.junit.** *; }
-keep,allowshrinking class <1>
-if class * { @org.junit.** <methods>; }
-keepclassmembers class <1> { public <init>(...); }
-keepclassmembers class * { @org.junit.** *; }

# The classes are those of the rules above.
-explainreflection entries,loadDex class **.test.internal.runner.ClassPathScanner
-reaches nothing

# Methods count by their annotations or their names, as do fields.
-explainreflection getDeclaredMethods,getMethods,getDeclaredFields
    class org.junit.internal.MethodSorter, org.junit.runners.model.TestClass, junit.framework.TestSuite,
          **.test.internal.util.AndroidRunnerBuilderUtil, **.test.internal.runner.*Loader
-reaches class * { @** *; }
-reaches class * extends junit.framework.TestCase
