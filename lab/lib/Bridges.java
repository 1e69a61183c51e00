import java.lang.classfile.ClassFile;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.reflect.AccessFlag;
import java.util.Collections;
import java.util.zip.ZipFile;

/** Bridges IN.jar: prints the class, name and line of each bridge method that calls {@code super}. */
public class Bridges {
    public static void main(String[] arguments) throws Exception {
        try (var jar = new ZipFile(arguments[0])) {
            for (var entry : Collections.list(jar.entries())) {
                if (!entry.getName().endsWith(".class")) continue;
                var model = ClassFile.of().parse(jar.getInputStream(entry).readAllBytes());
                for (var method : model.methods()) {
                    if (!method.flags().has(AccessFlag.BRIDGE) || method.code().isEmpty()) continue;
                    int line = 0;
                    for (var element : method.code().get()) {
                        if (element instanceof LineNumber number) line = number.line();
                        if (element instanceof InvokeInstruction call && call.opcode() == Opcode.INVOKESPECIAL) {
                            String holder = model.thisClass().asInternalName().replace('/', '.');
                            IO.println(holder + " " + method.methodName() + " " + line);
                        }
                    }
                }
            }
        }
    }
}
