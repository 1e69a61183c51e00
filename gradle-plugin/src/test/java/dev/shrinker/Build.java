package dev.shrinker;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.gradle.testkit.runner.BuildResult;
import org.gradle.testkit.runner.GradleRunner;

/** A user's build in a folder of its own, with the plugins and the binary from the local repository. */
record Build(Path folder) {
    static final String VERSION = System.getProperty("version");
    static final Path CHECKOUT = Path.of(System.getProperty("checkout"));
    static final String REPOSITORY = "repositories { maven { url = uri('" + new File(System.getProperty("repository")).toURI() + "') } }";

    static Path binary() {
        return new File(System.getProperty("binaries")).listFiles()[0].toPath();
    }

    /** Its build cache is beside it, so that builds in sibling folders share it. */
    static Build in(Path folder) throws IOException {
        return new Build(Files.createDirectories(folder)).write("settings.gradle", """
                pluginManagement { %s }
                dependencyResolutionManagement { %s }
                buildCache.local.directory = file('../cache')
                """.formatted(REPOSITORY, REPOSITORY));
    }

    Build write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        Files.writeString(folder.resolve(name), text.replace("VERSION", VERSION));
        return this;
    }

    Build copy(Object source, String name) throws IOException {
        Files.copy(CHECKOUT.resolve(source.toString()), folder.resolve(name));
        return this;
    }

    long size(String name) throws IOException {
        return Files.size(folder.resolve(name));
    }

    GradleRunner runner(String... arguments) {
        List<String> all = new ArrayList<>(List.of("--build-cache", "--configuration-cache", "--warning-mode=fail"));
        all.addAll(List.of(arguments));
        return GradleRunner.create().withProjectDir(folder.toFile()).withArguments(all);
    }

    BuildResult run(String... arguments) {
        return runner(arguments).build();
    }
}
