package dev.shrinker;

import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Optional;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;

/** What both the {@code shrinker} block and a task can set. Each is the command-line option of that name. */
public interface ShrinkerOptions {
    @InputFiles @PathSensitive(PathSensitivity.NAME_ONLY)
    ConfigurableFileCollection getRules();

    @Input @Optional
    Property<Boolean> getRename();

    @Input @Optional
    Property<Boolean> getCompleteRules();

    @Input
    ListProperty<String> getSkip();

    @Input
    ListProperty<String> getDisable();
}
