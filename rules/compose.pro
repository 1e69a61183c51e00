# Compose overrides methods of View that are hidden on some releases.
-keepclassmembers class androidx.compose.ui.platform.** extends android.view.View {
    void dispatchGetDisplayList();
    android.view.View findViewByAccessibilityIdTraversal(int);
}

# Modifier elements are told apart by their classes.
-keep,allowshrinking,allowobfuscation class * extends androidx.compose.ui.node.ModifierNodeElement

# The inspector lists an element's fields for tools that look at a debug build.
-explainreflection getDeclaredFields class androidx.compose.ui.Actual_jvm*
-reaches class * extends androidx.compose.ui.node.ModifierNodeElement { <fields>; }
