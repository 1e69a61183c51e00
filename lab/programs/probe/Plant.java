import java.io.FileOutputStream;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import jdk.internal.org.objectweb.asm.ClassReader;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Opcodes;
import jdk.internal.org.objectweb.asm.tree.AbstractInsnNode;
import jdk.internal.org.objectweb.asm.tree.ClassNode;
import jdk.internal.org.objectweb.asm.tree.LdcInsnNode;
import jdk.internal.org.objectweb.asm.tree.LineNumberNode;
import jdk.internal.org.objectweb.asm.tree.MethodInsnNode;
import jdk.internal.org.objectweb.asm.tree.MethodNode;

/** Plant IN.jar OUT.jar [PLACE...]: calls the probe before these calls, or else before every third. */
public class Plant {
    private static int place;

    public static void main(String[] arguments) throws Exception {
        List<Integer> chosen = Arrays.stream(arguments).skip(2).map(Integer::valueOf).toList();
        try (ZipFile in = new ZipFile(arguments[0]);
                ZipOutputStream out = new ZipOutputStream(new FileOutputStream(arguments[1]))) {
            for (ZipEntry entry : Collections.list(in.entries())) {
                byte[] bytes = in.getInputStream(entry).readAllBytes();
                out.putNextEntry(new ZipEntry(entry.getName()));
                out.write(entry.getName().endsWith(".class") ? plant(bytes, chosen) : bytes);
            }
        }
    }

    private static byte[] plant(byte[] bytes, List<Integer> chosen) {
        ClassNode tree = new ClassNode();
        new ClassReader(bytes).accept(tree, 0);
        for (MethodNode method : tree.methods) {
            // Kotlin checks its parameters before the first line, where no frame can have one.
            boolean hasLine = false;
            for (AbstractInsnNode call : method.instructions.toArray()) {
                hasLine |= call instanceof LineNumberNode;
                if (!hasLine || !(call instanceof MethodInsnNode)) {
                    continue;
                }
                if (chosen.contains(++place) || chosen.isEmpty() && place % 3 == 0) {
                    method.instructions.insertBefore(call, new LdcInsnNode(place));
                    method.instructions.insertBefore(
                            call, new MethodInsnNode(Opcodes.INVOKESTATIC, "lab/Probe", "reach", "(I)V"));
                }
            }
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        tree.accept(writer);
        return writer.toByteArray();
    }
}
