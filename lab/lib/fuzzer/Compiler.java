import com.android.tools.r8.CompilationMode;
import java.nio.file.Path;
import java.util.Scanner;

/** Compiler CORE_CLASSES_JAR: builds a program for each line `MODE API FOLDER`, and answers with an empty line. */
class Compiler {
    public static void main(String[] args) {
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
            String[] request = lines.nextLine().split(" ", 3);
            CompilationMode mode = CompilationMode.valueOf(request[0]);
            new BuildRunTests(Path.of(args[0]), Path.of(request[2]), mode, Integer.parseInt(request[1])).run();
            System.out.println();
        }
    }
}
