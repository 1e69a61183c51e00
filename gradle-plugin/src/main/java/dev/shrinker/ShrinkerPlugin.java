package dev.shrinker;

import java.util.List;
import org.gradle.api.Plugin;
import org.gradle.api.Project;

/** Shrinks an Android application's release variants. In any other project it only provides {@link ShrinkTask}. */
public class ShrinkerPlugin implements Plugin<Project> {
    @Override
    public void apply(Project project) {
        ShrinkerExtension extension = project.getExtensions().create("shrinker", ShrinkerExtension.class);
        extension.getVariants().convention(List.of("release"));
        // In a class of its own, which loads only where AGP's classes exist.
        project.getPluginManager().withPlugin("com.android.application", agp -> AndroidWiring.install(project, extension));
    }
}
