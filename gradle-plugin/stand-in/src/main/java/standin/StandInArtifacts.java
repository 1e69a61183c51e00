package standin;

import com.android.build.api.artifact.*;
import com.android.build.api.variant.BuiltArtifact;
import java.io.File;
import java.util.HashMap;
import java.util.Map;
import kotlin.jvm.functions.Function1;
import org.gradle.api.Project;
import org.gradle.api.Task;
import org.gradle.api.file.*;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.Sync;
import org.gradle.api.tasks.TaskProvider;

/** As in AGP, a transform reads the artifact's latest producer and becomes the next one. */
class StandInArtifacts implements Artifacts {
    private final Map<Artifact<?>, Provider<? extends FileSystemLocation>> latest = new HashMap<>();
    private final Project project;
    private final String variant;

    StandInArtifacts(Project project, String variant) {
        this.project = project;
        this.variant = variant;
    }

    void produce(SingleArtifact<?> type, String verb, File file) {
        if (file == null) return;
        TaskProvider<Sync> copy = project.getTasks().register(verb + variant, Sync.class,
                task -> task.from(file).into(project.getLayout().getBuildDirectory().dir("intermediates/" + task.getName())));
        Provider<Directory> folder = project.getLayout().dir(copy.map(Sync::getDestinationDir));
        latest.put(type, type == SingleArtifact.APK.INSTANCE ? folder : folder.map(it -> it.file(file.getName())));
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T extends FileSystemLocation> Provider<T> get(SingleArtifact<T> type) {
        return (Provider<T>) latest.get(type);
    }

    @Override
    public <T extends Task> TaskBasedOperation<T> use(TaskProvider<T> provider) {
        DirectoryProperty build = project.getLayout().getBuildDirectory();
        return new TaskBasedOperation<>() {
            @Override
            public InAndOutDirectoryOperationRequest<T> wiredWithDirectories(
                    Function1<? super T, ? extends DirectoryProperty> in, Function1<? super T, ? extends DirectoryProperty> out) {
                return new InAndOutDirectoryOperationRequest<>() {
                    @Override
                    public <A extends Artifact.Single<Directory> & Artifact.ContainsMany & Artifact.Transformable>
                            ArtifactTransformationRequest<T> toTransformMany(A type) {
                        Provider<Directory> before = get(SingleArtifact.APK.INSTANCE);
                        provider.configure(task -> {
                            in.invoke(task).set(before);
                            out.invoke(task).set(build.dir("outputs/apk/" + variant));
                        });
                        latest.put(type, provider.flatMap(task -> out.invoke(task)));
                        return new Request<>(in);
                    }
                };
            }

            @Override
            public InAndOutFileOperationRequest wiredWithFiles(
                    Function1<? super T, ? extends RegularFileProperty> in, Function1<? super T, ? extends RegularFileProperty> out) {
                return new InAndOutFileOperationRequest() {
                    @Override
                    public <A extends Artifact.Single<RegularFile> & Artifact.Transformable> void toTransform(A type) {
                        Provider<RegularFile> before = get(SingleArtifact.BUNDLE.INSTANCE);
                        provider.configure(task -> {
                            in.invoke(task).set(before);
                            out.invoke(task).set(build.file("outputs/bundle/" + variant + "/app.aab"));
                        });
                        latest.put(type, provider.flatMap(task -> out.invoke(task)));
                    }
                };
            }
        };
    }

    /** Holds the function that it was given, as AGP's does, so the configuration cache must store that too. */
    private static class Request<T extends Task> implements ArtifactTransformationRequest<T> {
        private final Function1<? super T, ? extends DirectoryProperty> input;

        Request(Function1<? super T, ? extends DirectoryProperty> input) {
            this.input = input;
        }

        @Override
        public void submit(T task, Function1<? super BuiltArtifact, ? extends File> transformer) {
            for (File apk : input.invoke(task).getAsFileTree()) transformer.invoke((BuiltArtifact) apk::getPath);
        }
    }
}
