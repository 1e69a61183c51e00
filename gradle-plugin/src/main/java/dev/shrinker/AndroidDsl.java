package dev.shrinker;

import java.io.File;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.codehaus.groovy.runtime.InvokerHelper;
import org.gradle.api.NamedDomainObjectCollection;
import org.gradle.api.Project;
import org.gradle.api.provider.Provider;

/**
 * What only the {@code android} block knows of a variant. It is read by property name, as a Groovy script would:
 * the names are stable, while the block's interfaces changed between AGP 8 and 9.
 */
record AndroidDsl(Project project, String buildType, List<String> flavors) {
    List<String> dynamicFeatures() {
        return ((Collection<?>) read(android(), "dynamicFeatures")).stream().map(Object::toString).toList();
    }

    /** Chooses the key as AGP does: Android Studio's, else the build type's, a flavor's or the default. */
    void configureSigning(AbstractShrinkTask task) {
        if (injected("store.file").isPresent()) {
            task.getKeystore().set(project.file(injected("store.file").get()));
            task.getKeystorePassword().set(injected("store.password"));
            task.getKeyAlias().set(injected("key.alias"));
            task.getKeyPassword().set(injected("key.password"));
            return;
        }
        List<Object> owners = new ArrayList<>(List.of(named("buildTypes", buildType)));
        flavors.forEach(flavor -> owners.add(named("productFlavors", flavor)));
        owners.add(read(android(), "defaultConfig"));
        Object config = owners.stream().map(it -> read(it, "signingConfig")).filter(Objects::nonNull).findFirst().orElse(null);
        if (config == null || read(config, "storeFile") == null) return;
        task.getKeystore().set((File) read(config, "storeFile"));
        task.getKeystorePassword().set((String) read(config, "storePassword"));
        task.getKeyAlias().set((String) read(config, "keyAlias"));
        task.getKeyPassword().set((String) read(config, "keyPassword"));
    }

    private Provider<String> injected(String name) {
        return project.getProviders().gradleProperty("android.injected.signing." + name);
    }

    private Object android() {
        return project.getExtensions().getByName("android");
    }

    private Object named(String container, String name) {
        return ((NamedDomainObjectCollection<?>) read(android(), container)).getByName(name);
    }

    private static Object read(Object owner, String property) {
        return InvokerHelper.getProperty(owner, property);
    }
}
