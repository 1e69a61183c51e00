package dev.shrinker;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.gradle.api.Project;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.provider.Provider;

/** Finds the shrinker binary. */
final class Binary {
    static final String PROPERTY = "shrinker.executable";

    private Binary() {}

    /** At most one file: the property's, else the published artifact, else the first on PATH. */
    static Provider<List<File>> locate(Project project) {
        File root = project.getRootDir();
        Provider<List<File>> named = project.getProviders().gradleProperty(PROPERTY)
                .map(path -> List.of(root.toPath().resolve(path).toFile()));
        Provider<String> path = project.getProviders().environmentVariable("PATH").orElse("");
        Configuration artifact = project.getConfigurations().detachedConfiguration(project.getDependencies().create(coordinates()));
        Provider<List<File>> found = artifact.getIncoming().artifactView(view -> view.lenient(true)).getFiles().getElements()
                .zip(path, (files, folders) -> files.isEmpty() ? onPath(folders) : List.of(files.iterator().next().getAsFile()));
        return named.orElse(found);
    }

    static String notFound() {
        return "There is no shrinker binary. Add a repository that has " + coordinates() + ", put shrinker on PATH, or set "
                + PROPERTY + "=/path/to/shrinker in gradle.properties.";
    }

    private static List<File> onPath(String folders) {
        String name = platform().startsWith("windows") ? "shrinker.exe" : "shrinker";
        return Arrays.stream(folders.split(File.pathSeparator)).map(folder -> new File(folder, name))
                .filter(file -> file.isFile() && file.canExecute()).limit(1).toList();
    }

    private static String platform() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
        return system + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
    }

    private static String coordinates() {
        try (InputStream version = Binary.class.getResourceAsStream("version.txt")) {
            return "dev.shrinker:shrinker:" + new String(version.readAllBytes(), StandardCharsets.UTF_8) + ":" + platform() + "@exe";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
