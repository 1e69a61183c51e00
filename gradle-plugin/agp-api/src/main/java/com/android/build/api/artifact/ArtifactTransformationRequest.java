package com.android.build.api.artifact;

import com.android.build.api.variant.BuiltArtifact;
import java.io.File;
import kotlin.jvm.functions.Function1;
import org.gradle.api.Task;

public interface ArtifactTransformationRequest<T extends Task> {
    void submit(T task, Function1<? super BuiltArtifact, ? extends File> transformer);
}
