import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;

import java.io.FileOutputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassHierarchyResolver.ClassHierarchyInfo;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LineNumber;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Plant IN.jar OUT.jar [PLACE...]: calls the probe before these calls, or else before every third. */
public class Plant implements CodeTransform {
    private static List<Integer> chosen;
    private static int place;

    // Kotlin checks its parameters before the first line, where no frame can have one.
    private boolean hasLine;

    public static void main(String[] arguments) throws Exception {
        chosen = Arrays.stream(arguments).skip(2).map(Integer::valueOf).toList();
        ClassTransform planting = ClassTransform.transformingMethodBodies(CodeTransform.ofStateful(Plant::new));
        try (ZipFile in = new ZipFile(arguments[0]);
                URLClassLoader jar = new URLClassLoader(new URL[] {Path.of(arguments[0]).toUri().toURL()});
                ZipOutputStream out = new ZipOutputStream(new FileOutputStream(arguments[1]))) {
            // Stack maps are computed afresh, and may name optional libraries that the jar lacks.
            ClassHierarchyResolver hierarchy = ClassHierarchyResolver.ofResourceParsing(jar)
                    .orElse(_ -> ClassHierarchyInfo.ofClass(ConstantDescs.CD_Object))
                    .cached();
            ClassFile files = ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(hierarchy));
            for (ZipEntry entry : Collections.list(in.entries())) {
                byte[] bytes = in.getInputStream(entry).readAllBytes();
                out.putNextEntry(new ZipEntry(entry.getName()));
                out.write(entry.getName().endsWith(".class") ? files.transformClass(files.parse(bytes), planting) : bytes);
            }
        }
    }

    @Override
    public void accept(CodeBuilder code, CodeElement element) {
        hasLine |= element instanceof LineNumber;
        if (hasLine && element instanceof InvokeInstruction) {
            if (chosen.contains(++place) || chosen.isEmpty() && place % 3 == 0) {
                code.loadConstant(place).invokestatic(ClassDesc.of("lab.Probe"), "reach", MethodTypeDesc.of(CD_void, CD_int));
            }
        }
        code.with(element);
    }
}
