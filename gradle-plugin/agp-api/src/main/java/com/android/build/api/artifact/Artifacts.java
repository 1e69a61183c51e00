package com.android.build.api.artifact;

import org.gradle.api.Task;
import org.gradle.api.file.FileSystemLocation;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.TaskProvider;

public interface Artifacts {
    <T extends FileSystemLocation> Provider<T> get(SingleArtifact<T> type);
    <T extends Task> TaskBasedOperation<T> use(TaskProvider<T> task);
}
