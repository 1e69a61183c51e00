<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.demo">
    <uses-sdk android:minSdkVersion="21" android:targetSdkVersion="34" />
    <application android:debuggable="true">
        <activity android:name=".Home" android:exported="true" />
    </application>
</manifest>
