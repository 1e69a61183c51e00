# Retrofit looks at every method of a service when asked to validate early, and calls none of them itself.
-explainreflection getDeclaredMethods class retrofit2.Retrofit
-reaches interface * { @retrofit2.http.* <methods>; }
