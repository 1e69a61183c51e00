package com.android.build.api.variant;

public interface AndroidVersion {
    int getApiLevel();
}
