package lab;

import android.app.Activity;
import android.view.View;
import android.view.ViewGroup;
import android.widget.TextView;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.Test;
import org.junit.runner.JUnitCore;
import org.junit.runner.RunWith;
import org.junit.runner.notification.Failure;
import org.robolectric.ParameterizedRobolectricTestRunner;
import org.robolectric.Robolectric;
import org.robolectric.android.controller.ActivityController;
import org.robolectric.annotation.Config;
import org.robolectric.shadows.ShadowChoreographer;
import org.robolectric.shadows.ShadowLooper;

/** Starts each activity in activities.txt, and writes its view tree to trees/NAME or its exception to errors/NAME. */
@RunWith(ParameterizedRobolectricTestRunner.class)
@Config(sdk = 35)
public class Launch {
    @ParameterizedRobolectricTestRunner.Parameter
    public String name;

    @ParameterizedRobolectricTestRunner.Parameters(name = "{0}")
    public static List<Object[]> activities() throws Exception {
        return Files.readAllLines(Path.of("activities.txt")).stream().map(it -> new Object[] {it}).toList();
    }

    @Test
    public void start() throws Exception {
        // Otherwise an endless animation never lets the looper idle.
        ShadowChoreographer.setPaused(true);
        ActivityController<? extends Activity> controller =
                Robolectric.buildActivity(Class.forName(name).asSubclass(Activity.class)).setup();
        ShadowLooper.idleMainLooper(100, java.util.concurrent.TimeUnit.MILLISECONDS);
        StringBuilder tree = new StringBuilder();
        describe(controller.get().getWindow().getDecorView(), "", tree);
        controller.pause().stop().destroy();
        Files.writeString(Path.of("trees", name), tree);
    }

    /** An app's own view classes may be renamed, so each is told by the framework class that it extends. */
    private static void describe(View view, String indent, StringBuilder tree) {
        Class<?> type = view.getClass();
        while (!type.getName().matches("(android\\.(?!support)|com\\.android\\.internal\\.).*")) type = type.getSuperclass();
        tree.append(indent).append(type.getName()).append(String.format(" id=%x visibility=%d enabled=%b %dx%d",
                view.getId(), view.getVisibility(), view.isEnabled(), view.getWidth(), view.getHeight()));
        if (view instanceof TextView text) tree.append(" text=").append(text.getText().toString().replaceAll("[^ -~]", "?"));
        tree.append('\n');
        if (view instanceof ViewGroup group) {
            for (int i = 0; i < group.getChildCount(); i++) describe(group.getChildAt(i), indent + "  ", tree);
        }
    }

    public static void main(String[] args) throws Exception {
        for (Failure failure : new JUnitCore().run(Launch.class).getFailures()) {
            String activity = failure.getTestHeader().replaceAll(".*\\[(.*)\\].*", "$1");
            Files.writeString(Path.of("errors", activity), failure.getTrace());
        }
        System.exit(0);
    }
}
