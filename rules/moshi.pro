# Moshi. Data flow finds its generated adapters and its annotated methods.

-explainreflection getDeclaredFields class com.squareup.moshi.ClassJsonAdapter*
-reaches class * { !static !transient <fields>; }

-explainreflection getField class com.squareup.moshi.StandardJsonAdapters$EnumJsonAdapter, com.squareup.moshi.adapters.EnumJsonAdapter
-reaches enum * { static <fields>; }

# A qualifier's elements are only counted.
-explainreflection getDeclaredMethods class com.squareup.moshi.Types
-reaches @interface *
