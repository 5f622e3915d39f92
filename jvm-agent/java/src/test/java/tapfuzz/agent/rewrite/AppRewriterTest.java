package tapfuzz.agent.rewrite;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Method;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import tapfuzz.runtime.Recording;
import tapfuzz.runtime.hooks.Hook;

class AppRewriterTest implements Opcodes {
  /** Each step takes 7 bytes, so these methods have 60 KB. */
  @ParameterizedTest
  @CsvSource({"Sparse, 100, only its lines are measured", "Dense, 8600, it is not measured"})
  void aHugeMethodRunsWithOneWarning(String name, int lines, String consequence) throws Exception {
    Recording recording = new Recording();
    Class<?> huge = new RewritingLoader(name).define(name, counter(name, 8600, lines));
    assertEquals(8601, huge.getMethod("count", int.class).invoke(null, 1));
    assertEquals(1, recording.mentions("too large"));
    assertEquals(
        1, recording.mentions(name + ".count is too large for all probes, so " + consequence));
    assertEquals(name.equals("Sparse") ? lines : 0, recording.records());
  }

  @Test
  void aClassMadeAtRunTimeIsLeftAlone() throws Exception {
    new Recording();
    RewritingLoader loader = new RewritingLoader("Made");
    loader.define("Made$Proxy$x1", counter("Made$Proxy$x1", 3, 0));
    assertEquals(0, loader.rewritten);
  }

  @Test
  void aHookMustHaveTheFormOfItsKind() {
    Exception refused = assertThrows(IllegalArgumentException.class, () -> new Hooks(Misfit.class));
    assertTrue(refused.getMessage().contains("does not have the form of a TEST hook"));
  }

  /** A misspelt name, or a parameter of the wrong type, would leave a hook unused. */
  @Test
  void eachHookOfTheJdkFitsAMethodThere() throws Exception {
    Hooks hooks = Hooks.standard();
    Set<Method> unused = new HashSet<>();
    Set<Method> used = new HashSet<>();
    for (Map.Entry<String, List<Hooks.Binding>> entry : hooks.all().entrySet()) {
      String[] names = entry.getKey().split("\\.");
      boolean isTooNew =
          names[0].startsWith("java/net/http/")
              && ClassLoader.getSystemResource("java/net/http/HttpClient.class") == null;
      if (!names[0].startsWith("java/") || isTooNew) {
        continue;
      }
      entry.getValue().forEach(binding -> unused.add(binding.hook));
      ClassNode owner = new ClassNode();
      new ClassReader(names[0]).accept(owner, ClassReader.SKIP_CODE);
      for (MethodNode method : owner.methods) {
        if (method.name.equals(names[1])) {
          boolean isStatic = (method.access & ACC_STATIC) != 0;
          int opcode = isStatic ? INVOKESTATIC : INVOKEVIRTUAL;
          hooks
              .of(new MethodInsnNode(opcode, names[0], names[1], method.desc))
              .forEach(binding -> used.add(binding.hook));
          hooks
              .within(names[0], names[1], method.desc, !isStatic)
              .forEach(binding -> used.add(binding.hook));
        }
      }
    }
    unused.removeAll(used);
    // These observe methods that older JDKs lack.
    unused.removeIf(hook -> hook.getName().matches("duration|isBlank|matchPredicate"));
    assertEquals(Collections.emptySet(), unused);
    assertTrue(used.size() > 40);
  }

  static final class Misfit {
    @Hook(kind = Hook.Kind.TEST, methods = "java/lang/String.isEmpty")
    public static void isEmpty(boolean result, String subject) {}
  }

  /** A class whose method repeats {@code if (n != 0) n++}, spread over the given lines. */
  private static byte[] counter(String name, int steps, int lines) {
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
    writer.visit(V1_8, ACC_PUBLIC, name, null, "java/lang/Object", null);
    MethodVisitor method = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "count", "(I)I", null, null);
    Label next = new Label();
    for (int step = 0; step < steps; step++) {
      method.visitLabel(next);
      if (step < lines) {
        method.visitLineNumber(step + 1, next);
      }
      next = new Label();
      method.visitVarInsn(ILOAD, 0);
      method.visitJumpInsn(IFEQ, next);
      method.visitIincInsn(0, 1);
    }
    method.visitLabel(next);
    method.visitVarInsn(ILOAD, 0);
    method.visitInsn(IRETURN);
    method.visitMaxs(0, 0);
    return writer.toByteArray();
  }
}
