<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId>
  <artifactId>robolectric</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
    </dependency>
    <dependency>
      <groupId>org.robolectric</groupId><artifactId>robolectric</artifactId><version>4.18.1</version>
      <!-- These are not on Maven Central. -->
      <exclusions>
        <exclusion><groupId>androidx.test</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>androidx.test.espresso</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.robolectric</groupId><artifactId>android-all-instrumented</artifactId><version>15-robolectric-14663667-2-i7</version>
    </dependency>
    <dependency>
      <groupId>de.femtopedia.dex2jar</groupId><artifactId>dex-translator</artifactId><version>2.4.22</version>
    </dependency>
  </dependencies>
</project>
