package com.android.build.api.variant;

import com.android.build.api.artifact.Artifacts;

public interface AndroidTest {
    Artifacts getArtifacts();
}
