pluginManagement {
    includeBuild("..")
    repositories {
        google()
        mavenCentral()
    }
}

dependencyResolutionManagement.repositories {
    google()
    mavenCentral()
}

rootProject.name = "bounce"
