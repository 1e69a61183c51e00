# rest-client
# The rules that its libraries ship.
-include consumer.pro
-keep class lab.ShopKt { public static void main(java.lang.String[]); }
# Moshi reads these through Kotlin's reflection.
-keep class lab.Product, lab.Tag, lab.Page, lab.Shelf, lab.Price { *; }
-keep class kotlin.Metadata { *; }
-keep class kotlin.jvm.internal.DefaultConstructorMarker
# Only a generic signature names it, and Retrofit's rules do not look inside one.
-keep,allowobfuscation class lab.Receipt
# protobuf-lite ships none: it finds fields by name, and Retrofit's converter a message's parser.
-keep class * extends com.google.protobuf.GeneratedMessageLite { <fields>; public static *** parser(); }
# Stand-ins for the framework.
-keep class android.** { *; }
-dontwarn **
