# What Android itself finds by reflection, with no call in the app to show it.

# A Parcel stores the class's name, which may come back from another process or the next release.
-keepnames class * implements android.os.Parcelable
-keepclassmembers class * implements android.os.Parcelable { static ** CREATOR; }

# Saved state names fragments, and the framework makes them again.
-keepnames class * extends android.app.Fragment
-keepclassmembers class * extends android.app.Fragment { public <init>(); }

-keepclassmembers class * { @android.webkit.JavascriptInterface <methods>; }
-keepclassmembers class * { @android.view.ViewDebug$ExportedProperty *; @android.view.RemotableViewMethod <methods>; }

# A click handler's name can also come from a style or a string resource.
-keepclassmembers class * extends android.app.Activity { public void *(android.view.View); }

# RegisterNatives fails if one method of its list is missing, and symbols are named after the signature.
-keepclassmembers,includedescriptorclasses class * { native <methods>; }

# A test APK's manifest names its runner, which the build leaves in the app if both use the library.
-keep class * extends android.app.Instrumentation { public <init>(); }

# Conscrypt and X509TrustManagerExtensions look for overloads that also take the host or the connection.
-keepclassmembers class * implements javax.net.ssl.X509TrustManager {
    public *** check*Trusted(...); public *** isSameTrustConfiguration(...);
}

# Found by a base name and a locale.
-keep class * extends java.util.ResourceBundle { public <init>(); }

# The desugared library stands in for the platform.
-keep class j$.** { *; }

-keep @**.annotation.Keep class * { *; }
-keepclasseswithmembers class * { @**.annotation.Keep *; }
