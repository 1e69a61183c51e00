package android.util

object Log {
    @JvmStatic fun isLoggable(tag: String, level: Int) = false
}
