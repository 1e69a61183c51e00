// The sample app, built by the real Android Gradle plugin. Needs an Android SDK and Google's repository.
plugins {
    id("com.android.application") version "9.0.0"
    id("dev.shrinker")
}

val sample = file("../../testdata/sample")

android {
    namespace = "dev.shrinker.sample"
    compileSdk = 35
    defaultConfig.minSdk = 24
    sourceSets.named("main") {
        java.directories.add("$sample/src")
        res.directories.add("$sample/res")
    }
    buildTypes.named("release") { signingConfig = signingConfigs.getByName("debug") }
}

shrinker {
    rules.from("$sample/rules.pro")
}
