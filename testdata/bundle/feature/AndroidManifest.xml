<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.demo" split="feature">
    <uses-sdk android:minSdkVersion="21" android:targetSdkVersion="34" />
    <application>
        <activity android:name="org.demo.feature.Extra" android:exported="false" />
    </application>
</manifest>
