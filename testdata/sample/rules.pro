# Strips verbose and debug logging, and the code that only builds the messages.
-assumenosideeffects class android.util.Log {
    public static int v(...);
    public static int d(...);
}
