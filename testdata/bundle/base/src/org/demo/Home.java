package org.demo;

import android.content.Context;
import android.util.AttributeSet;
import android.view.View;

public class Home extends android.app.Activity {
    public void tap(View view) {}

    public static class Inner extends View {
        public Inner(Context context, AttributeSet attributes) {
            super(context, attributes);
        }
    }
}

class Gauge extends View {
    public Gauge(Context context, AttributeSet attributes) {
        super(context, attributes);
    }
}

class Behavior {}

class Unused {}
