<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android">
    <org.demo.Gauge android:onClick="tap" android:tag="@string/behavior" />
    <view class="org.demo.Home$Inner" />
</LinearLayout>
