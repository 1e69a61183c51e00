package dev.shrinker;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.inject.Inject;
import org.gradle.api.DefaultTask;
import org.gradle.api.GradleException;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.FileSystemOperations;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.InputFile;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.Optional;
import org.gradle.api.tasks.OutputFile;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.process.ExecOperations;
import org.gradle.work.DisableCachingByDefault;

/** Turns a task's properties into a run of the binary. */
@DisableCachingByDefault(because = "each subclass decides")
public abstract class AbstractShrinkTask extends DefaultTask implements ShrinkerOptions {
    protected AbstractShrinkTask() {
        setGroup("build");
        getExecutable().from(Binary.locate(getProject()));
    }

    @InputFiles @PathSensitive(PathSensitivity.NONE)
    public abstract ConfigurableFileCollection getExecutable();

    @InputFiles @PathSensitive(PathSensitivity.NONE)
    public abstract ConfigurableFileCollection getLibraries();

    @InputFiles @PathSensitive(PathSensitivity.NONE)
    public abstract ConfigurableFileCollection getUsedBy();

    @Input @Optional
    public abstract Property<Integer> getMinApi();

    @InputFile @Optional @PathSensitive(PathSensitivity.NONE)
    public abstract RegularFileProperty getInputMapping();

    @OutputFile @Optional
    public abstract RegularFileProperty getMapping();

    @OutputFile @Optional
    public abstract RegularFileProperty getReport();

    @InputFile @Optional @PathSensitive(PathSensitivity.NONE)
    public abstract RegularFileProperty getKeystore();

    @Input @Optional
    public abstract Property<String> getKeyAlias();

    // Passwords do not change the output, and must not reach a build cache or a build scan.
    @Internal
    public abstract Property<String> getKeystorePassword();

    @Internal
    public abstract Property<String> getKeyPassword();

    @Inject
    protected abstract ExecOperations getExec();

    @Inject
    protected abstract FileSystemOperations getFileSystem();

    protected void shrink(File input, File output) {
        List<Object> command = new ArrayList<>(List.of(runnableBinary(), input, "-o", output));
        add(command, "--rules", getRules());
        add(command, "--lib", getLibraries());
        add(command, "--used-by", getUsedBy());
        add(command, "--skip", getSkip().get());
        add(command, "--disable", getDisable().get());
        add(command, "--min-api", getMinApi());
        add(command, "--input-mapping", getInputMapping());
        add(command, "--mapping", getMapping());
        add(command, "--report", getReport());
        add(command, "--keystore", getKeystore());
        add(command, "--ks-key-alias", getKeyAlias());
        if (getRename().getOrElse(false)) command.add("--rename");
        if (getCompleteRules().getOrElse(false)) command.add("--complete-rules");

        // Any user of the machine can read a command line.
        Map<String, String> secrets = new HashMap<>();
        addSecret(command, secrets, "--ks-pass", "SHRINKER_KS_PASS", getKeystorePassword());
        addSecret(command, secrets, "--key-pass", "SHRINKER_KEY_PASS", getKeyPassword());

        ByteArrayOutputStream said = new ByteArrayOutputStream();
        int status = getExec().exec(run -> {
            run.commandLine(command).environment(secrets);
            run.setErrorOutput(said).setIgnoreExitValue(true);
        }).getExitValue();
        String text = said.toString(StandardCharsets.UTF_8).stripTrailing();
        if (status != 0) throw new GradleException("shrinker ended with status " + status + ":\n" + text);
        getLogger().lifecycle(text);
    }

    private static void add(List<Object> command, String option, Iterable<?> values) {
        for (Object value : values) command.add(option + "=" + value);
    }

    private static void add(List<Object> command, String option, Provider<?> value) {
        if (value.isPresent()) add(command, option, List.of(value.get()));
    }

    private static void addSecret(
            List<Object> command, Map<String, String> secrets, String option, String variable, Provider<String> value) {
        if (!value.isPresent()) return;
        command.add(option + "=env:" + variable);
        secrets.put(variable, value.get());
    }

    /** A file from a repository has no execute permission, and Gradle's cache is not ours to change. */
    private File runnableBinary() {
        if (getExecutable().isEmpty()) throw new GradleException(Binary.notFound());
        File binary = getExecutable().getSingleFile();
        if (!binary.isFile()) throw new GradleException(binary + " does not exist. Is " + Binary.PROPERTY + " right?");
        if (binary.canExecute()) return binary;
        getFileSystem().copy(copy -> copy.from(binary).into(getTemporaryDir()));
        File copy = new File(getTemporaryDir(), binary.getName());
        if (!copy.setExecutable(true)) throw new GradleException("Cannot make " + copy + " executable.");
        return copy;
    }
}
