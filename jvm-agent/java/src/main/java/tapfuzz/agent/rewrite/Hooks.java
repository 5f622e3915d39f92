package tapfuzz.agent.rewrite;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.MethodInsnNode;
import tapfuzz.runtime.hooks.Hook;
import tapfuzz.runtime.hooks.NumberHooks;
import tapfuzz.runtime.hooks.ObjectHooks;
import tapfuzz.runtime.hooks.ParseHooks;
import tapfuzz.runtime.hooks.StringHooks;

/** The hooks by the calls that they observe, each checked against those calls. */
public final class Hooks {
  /** A hook as it applies to one method. */
  static final class Binding {
    final Hook.Kind kind;
    final boolean hasReceiver;
    private final Method hook;

    Binding(Method hook, Hook.Kind kind, boolean hasReceiver) {
      this.hook = hook;
      this.kind = kind;
      this.hasReceiver = hasReceiver;
    }

    MethodInsnNode invocation() {
      String owner = Type.getInternalName(hook.getDeclaringClass());
      String descriptor = Type.getMethodDescriptor(hook);
      return new MethodInsnNode(Opcodes.INVOKESTATIC, owner, hook.getName(), descriptor, false);
    }
  }

  private final Map<String, Binding> bindings = new HashMap<>();

  public static Hooks standard() {
    return new Hooks(StringHooks.class, ObjectHooks.class, NumberHooks.class, ParseHooks.class);
  }

  Hooks(Class<?>... holders) {
    for (Class<?> holder : holders) {
      for (Method method : holder.getDeclaredMethods()) {
        Hook hook = method.getAnnotation(Hook.class);
        if (hook != null) {
          for (String observed : hook.methods()) {
            bind(observed, new Binding(method, hook.kind(), true));
          }
          for (String observed : hook.functions()) {
            bind(observed, new Binding(method, hook.kind(), false));
          }
        }
      }
    }
  }

  /** The hook for a call, or null. */
  Binding of(MethodInsnNode call) {
    Binding binding = bindings.get(call.owner + '.' + call.name + call.desc);
    boolean hasReceiver = call.getOpcode() != Opcodes.INVOKESTATIC && !call.name.equals("<init>");
    return binding != null && binding.hasReceiver == hasReceiver ? binding : null;
  }

  private void bind(String observed, Binding binding) {
    String descriptor = observed.substring(observed.indexOf('('));
    List<Type> wanted = new ArrayList<>();
    if (binding.kind.runsAfter) {
      wanted.add(Type.getReturnType(descriptor));
    }
    if (binding.hasReceiver) {
      wanted.add(Type.getObjectType(observed.substring(0, observed.indexOf('.'))));
    }
    wanted.addAll(Arrays.asList(Type.getArgumentTypes(descriptor)));
    wanted.add(Type.INT_TYPE);
    if (!accepts(binding.hook, wanted)) {
      throw new IllegalArgumentException(
          binding.hook + " must be public static void and take " + wanted + " for " + observed);
    }
    if (bindings.put(observed, binding) != null) {
      throw new IllegalArgumentException(observed + " has two hooks");
    }
  }

  private static boolean accepts(Method hook, List<Type> wanted) {
    Class<?>[] parameters = hook.getParameterTypes();
    boolean fits =
        Modifier.isPublic(hook.getModifiers())
            && Modifier.isStatic(hook.getModifiers())
            && hook.getReturnType() == void.class
            && parameters.length == wanted.size();
    for (int i = 0; fits && i < parameters.length; i++) {
      boolean isReference = wanted.get(i).getSort() >= Type.ARRAY;
      fits =
          Type.getType(parameters[i]).equals(wanted.get(i))
              || (isReference && parameters[i] == Object.class);
    }
    return fits;
  }
}
