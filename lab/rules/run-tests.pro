# For ART's run-tests with --complete-rules. Many of them print the names of their classes.
-keep class Main { public static void main(java.lang.String[]); }
-keepclassmembers enum * { public static **[] values(); public static ** valueOf(java.lang.String); }
-keepattributes *
-dontobfuscate
-dontwarn **
