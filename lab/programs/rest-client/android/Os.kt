// The lab's ART has no framework, and OkHttp and Retrofit touch this much of it when they start.
package android.os

class Build {
    object VERSION {
        @JvmField val SDK_INT = "29".toInt()
    }
}

class Looper {
    companion object {
        @JvmStatic fun getMainLooper() = Looper()
    }
}

class Handler(val looper: Looper)
