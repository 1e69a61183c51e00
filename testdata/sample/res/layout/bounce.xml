<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android" android:orientation="vertical"
    android:layout_width="match_parent" android:layout_height="match_parent">
  <TextView android:id="@+id/position" android:layout_width="wrap_content" android:layout_height="wrap_content"/>
  <Button android:text="Step" android:onClick="onStep"
      android:layout_width="wrap_content" android:layout_height="wrap_content"/>
</LinearLayout>
