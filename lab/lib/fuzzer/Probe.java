/**
 * Probe CLASS...: runs Main, then prints `unusable CLASS` for each class that failed to initialise.
 * Once an initialiser has failed, whether ART notices depends on what its interpreter has cached.
 */
public class Probe {
    public static void main(String[] classes) throws Exception {
        Class.forName("Main").getMethod("main", String[].class).invoke(null, (Object) new String[0]);
        for (String name : classes) {
            try {
                Class.forName(name);
            } catch (LinkageError e) {
                if (!(e instanceof ExceptionInInitializerError)) System.out.println("unusable " + name);
            }
        }
    }
}
