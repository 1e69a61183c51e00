package dev.shrinker.sample;

import android.app.Activity;
import android.os.Bundle;
import android.util.Log;
import android.view.View;
import android.widget.TextView;

public class BounceActivity extends Activity {
    private static final String TAG = "Bounce";
    private final Ball ball = new Ball();

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        Log.d(TAG, "created with " + state);
        setContentView(R.layout.bounce);
    }

    /** Named only by the layout. */
    public void onStep(View button) {
        ball.step();
        Log.v(TAG, "bounces so far: " + ball.bounces);
        ((TextView) findViewById(R.id.position)).setText(ball.describe());
    }
}
