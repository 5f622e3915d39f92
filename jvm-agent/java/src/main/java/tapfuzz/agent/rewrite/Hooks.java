package tapfuzz.agent.rewrite;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.MethodInsnNode;
import tapfuzz.runtime.Feature;
import tapfuzz.runtime.hooks.CollectionHooks;
import tapfuzz.runtime.hooks.ConverterHooks;
import tapfuzz.runtime.hooks.DeserializerHooks;
import tapfuzz.runtime.hooks.ExitHooks;
import tapfuzz.runtime.hooks.Hook;
import tapfuzz.runtime.hooks.InputHooks;
import tapfuzz.runtime.hooks.JsonReadHooks;
import tapfuzz.runtime.hooks.JsonTreeHooks;
import tapfuzz.runtime.hooks.NumberHooks;
import tapfuzz.runtime.hooks.ObjectHooks;
import tapfuzz.runtime.hooks.ParseHooks;
import tapfuzz.runtime.hooks.ReflectionHooks;
import tapfuzz.runtime.hooks.RegexHooks;
import tapfuzz.runtime.hooks.ReplyHooks;
import tapfuzz.runtime.hooks.RouteHooks;
import tapfuzz.runtime.hooks.SchedulingHooks;
import tapfuzz.runtime.hooks.SleepHooks;
import tapfuzz.runtime.hooks.StringHooks;
import tapfuzz.runtime.hooks.StringLibraryHooks;
import tapfuzz.runtime.hooks.TaskHooks;
import tapfuzz.runtime.hooks.TimeHooks;
import tapfuzz.runtime.hooks.ValidationHooks;
import tapfuzz.runtime.hooks.XmlHooks;

/** The hooks by the methods that they observe. */
public final class Hooks {
  /** A hook as it applies to the instance methods of a name, or to the static ones. */
  static final class Binding {
    final Hook.Kind kind;
    final boolean hasReceiver;

    /** How many of the method's arguments it takes. */
    final int arguments;

    final Method hook;
    private final boolean takesMore;
    private final Type[] parameters;

    Binding(Method hook, Hook declared, boolean hasReceiver) {
      this.hook = hook;
      this.hasReceiver = hasReceiver;
      kind = declared.kind();
      takesMore = declared.more();
      parameters = Type.getArgumentTypes(hook);
      int last = parameters.length - (kind.outcomes > 0 ? 1 : 0);
      arguments = last - (kind.runsAfter ? 1 : 0) - (hasReceiver ? 1 : 0);
      boolean adjusts = kind == Hook.Kind.ADJUST && arguments > 0;
      if (arguments < 0
          || !Modifier.isPublic(hook.getModifiers())
          || !Modifier.isStatic(hook.getModifiers())
          || !Type.getReturnType(hook).equals(adjusts ? parameters[last - 1] : Type.VOID_TYPE)
          || (kind.outcomes > 0 && !parameters[last].equals(Type.INT_TYPE))) {
        throw new IllegalArgumentException(hook + " does not have the form of a " + kind + " hook");
      }
    }

    MethodInsnNode invocation() {
      String owner = Type.getInternalName(hook.getDeclaringClass());
      String descriptor = Type.getMethodDescriptor(hook);
      return new MethodInsnNode(Opcodes.INVOKESTATIC, owner, hook.getName(), descriptor, false);
    }

    private boolean fits(String descriptor) {
      Type[] given = Type.getArgumentTypes(descriptor);
      boolean fits =
          (takesMore ? given.length >= arguments : given.length == arguments)
              && (!kind.runsAfter || takes(0, Type.getReturnType(descriptor)))
              && (kind != Hook.Kind.REPLACE || descriptor.endsWith("V"));
      int first = (kind.runsAfter ? 1 : 0) + (hasReceiver ? 1 : 0);
      for (int i = 0; fits && i < arguments; i++) {
        fits = takes(first + i, given[i]);
      }
      return fits;
    }

    private boolean takes(int parameter, Type given) {
      boolean isAny = parameters[parameter].equals(Code.OBJECT);
      return parameters[parameter].equals(given) || (isAny && given.getSort() >= Type.ARRAY);
    }
  }

  private final Map<String, List<Binding>> beside = new HashMap<>();
  private final Map<String, List<Binding>> inside = new HashMap<>();
  private final Set<String> entered = new HashSet<>();

