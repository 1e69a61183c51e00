# Jackson lists every method of the classes that it is given, and calls accessors and annotated ones.
-explainreflection getDeclaredMethods,getMethods
    class com.fasterxml.jackson.databind.util.ClassUtil, com.fasterxml.jackson.databind.introspect.Annotated*Collector
-reaches @interface *
-reaches class * {
    *** get*(); *** is*(); *** set*(***); *** with*(***); *** build();
    static *** valueOf(***); static *** fromString(***);
    @com.fasterxml.jackson.** <methods>;
}
-reaches @com.fasterxml.jackson.** class *
-reaches class * extends java.lang.Record

# A mix-in lends its annotations to the methods of the same name in another class.
-if class * { @com.fasterxml.jackson.annotation.* *** *(...); }
-keepclassmembers class * { *** <4>(...); }
