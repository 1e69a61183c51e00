# Room finds `Foo_Impl` by the name of `Foo`, which data flow follows. This holds even where it cannot.
-if class * extends androidx.room.RoomDatabase
-keepnames class <1>
