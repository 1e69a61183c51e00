package standin;

import com.android.build.api.artifact.Artifacts;
import com.android.build.api.artifact.SingleArtifact;
import com.android.build.api.dsl.SdkComponents;
import com.android.build.api.variant.*;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import kotlin.Pair;
import org.gradle.api.Action;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.file.RegularFile;
import org.gradle.api.provider.ListProperty;

/** Makes a variant of each build type once the project is evaluated, with assemble and bundle tasks. */
public class StandInPlugin implements Plugin<Project>, ApplicationAndroidComponentsExtension {
    private final List<Action<ApplicationVariant>> callbacks = new ArrayList<>();
    private Project project;
    private Android android;

    @Override
    public void apply(Project project) {
        this.project = project;
        android = new Android(project);
        project.getExtensions().add("android", android);
        project.getExtensions().add(ApplicationAndroidComponentsExtension.class, "androidComponents", this);
        project.getConfigurations().create("implementation");
        project.afterEvaluate(done -> android.buildTypes.forEach(this::createVariant));
    }

    @Override public SdkComponents getSdkComponents() { return () -> files(android.bootClasspath); }
    @Override public VariantSelector selector() { return () -> null; }
    @Override public void onVariants(VariantSelector all, Action<ApplicationVariant> action) { callbacks.add(action); }

    private ListProperty<RegularFile> files(File file) {
        ListProperty<RegularFile> files = project.getObjects().listProperty(RegularFile.class);
        if (file != null) files.add(project.getLayout().getProjectDirectory().file(file.getPath()));
        return files;
    }

    private void createVariant(Android.Config type) {
        String suffix = Character.toUpperCase(type.name.charAt(0)) + type.name.substring(1);
        StandInArtifacts artifacts = new StandInArtifacts(project, suffix), tests = new StandInArtifacts(project, suffix);
        artifacts.produce(SingleArtifact.APK.INSTANCE, "package", android.apk);
        artifacts.produce(SingleArtifact.BUNDLE.INSTANCE, "signBundle", android.bundle);
        artifacts.produce(SingleArtifact.OBFUSCATION_MAPPING_FILE.INSTANCE, "minify", android.mapping);
        tests.produce(SingleArtifact.APK.INSTANCE, "packageAndroidTest", android.testApk);
        ApplicationVariant variant = new ApplicationVariant() {
            @Override public String getName() { return type.name; }
            @Override public String getBuildType() { return type.name; }
            @Override public String getFlavorName() { return ""; }
            @Override public List<Pair<String, String>> getProductFlavors() { return List.of(); }
            @Override public boolean isMinifyEnabled() { return type.minifyEnabled; }
            @Override public AndroidVersion getMinSdk() { return () -> 24; }
            @Override public AndroidTest getAndroidTest() { return android.testApk == null ? null : () -> tests; }
            @Override public Artifacts getArtifacts() { return artifacts; }
            @Override public Configuration getRuntimeConfiguration() { return project.getConfigurations().getByName("implementation"); }
            @Override public ListProperty<RegularFile> getProguardFiles() { return files(android.proguardFile); }
        };
        callbacks.forEach(callback -> callback.execute(variant));
        project.getTasks().register("assemble" + suffix, task -> task.dependsOn(artifacts.get(SingleArtifact.APK.INSTANCE)));
        project.getTasks().register("bundle" + suffix, task -> task.dependsOn(artifacts.get(SingleArtifact.BUNDLE.INSTANCE)));
    }
}
