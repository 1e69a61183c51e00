# JUnit and AndroidX Test. `am instrument` names tests from outside, or has the runner list the app's classes.
-keepclasseswithmembers class * { @org.junit.Test <methods>; }
-if class * { @org.junit.Test <methods>; }
-keep class * extends <1>
-keep @org.junit.runner.RunWith class * { public <init>(...); }
-keep class * extends junit.framework.TestCase { public <init>(...); public void test*(); }
-keepclasseswithmembers class * { public static junit.framework.Test suite(); }

# Runners go by annotations, their own as well as JUnit's.
-if class * { @org.junit.** *; }
-keep class <1> { <init>(...); @** *; }
-keepclassmembers class * { @org.junit.** *; }

# All that these can find is kept above.
-explainreflection entries,loadDex class **.test.internal.runner.ClassPathScanner
-reaches nothing
-explainreflection getDeclaredMethods,getMethods,getDeclaredFields,getConstructors
    class org.junit.internal.MethodSorter, org.junit.runners.model.TestClass, junit.framework.TestSuite,
          org.junit.runners.BlockJUnit4ClassRunner,
          **.test.internal.util.AndroidRunnerBuilderUtil, **.test.internal.runner.*Loader
-reaches class * { @org.junit.** *; }
-reaches class * extends junit.framework.TestCase
