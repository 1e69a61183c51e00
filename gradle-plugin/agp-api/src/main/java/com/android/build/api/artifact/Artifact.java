package com.android.build.api.artifact;

import org.gradle.api.file.FileSystemLocation;

public abstract class Artifact<T extends FileSystemLocation> {
    public interface ContainsMany {}

    public interface Transformable {}

    public abstract static class Single<T extends FileSystemLocation> extends Artifact<T> {}
}
