package com.android.build.api.variant;

import com.android.build.api.dsl.SdkComponents;
import org.gradle.api.Action;

public interface ApplicationAndroidComponentsExtension {
    SdkComponents getSdkComponents();
    VariantSelector selector();
    void onVariants(VariantSelector selector, Action<ApplicationVariant> callback);
}
