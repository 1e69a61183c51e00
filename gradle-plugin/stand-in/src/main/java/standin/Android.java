package standin;

import java.io.File;
import java.util.Set;
import java.util.TreeSet;
import org.gradle.api.NamedDomainObjectContainer;
import org.gradle.api.Project;

/** The {@code android} block: what our plugin reads of the real one, and the files that stand for built ones. */
public class Android {
    public static class Config {
        public final String name;
        public Signing signingConfig;
        public boolean minifyEnabled;

        public Config(String name) { this.name = name; }
        public String getName() { return name; }
    }

    public static class Signing {
        public File storeFile;
        public String storePassword, keyAlias, keyPassword;
    }

    public final NamedDomainObjectContainer<Config> buildTypes, productFlavors;
    public final Config defaultConfig = new Config("main");
    public final Set<String> dynamicFeatures = new TreeSet<>();
    public File apk, bundle, testApk, mapping, bootClasspath, proguardFile;

    public Android(Project project) {
        buildTypes = project.getObjects().domainObjectContainer(Config.class, Config::new);
        productFlavors = project.getObjects().domainObjectContainer(Config.class, Config::new);
        buildTypes.create("debug");
        buildTypes.create("release");
    }
}
