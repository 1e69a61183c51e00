package dev.shrinker;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.gradle.testkit.runner.BuildResult;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The wiring, against the stand-in for AGP. */
public class AndroidTest {
    private static final String PLUGINS = """
            plugins {
                id 'dev.shrinker' version 'VERSION'
                id 'com.android.application' version 'VERSION'
            }
            android.apk = file('base.apk')
            android.bundle = file('app.aab')
            """;
    private static final String PASSWORD = "open sesame";

    @Rule public final TemporaryFolder temporary = new TemporaryFolder();
    private Build build;

    @Before
    public void createProject() throws IOException {
        build = Build.in(temporary.getRoot().toPath().resolve("app"))
                .copy("testdata/bundle/base.apk", "base.apk").copy("testdata/bundle/app.aab", "app.aab");
    }

    private void succeeds(String... command) throws Exception {
        Process process = new ProcessBuilder(command).directory(build.folder().toFile()).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes());
        assertEquals(output, 0, process.waitFor());
    }

    /** The binary's command line, from a run with --info. */
    private static String command(BuildResult result) {
        return result.getOutput().lines().filter(line -> line.startsWith("Starting process") && line.contains(" -o ")).findFirst().orElseThrow();
    }

    @Test
    public void releaseIsShrunkAndSignedAndDebugIsLeftAlone() throws Exception {
        succeeds("keytool", "-genkeypair", "-keystore", "key.p12", "-storepass", PASSWORD, "-alias", "upload", "-keyalg", "RSA", "-dname", "CN=test");
        build.write("build.gradle", PLUGINS + """
                android.buildTypes.getByName('release').signingConfig = new standin.Android.Signing(
                    storeFile: file('key.p12'), storePassword: '%s', keyAlias: 'upload', keyPassword: '%s')
                """.formatted(PASSWORD, PASSWORD));
        BuildResult result = build.run("assembleDebug", "assembleRelease", "bundleRelease", "--info");
        assertNull(result.task(":shrinkerDebugApk"));
        assertFalse(result.getOutput().contains(PASSWORD));
        succeeds("apksigner", "verify", "build/outputs/apk/Release/base.apk");
        succeeds("jarsigner", "-verify", "-strict", "-keystore", "key.p12", "-storepass", PASSWORD, "build/outputs/bundle/Release/app.aab", "upload");
        assertTrue(build.size("build/outputs/shrinker/release/apk/report.html") > 0);
    }

    @Test
    public void passesOnWhatTheVariantKnows() throws Exception {
        for (String name : List.of("own.pro", "extra.pro", "src/main/keepRules/set.keep", "src/debug/keepRules/other.keep", "library/consumer.pro")) {
            build.write(name, "-dontwarn " + name.replace('/', '.'));
        }
        build.copy("testdata/sample/app.apk", "test.apk").copy("testdata/bundle/feature.apk", "feature.apk").copy("testdata/sample/app.apk", "boot.apk");
        build.write("settings.gradle", Files.readString(build.folder().resolve("settings.gradle")) + "include 'library', 'feature'\n");
        build.write("library/build.gradle", """
                configurations.consumable('default')
                artifacts.add('default', file('consumer.pro')) { type = 'android-filtered-proguard-rules' }
                """);
        build.write("feature/build.gradle", "tasks.register('packageRelease', Copy) { from '../feature.apk'; into 'build/outputs/apk/release' }");
        build.write("build.gradle", PLUGINS + """
                android.proguardFile = file('own.pro')
                android.testApk = file('test.apk')
                android.bootClasspath = file('boot.apk')
                android.dynamicFeatures.add(':feature')
                dependencies { implementation project(':library') }
                shrinker {
                    rules.from('extra.pro')
                    skip = ['com.example.**']
                    disable = ['shake']
                }
                """);
        String command = command(build.run("assembleRelease", "--info"));
        for (String part : List.of("own.pro", "extra.pro", "set.keep", "consumer.pro", "boot.apk", "test.apk", "feature.apk",
                "--min-api=24", "--skip=com.example.**", "--disable=shake")) {
            assertTrue(part + " is not in " + command, command.contains(part));
        }
        assertFalse(command, command.contains("other.keep") || command.contains("mapping"));
    }

    @Test
    public void crashReportersGetTheMappingOfWhatIsBuilt() throws Exception {
        build.write("r8.txt", "com.example.Original -> a.b:\n").write("build.gradle", PLUGINS + """
                android.mapping = file('r8.txt')
                android.buildTypes.getByName('release').minifyEnabled = true
                abstract class Crashlytics extends DefaultTask {
                    @InputFile abstract RegularFileProperty getMergedMappingFile()
                    @TaskAction void upload() { println "Crashlytics ${mergedMappingFile.get()}" }
                }
                abstract class Sentry extends DefaultTask {
                    @InputFiles Provider<FileCollection> mappingsFiles
                    @TaskAction void upload() { println "Sentry ${mappingsFiles.get().singleFile}" }
                }
                tasks.register('uploadCrashlyticsMappingFileRelease', Crashlytics) { mergedMappingFile = file('r8.txt') }
                tasks.register('uploadSentryProguardMappingsRelease', Sentry)
                """);
        for (String kind : List.of("apk", "bundle")) {
            BuildResult result = build.run(kind.equals("apk") ? "assembleRelease" : "bundleRelease",
                    "uploadCrashlyticsMappingFileRelease", "uploadSentryProguardMappingsRelease", "--info");
            assertTrue(command(result), command(result).matches(".*--input-mapping=\\S*r8.txt.*"));
            String mapping = " " + build.folder().toRealPath().resolve("build/outputs/shrinker/release/" + kind + "/mapping.txt");
            assertTrue(result.getOutput().contains("Crashlytics" + mapping) && result.getOutput().contains("Sentry" + mapping));
        }
    }

    @Test
    public void kotlinBlockChoosesVariantsAndRenaming() throws Exception {
        build.write("build.gradle.kts", PLUGINS.replaceAll("id '(.*?)'", "id('$1')").replace('\'', '"') + """
                shrinker {
                    variants = setOf("debug")
                    rename = true
                }
                """);
        assertNull(build.run("assembleDebug", "assembleRelease").task(":shrinkerReleaseApk"));
        assertTrue(build.size("build/outputs/shrinker/debug/apk/mapping.txt") > 0);
    }
}
