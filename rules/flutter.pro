# The engine registers its natives and looks up its callbacks when it is loaded, perhaps from another split.
-keep class io.flutter.embedding.engine.FlutterJNI { *; }
-keep class io.flutter.plugins.GeneratedPluginRegistrant { public static void registerWith(...); }
