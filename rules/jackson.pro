# Jackson lists every member of the classes that it is given, and calls accessors and annotated methods.

-explainreflection getDeclaredMethods,getMethods
    class com.fasterxml.jackson.databind.util.ClassUtil, com.fasterxml.jackson.databind.introspect.Annotated*Collector
-reaches @interface *
-reaches class * {
    *** get*(); *** is*(); *** set*(***); *** with*(***); *** build();
    static *** valueOf(***); static *** fromString(***);
    @** <methods>;
}
-reaches @com.fasterxml.jackson.** class *
-reaches class **Builder*
-reaches class * extends java.lang.Record
