# Dagger generates plain code. Hilt keys its view models by name, and casts to entry points by their classes.
-keepnames @dagger.hilt.android.lifecycle.HiltViewModel class *
-keep,allowshrinking,allowobfuscation @dagger.hilt.EntryPoint class *
