package dev.shrinker;

import com.android.build.api.artifact.ArtifactTransformationRequest;
import com.android.build.api.artifact.SingleArtifact;
import com.android.build.api.variant.ApplicationAndroidComponentsExtension;
import com.android.build.api.variant.ApplicationVariant;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.gradle.api.Project;
import org.gradle.api.attributes.Attribute;
import org.gradle.api.file.Directory;
import org.gradle.api.file.FileCollection;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.TaskProvider;

/** Puts shrinking tasks between one variant's packaging and all that uses its APKs and its bundle. */
final class AndroidWiring {
    private static final Attribute<String> ARTIFACT_TYPE = Attribute.of("artifactType", String.class);

    private final Project project;
    private final ShrinkerExtension extension;
    private final ApplicationAndroidComponentsExtension components;
    private final ApplicationVariant variant;
    private final AndroidDsl dsl;

    private AndroidWiring(Project project, ShrinkerExtension extension, ApplicationAndroidComponentsExtension components,
            ApplicationVariant variant) {
        this.project = project;
        this.extension = extension;
        this.components = components;
        this.variant = variant;
        this.dsl = new AndroidDsl(project, variant.getBuildType(), flavors());
    }

    static void install(Project project, ShrinkerExtension extension) {
        var components = project.getExtensions().getByType(ApplicationAndroidComponentsExtension.class);
        components.onVariants(components.selector().all(), variant -> {
            if (!Collections.disjoint(extension.getVariants().get(), List.of(variant.getName(), variant.getBuildType()))) {
                new AndroidWiring(project, extension, components, variant).wire();
            }
        });
    }

    private List<String> flavors() {
        return variant.getProductFlavors().stream().map(dimensionAndName -> dimensionAndName.getSecond()).toList();
    }

    private String suffix() {
        return Character.toUpperCase(variant.getName().charAt(0)) + variant.getName().substring(1);
    }

    private void wire() {
        TaskProvider<ShrinkApksTask> apks = register("Apk", ShrinkApksTask.class);
        ArtifactTransformationRequest<ShrinkApksTask> request = variant.getArtifacts().use(apks)
                .wiredWithDirectories(ShrinkApksTask::getInput, ShrinkApksTask::getOutput)
                .toTransformMany(SingleArtifact.APK.INSTANCE);
        apks.configure(task -> {
            task.getRequest().set(request);
            // A bundle holds its features, while their APKs are built apart and link to the base by name.
            for (String feature : dsl.dynamicFeatures()) task.getUsedBy().from(featureApks(feature));
        });

        TaskProvider<ShrinkTask> bundle = register("Bundle", ShrinkTask.class);
        variant.getArtifacts().use(bundle).wiredWithFiles(ShrinkTask::getInput, ShrinkTask::getOutput)
                .toTransform(SingleArtifact.BUNDLE.INSTANCE);

        if (writesMapping()) CrashReporters.redirect(project, suffix(), variant.isMinifyEnabled(), apks, bundle);
    }

    private boolean writesMapping() {
        return variant.isMinifyEnabled() || extension.getRename().getOrElse(false) || extension.getCompleteRules().getOrElse(false);
    }

    private <T extends AbstractShrinkTask> TaskProvider<T> register(String kind, Class<T> type) {
        return project.getTasks().register("shrinker" + suffix() + kind, type, task -> {
            task.setDescription("Shrinks the " + variant.getName() + " variant's " + kind.toLowerCase(Locale.ROOT) + ".");
            task.getRename().set(extension.getRename());
            task.getCompleteRules().set(extension.getCompleteRules());
            task.getSkip().set(extension.getSkip());
            task.getDisable().set(extension.getDisable());
            task.getMinApi().set(variant.getMinSdk().getApiLevel());
            task.getLibraries().from(components.getSdkComponents().getBootClasspath());
            task.getRules().from(extension.getRules(), variant.getProguardFiles(), sourceSetRules(), libraryRules());
            // It writes the file that getDefaultProguardFile() names.
            if (project.getTasks().getNames().contains("extractProguardFiles")) task.dependsOn("extractProguardFiles");
            if (variant.getAndroidTest() != null) {
                task.getUsedBy().from(apksIn(variant.getAndroidTest().getArtifacts().get(SingleArtifact.APK.INSTANCE)));
            }
            if (variant.isMinifyEnabled()) {
                task.getInputMapping().set(variant.getArtifacts().get(SingleArtifact.OBFUSCATION_MAPPING_FILE.INSTANCE));
            }
            Provider<Directory> results = project.getLayout().getBuildDirectory()
                    .dir("outputs/shrinker/" + variant.getName() + "/" + kind.toLowerCase(Locale.ROOT));
            if (writesMapping()) task.getMapping().set(results.map(folder -> folder.file("mapping.txt")));
            task.getReport().set(results.map(folder -> folder.file("report.html")));
            dsl.configureSigning(task);
        });
    }

    private FileCollection sourceSetRules() {
        Stream<String> sets = Stream.of("main", variant.getBuildType(), variant.getFlavorName(), variant.getName());
        String[] patterns = Stream.concat(sets, flavors().stream()).map(set -> set + "/keepRules/**/*.keep").toArray(String[]::new);
        return project.fileTree("src", tree -> tree.include(patterns));
    }

    /** AGP has no public name for the rules that libraries bring. */
    private FileCollection libraryRules() {
        return variant.getRuntimeConfiguration().getIncoming()
                .artifactView(view -> view.getAttributes().attribute(ARTIFACT_TYPE, "android-filtered-proguard-rules"))
                .getFiles().getAsFileTree();
    }

    private FileCollection featureApks(String path) {
        Provider<Directory> folder = project.project(path).getLayout().getBuildDirectory()
                .dir(String.join("/", "outputs/apk", flavors().isEmpty() ? "." : variant.getFlavorName(), variant.getBuildType()));
        return apksIn(project.files(folder).builtBy(path + ":package" + suffix()));
    }

    private FileCollection apksIn(Object folder) {
        return project.files(folder).getAsFileTree().matching(files -> files.include("*.apk"));
    }
}
