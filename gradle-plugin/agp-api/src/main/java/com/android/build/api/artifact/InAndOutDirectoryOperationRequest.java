package com.android.build.api.artifact;

import org.gradle.api.Task;
import org.gradle.api.file.Directory;

public interface InAndOutDirectoryOperationRequest<T extends Task> {
    <A extends Artifact.Single<Directory> & Artifact.ContainsMany & Artifact.Transformable>
            ArtifactTransformationRequest<T> toTransformMany(A type);
}
