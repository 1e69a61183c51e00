-keep class Driver { public static void main(java.lang.String[]); }
-keep class Cases { static int *(int); static volatile *; }
-assumenosideeffects class Cases$Tracer { *; }
-assumenosideeffects interface Cases$Sink { void note(...); }
-assumenosideeffects class Cases$Config { int mode() return Cases$Config.fallback; }
-assumevalues class Cases$Config {
    boolean debug return false;
    int level() return 3;
    int size() return 10..20;
    java.lang.Object nothing() return null;
    java.lang.Object thing() return _NONNULL_;
}
