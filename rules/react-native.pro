# React Native's native code and JavaScript find what these annotations mark.
-keep @com.facebook.**.DoNotStrip class *
-keep @com.facebook.**.DoNotStripAny class * { *; }
-keepclassmembers class * { @com.facebook.**.DoNotStrip *; }
-keepclassmembers class * { @com.facebook.react.bridge.ReactMethod *; @com.facebook.react.uimanager.annotations.ReactProp* *; }
-keepclassmembers class * implements com.facebook.react.bridge.NativeModule { public protected <methods>; }

# JavaScript knows a module by its simple name.
-keep,allowshrinking interface * extends com.facebook.react.bridge.JavaScriptModule { *; }
