# The player's native code uses all of its Java side, and may be in another split. The game's own scripts
# name classes in their metadata, which is searched like any asset.
-keep class com.unity3d.player.**, bitter.jnibridge.**, org.fmod.** { *; }
