# OkHttp calls the hidden methods of TLS sockets and trust managers, which only a bundled provider puts in the app.
-explainreflection getMethod,getDeclaredMethod,getDeclaredField class okhttp3.internal.platform.**
-reaches class * extends java.net.Socket
-reaches class * extends javax.net.**
-reaches class org.conscrypt.**, org.eclipse.jetty.**

# The list of public suffixes is a resource beside this class.
-keepnames class okhttp3.internal.publicsuffix.PublicSuffixDatabase
