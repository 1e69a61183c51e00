<resources>
    <string name="behavior">org.demo.Behavior</string>
    <string-array name="names"><item>in an array</item></string-array>
    <plurals name="counts"><item quantity="one">in a plural</item></plurals>
    <style name="Plain" parent=""><item name="android:tag">in a style</item></style>
</resources>