  /** Those of the features that are on. */
  public static Hooks standard() {
    Hooks hooks = new Hooks(ObjectHooks.class);
    hooks.add(TaskHooks.class);
    hooks.add(Feature.STRINGS, StringHooks.class, StringLibraryHooks.class);
    hooks.add(Feature.COMPARISONS, NumberHooks.class);
    hooks.add(Feature.REGEX, RegexHooks.class);
    hooks.add(Feature.PARSING, ParseHooks.class, TimeHooks.class);
    hooks.add(Feature.COLLECTIONS, CollectionHooks.class);
    hooks.add(Feature.REFLECTION, ReflectionHooks.class);
    hooks.add(Feature.INPUTS, InputHooks.class, ReplyHooks.class);
    hooks.add(Feature.ROUTES, RouteHooks.class);
    hooks.add(Feature.JSON, JsonReadHooks.class, JsonTreeHooks.class, DeserializerHooks.class);
    hooks.add(Feature.JSON, ConverterHooks.class, XmlHooks.class);
    hooks.add(Feature.VALIDATION, ValidationHooks.class);
    hooks.add(Feature.SLEEP, SleepHooks.class);
    hooks.add(Feature.SCHEDULING, SchedulingHooks.class);
    hooks.add(Feature.EXIT, ExitHooks.class);
    ReflectionHooks.use(hooks::ofReflected);
    return hooks;
  }

  Hooks(Class<?> holder) {
    add(holder);
  }

  /** Whether a hook goes inside a method of this class. */
  public boolean enters(String className) {
    return entered.contains(className);
  }

  /** The hooks to put round a call that the app makes. */
  List<Binding> of(MethodInsnNode call) {
    boolean hasReceiver = call.getOpcode() != Opcodes.INVOKESTATIC && !call.name.equals("<init>");
    List<Binding> named = fitting(beside, call.owner + '.' + call.name, call.desc, hasReceiver);
    return named.isEmpty() ? fitting(beside, "*." + call.name, call.desc, hasReceiver) : named;
  }

  /** The hooks to put into a library's method. */
  List<Binding> within(String owner, String name, String descriptor, boolean hasReceiver) {
    return fitting(inside, owner + '.' + name, descriptor, hasReceiver);
  }

  /** Each observed class and method, with its hooks. */
  Map<String, List<Binding>> all() {
    Map<String, List<Binding>> all = new HashMap<>(beside);
    all.putAll(inside);
    return all;
  }

  private Method ofReflected(Method method, boolean after) {
    boolean isStatic = Modifier.isStatic(method.getModifiers());
    int opcode = isStatic ? Opcodes.INVOKESTATIC : Opcodes.INVOKEVIRTUAL;
    String owner = Type.getInternalName(method.getDeclaringClass());
    String descriptor = Type.getMethodDescriptor(method);
    for (Binding binding : of(new MethodInsnNode(opcode, owner, method.getName(), descriptor))) {
      if (binding.kind.outcomes > 0
          && binding.kind.runsAfter == after
          && binding.hook.getDeclaringClass() != ReflectionHooks.class) {
        return binding.hook;
      }
    }
    return null;
  }

  private static List<Binding> fitting(
      Map<String, List<Binding>> table, String method, String descriptor, boolean hasReceiver) {
    List<Binding> named = table.get(method);
    if (named == null) {
      return Collections.emptyList();
    }
    List<Binding> fitting = new ArrayList<>();
    for (Binding binding : named) {
      if (binding.hasReceiver == hasReceiver && binding.fits(descriptor)) {
        fitting.add(binding);
      }
    }
    return fitting;
  }

  private void add(Feature feature, Class<?>... holders) {
    for (Class<?> holder : feature.isOn() ? holders : new Class<?>[0]) {
      add(holder);
    }
  }

  private void add(Class<?> holder) {
    // The order of hooks names their targets, and reflection keeps to none.
    Method[] methods = holder.getMethods();
    Arrays.sort(methods, Comparator.comparing(Method::getName));
    for (Method method : methods) {
      Hook hook = method.getAnnotation(Hook.class);
      if (hook != null && hook.methods().length > 0) {
        bind(hook.methods(), new Binding(method, hook, true));
      }
      if (hook != null && hook.functions().length > 0) {
        bind(hook.functions(), new Binding(method, hook, false));
      }
    }
  }

  private void bind(String[] patterns, Binding binding) {
    Set<String> methods = new HashSet<>();
    for (String pattern : patterns) {
      expand(pattern, methods);
    }
    for (String method : methods) {
      Map<String, List<Binding>> table = binding.kind.isInside ? inside : beside;
      table.putIfAbsent(method, new ArrayList<>());
      table.get(method).add(binding);
      if (binding.kind.isInside) {
        entered.add(method.substring(0, method.indexOf('.')));
      }
    }
  }

  /** Spells out the first pair of braces, as a shell would, and then the rest. */
  private static void expand(String pattern, Set<String> into) {
    int open = pattern.indexOf('{');
    if (open < 0) {
      into.add(pattern);
      return;
    }
    List<String> choices = new ArrayList<>();
    int end = open;
    for (int depth = 1, start = open + 1; depth > 0; ) {
      char c = pattern.charAt(++end);
      depth += c == '{' ? 1 : c == '}' ? -1 : 0;
      if (depth == 0 || (depth == 1 && c == ',')) {
        choices.add(pattern.substring(start, end));
        start = end + 1;
      }
    }
    for (String choice : choices) {
      expand(pattern.substring(0, open) + choice + pattern.substring(end + 1), into);
    }
  }
}
