package dev.shrinker;

import java.io.File;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.CacheableTask;
import org.gradle.api.tasks.InputFile;
import org.gradle.api.tasks.OutputFile;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.api.tasks.TaskAction;

/** Shrinks one APK, bundle, dex file or archive of dex files. */
@CacheableTask
public abstract class ShrinkTask extends AbstractShrinkTask {
    public ShrinkTask() {
        // Left to itself the binary would write this mapping unseen, and the build cache would lose it.
        Provider<Boolean> implied = getProject().provider(() ->
                getRename().getOrElse(false) || getCompleteRules().getOrElse(false) || getInputMapping().isPresent());
        Provider<File> beside = getOutput().getLocationOnly()
                .map(output -> new File(output.toString().replaceFirst("\\.\\w+$", "") + ".mapping.txt"));
        getMapping().convention(getProject().getLayout().file(implied.flatMap(it -> beside.map(file -> it ? file : null))));
    }

    @InputFile @PathSensitive(PathSensitivity.NONE)
    public abstract RegularFileProperty getInput();

    @OutputFile
    public abstract RegularFileProperty getOutput();

    @TaskAction
    public void run() {
        shrink(getInput().get().getAsFile(), getOutput().get().getAsFile());
    }
}
