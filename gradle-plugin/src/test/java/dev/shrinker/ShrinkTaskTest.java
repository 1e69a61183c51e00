package dev.shrinker;

import static org.gradle.testkit.runner.TaskOutcome.FROM_CACHE;
import static org.gradle.testkit.runner.TaskOutcome.SUCCESS;
import static org.gradle.testkit.runner.TaskOutcome.UP_TO_DATE;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.gradle.testkit.runner.BuildResult;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class ShrinkTaskTest {
    private static final String GROOVY = """
            plugins { id 'dev.shrinker' version 'VERSION' }
            tasks.register('shrink', dev.shrinker.ShrinkTask) {
                input = file('app.apk')
                output = layout.buildDirectory.file('small.apk')
                rules.from('rules.pro')
            }
            """;

    @Rule public final TemporaryFolder temporary = new TemporaryFolder();

    private Build build(String name) throws IOException {
        return Build.in(temporary.getRoot().toPath().resolve(name))
                .copy(System.getProperty("app"), "app.apk").copy("testdata/sample/rules.pro", "rules.pro");
    }

    private static void assertSays(BuildResult result, String text) {
        assertTrue(result.getOutput(), result.getOutput().contains(text));
    }

    @Test
    public void shrinksThenIsUpToDateThenComesFromTheCacheElsewhere() throws IOException {
        Build first = build("first place").write("build.gradle", GROOVY);
        assertEquals(SUCCESS, first.run("shrink").task(":shrink").getOutcome());
        assertTrue(first.size("build/small.apk") < first.size("app.apk"));

        BuildResult again = first.run("shrink");
        assertEquals(UP_TO_DATE, again.task(":shrink").getOutcome());
        assertSays(again, "Reusing configuration cache");

        Build second = build("second").write("build.gradle", GROOVY);
        assertEquals(FROM_CACHE, second.run("shrink").task(":shrink").getOutcome());
        assertEquals(first.size("build/small.apk"), second.size("build/small.apk"));
        assertEquals(SUCCESS, second.write("rules.pro", "").run("shrink").task(":shrink").getOutcome());
    }

    @Test
    public void kotlinScriptWithRenamingGetsAMapping() throws IOException {
        Build build = build("kotlin").write("build.gradle.kts", """
                plugins { id("dev.shrinker") version "VERSION" }
                tasks.register<dev.shrinker.ShrinkTask>("shrink") {
                    input = file("app.apk")
                    output = layout.buildDirectory.file("small.apk")
                    rename = true
                    skip.add("com.example.**")
                }
                """);
        build.run("shrink");
        assertTrue(Files.readString(build.folder().resolve("build/small.mapping.txt")).contains(" -> "));
    }

    @Test
    public void worksAsAnIncludedBuild() throws IOException {
        Build build = build("included").write("build.gradle", GROOVY.replace(" version 'VERSION'", ""))
                .write("settings.gradle", "pluginManagement { includeBuild('" + Build.CHECKOUT.resolve("gradle-plugin") + "') }");
        build.run("shrink", "-Pshrinker.executable=" + Build.binary());
        assertTrue(build.size("build/small.apk") < build.size("app.apk"));
    }

    @Test
    public void withoutTheArtifactLooksOnThePathAndThenSaysWhatToDo() throws IOException {
        Build build = build("path").write("build.gradle", GROOVY).write("settings.gradle", "pluginManagement { " + Build.REPOSITORY + " }");
        Map<String, String> environment = Map.of("PATH", build.folder() + ":/usr/bin:/bin");
        assertSays(build.runner("shrink").withEnvironment(environment).buildAndFail(), "There is no shrinker binary");

        Files.copy(Build.binary(), build.folder().resolve("shrinker"));
        assertEquals(SUCCESS, build.runner("shrink", "--rerun-tasks").withEnvironment(environment).build().task(":shrink").getOutcome());
    }

    @Test
    public void showsTheErrorOfTheBinary() throws IOException {
        Build build = build("bad").write("build.gradle", GROOVY).write("rules.pro", "-kepp class A");
        assertSays(build.runner("shrink").buildAndFail(), "-kepp");
    }
}
