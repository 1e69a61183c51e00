package dev.shrinker;

import java.util.function.BiConsumer;
import org.gradle.api.GradleException;
import org.gradle.api.Project;
import org.gradle.api.Task;
import org.gradle.api.file.RegularFile;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.TaskProvider;

/**
 * Hands our mapping to the tasks that would upload R8's. AGP's own mapping artifact cannot be replaced instead:
 * packaging may read it, and we come after packaging.
 */
final class CrashReporters {
    private CrashReporters() {}

    static void redirect(Project project, String variant, boolean ranR8, TaskProvider<? extends AbstractShrinkTask> apks,
            TaskProvider<? extends AbstractShrinkTask> bundle) {
        boolean shipsBundle = project.getGradle().getStartParameter().getTaskNames().stream()
                .anyMatch(name -> name.matches("(?i)(.*:)?[^:]*bundle[^:]*"));
        Provider<RegularFile> mapping = (shipsBundle ? bundle : apks).flatMap(AbstractShrinkTask::getMapping);
        // By then the reporters' plugins have seen the variant too.
        project.afterEvaluate(done -> {
            boolean crashlytics = configure(project, "uploadCrashlyticsMappingFile" + variant, "mergedMappingFile",
                    (task, property) -> ((RegularFileProperty) task.property(property)).set(mapping));
            configure(project, "uploadSentryProguardMappings" + variant, "mappingsFiles", (task, property) -> {
                var files = project.files(mapping);
                task.dependsOn(files).setProperty(property, project.provider(() -> files));
            });
            if (!crashlytics && !ranR8 && project.getPluginManager().hasPlugin("com.google.firebase.crashlytics")) {
                project.getLogger().warn("Crashlytics uploads no mapping while isMinifyEnabled is false, so the traces of {} "
                        + "will be unreadable. Turn it on, or turn off rename and completeRules in the shrinker block.", variant);
            }
        });
    }

    private static boolean configure(Project project, String name, String property, BiConsumer<Task, String> setter) {
        if (!project.getTasks().getNames().contains(name)) return false;
        project.getTasks().named(name).configure(task -> {
            if (!task.hasProperty(property)) {
                throw new GradleException(name + " would upload R8's mapping, which no longer fits the app: it has no "
                        + property + " to replace. Crashlytics needs version 3 of its plugin.");
            }
            setter.accept(task, property);
        });
        return true;
    }
}
