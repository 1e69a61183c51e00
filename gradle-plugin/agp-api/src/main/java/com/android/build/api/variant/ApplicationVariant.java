package com.android.build.api.variant;

import com.android.build.api.artifact.Artifacts;
import java.util.List;
import kotlin.Pair;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.file.RegularFile;
import org.gradle.api.provider.ListProperty;

public interface ApplicationVariant {
    String getName();
    String getBuildType();
    String getFlavorName();
    List<Pair<String, String>> getProductFlavors();
    boolean isMinifyEnabled();
    AndroidVersion getMinSdk();
    AndroidTest getAndroidTest();
    Artifacts getArtifacts();
    Configuration getRuntimeConfiguration();
    ListProperty<RegularFile> getProguardFiles();
}
