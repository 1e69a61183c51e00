import com.googlecode.d2j.dex.BaseDexExceptionHandler;
import com.googlecode.d2j.dex.ClassVisitorFactory;
import com.googlecode.d2j.dex.ExDex2Asm;
import com.googlecode.d2j.node.DexFileNode;
import com.googlecode.d2j.reader.BaseDexFileReader;
import com.googlecode.d2j.reader.DexFileReader;
import com.googlecode.d2j.reader.MultiDexFileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;

/** ToClasses APK REGEX OUT.jar: converts the classes whose descriptors match, with dex2jar. */
class ToClasses {
    public static void main(String[] args) throws IOException {
        BaseDexFileReader reader = MultiDexFileReader.open(Files.readAllBytes(Path.of(args[0])));
        DexFileNode file = new DexFileNode();
        List<String> names = reader.getClassNames();
        for (int i = 0; i < names.size(); i++) {
            if (names.get(i).matches(args[1])) reader.accept(file, i, DexFileReader.SKIP_DEBUG | DexFileReader.DONT_SANITIZE_NAMES);
        }
        try (ZipOutputStream jar = new ZipOutputStream(Files.newOutputStream(Path.of(args[2])))) {
            new ExDex2Asm(new BaseDexExceptionHandler()).convertDex(file, writingTo(jar));
        }
    }

    static ClassVisitorFactory writingTo(ZipOutputStream jar) {
        return name -> new ClassVisitor(Opcodes.ASM9, new ClassWriter(ClassWriter.COMPUTE_MAXS)) {
            /** Java 8 is the first version with default methods, and the last that lets any method set a final field. */
            @Override
            public void visit(int version, int access, String type, String signature, String parent, String[] interfaces) {
                super.visit(Opcodes.V1_8, access, type, signature, parent, interfaces);
            }

            @Override
            public void visitEnd() {
                try {
                    jar.putNextEntry(new ZipEntry(name + ".class"));
                    jar.write(((ClassWriter) cv).toByteArray());
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        };
    }
}
