import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;

/**
 * Prints a baseline profile as AndroidX's installer reads it for each Android version, one dex file a line.
 * The installer's classes are package-private and come from a corpus app, hence the reflection.
 */
public class ProfileDump {
    private static final String PACKAGE = "androidx.profileinstaller.";

    public static void main(String[] arguments) throws Exception {
        for (String name : new String[] {"V001_N", "V005_O", "V009_O_MR1", "V010_P", "V015_S"}) {
            Object version = field("ProfileVersion", name, null);
            InputStream profile = new FileInputStream(arguments[0]);
            InputStream metadata = new FileInputStream(arguments[0] + "m");
            Object read = call("readProfile", profile, header(profile, "MAGIC_PROF"), "base.apk");
            Object[] files = (Object[]) call("readMeta", metadata, header(metadata, "MAGIC_PROFM"), version, read);
            if (!(Boolean) call("transcodeAndWriteBody", new ByteArrayOutputStream(), version, files)) {
                throw new AssertionError("cannot transcode for " + name);
            }
            for (Object file : files) {
                StringBuilder line = new StringBuilder(name);
                for (String part : new String[] {"dexName", "dexChecksum", "numMethodIds", "mTypeIdCount", "methods"}) {
                    line.append('\t').append(field("DexProfileData", part, file));
                }
                System.out.println(line + "\t" + Arrays.toString((int[]) field("DexProfileData", "classes", file)));
            }
        }
    }

    private static Object header(InputStream input, String magic) throws Exception {
        return call("readHeader", input, field("ProfileTranscoder", magic, null));
    }

    private static Object field(String owner, String name, Object instance) throws Exception {
        Field field = Class.forName(PACKAGE + owner).getDeclaredField(name);
        field.setAccessible(true);
        return field.get(instance);
    }

    private static Object call(String name, Object... arguments) throws Exception {
        for (Method method : Class.forName(PACKAGE + "ProfileTranscoder").getDeclaredMethods()) {
            if (method.getName().equals(name)) {
                method.setAccessible(true);
                return method.invoke(null, arguments);
            }
        }
        throw new NoSuchMethodException(name);
    }
}
