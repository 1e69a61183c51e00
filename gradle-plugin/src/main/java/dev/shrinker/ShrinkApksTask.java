package dev.shrinker;

import com.android.build.api.artifact.ArtifactTransformationRequest;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.Arrays;
import org.gradle.api.GradleException;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.CacheableTask;
import org.gradle.api.tasks.InputDirectory;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.OutputDirectory;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.api.tasks.TaskAction;

/** Shrinks each APK of an Android variant: one, or one for each ABI split. */
@CacheableTask
public abstract class ShrinkApksTask extends AbstractShrinkTask {
    @InputDirectory @PathSensitive(PathSensitivity.RELATIVE)
    public abstract DirectoryProperty getInput();

    @OutputDirectory
    public abstract DirectoryProperty getOutput();

    @Internal
    public abstract Property<ArtifactTransformationRequest<ShrinkApksTask>> getRequest();

    @TaskAction
    public void run() {
        // AGP may hand us a folder that holds the APKs of other splits from an earlier build.
        getFileSystem().delete(stale -> stale.delete(getOutput().getAsFileTree().matching(it -> it.include("*.apk"))));
        byte[][] first = {null};
        getRequest().get().submit(this, built -> {
            File input = new File(built.getOutputFile());
            File output = getOutput().file(input.getName()).get().getAsFile();
            shrink(input, output);
            byte[] mapping = mapping();
            if (first[0] != null && !Arrays.equals(first[0], mapping)) {
                throw new GradleException(input.getName() + " needs another mapping than the variant's other APKs, as its "
                        + "native code names other classes. Keep those classes with a rule, or build a bundle.");
            }
            first[0] = mapping;
            return output;
        });
    }

    private byte[] mapping() {
        try {
            return getMapping().isPresent() ? Files.readAllBytes(getMapping().get().getAsFile().toPath()) : new byte[0];
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
