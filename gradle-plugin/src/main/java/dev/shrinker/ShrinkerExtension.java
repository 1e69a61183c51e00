package dev.shrinker;

import org.gradle.api.provider.SetProperty;

/** The {@code shrinker} block of an Android application. */
public interface ShrinkerExtension extends ShrinkerOptions {
    /** Names of the variants or build types to shrink; by default {@code release}. */
    SetProperty<String> getVariants();
}
