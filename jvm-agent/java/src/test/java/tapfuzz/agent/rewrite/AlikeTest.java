package tapfuzz.agent.rewrite;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.util.AbstractList;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import tapfuzz.programs.LibraryPrograms;
import tapfuzz.programs.Programs;
import tapfuzz.runtime.Recording;

/** Rewritten code returns and throws as the original does, for every pair of awkward values. */
class AlikeTest {
  private static final String PROGRAMS = "tapfuzz.programs.";

  /** What was called on the app's own objects. */
  private static final List<String> CALLS = new ArrayList<>();

  private static final Object[] VALUES = {
    null,
    "",
    "a",
    "A",
    "Aa",
    "BB",
    "12",
    "-",
    "+7",
    " 1.5f ",
    "1e400",
    "99999999999999999999",
    "\u0661",
    "\ud83d",
    new String(new char[3000]),
    "2024-02-30",
    "2024-02-28",
    "a,b;",
    "(",
    "%",
    "MONDAY",
    "{\"a\":[1,null],\"\":{}}",
    "[{}]",
    "{\"a\":[7]}",
    DayOfWeek.MONDAY,
    DayOfWeek.SUNDAY,
    LocalDate.MAX,
    LocalDate.of(2024, 2, 28),
    Instant.MIN,
    new Date(0),
    new SpyDate(),
    Optional.of(new SpyText()),
    new byte[] {-1},
    true,
    Collections.emptyList(),
    Arrays.asList("a", null, 1, new SpyText()),
    Collections.singletonMap("a", new SpyText()),
    new TreeMap<>(Collections.singletonMap(1, "a")),
    new SpyList(),
    Collections.unmodifiableList(new SpyList()),
    Collections.synchronizedList(Collections.unmodifiableList(new SpyList())),
    new SpyList().subList(0, 1),
    Collections.unmodifiableMap(new SpyMap()),
    new SpyMap().keySet(),
    new TreeSet<>(spySorted().navigableKeySet()).headSet("b"),
    spySorted().headMap("b").keySet(),
    new StringBuilder("a"),
    new SpyText(),
    new SpyDecimal(),
    Integer.MIN_VALUE,
    -1,
    0,
    1,
    2,
    3,
    4,
    Integer.MAX_VALUE,
    Long.MIN_VALUE,
    0L,
    Long.MAX_VALUE,
    Float.NaN,
    -0f,
    0f,
    Float.MAX_VALUE,
    Double.NaN,
    -0d,
    0d,
    Double.NEGATIVE_INFINITY,
    Double.MAX_VALUE,
    BigDecimal.ONE,
    new BigDecimal("1.0"),
    new BigDecimal("1e999999999"),
    BigInteger.TEN,
    BigInteger.TEN.pow(400)
  };

  @TestFactory
  Stream<DynamicTest> programs() throws Exception {
    return comparisons(Programs.class, new RewritingLoader(PROGRAMS));
  }

  @TestFactory
  Stream<DynamicTest> programsWithLibraries() throws Exception {
    RewritingLoader loader =
        new RewritingLoader(
            PROGRAMS, "com.fasterxml.", "com.google.gson.", "org.hibernate.", "javax.validation.");
    List<String> hooked = Arrays.asList("ObjectMapper", "ObjectReader", "Gson", "ConstraintTree");
    DynamicTest wereHooked =
        DynamicTest.dynamicTest(
            "hooks were placed",
            () -> assertTrue(loader.entered.containsAll(hooked), loader.entered.toString()));
    return Stream.concat(comparisons(LibraryPrograms.class, loader), Stream.of(wereHooked));
  }

  private static Stream<DynamicTest> comparisons(Class<?> programs, ClassLoader loader)
      throws Exception {
    new Recording();
    Class<?> rewritten = initialised(programs.getName(), loader);
    return Arrays.stream(programs.getMethods())
        .filter(method -> method.getDeclaringClass() == programs)
        .map(method -> DynamicTest.dynamicTest(method.getName(), () -> compare(method, rewritten)));
  }

  /** Bean Validation finds its provider through the thread's loader. */
  private static Class<?> initialised(String name, ClassLoader loader) throws Exception {
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      return Class.forName(name, true, loader);
    } finally {
      thread.setContextClassLoader(usual);
    }
  }

  private static void compare(Method original, Class<?> rewritten) throws Exception {
    Class<?>[] types = original.getParameterTypes();
    Method probed = rewritten.getMethod(original.getName(), types);
    for (Object a : valuesOf(types[0])) {
      for (Object b : valuesOf(types[1])) {
        if (a instanceof Collection || a instanceof Map) {
          // A view keeps some of its answers, and so makes fewer calls the second time.
          outcome(original, a, b);
        }
        Recording recording = new Recording();
        assertEquals(outcome(original, a, b), outcome(probed, a, b));
        assertTrue(recording.records() > 0);
      }
    }
  }

  private static List<Object> valuesOf(Class<?> type) {
    return Arrays.stream(VALUES)
        .filter(value -> value == null || type.isInstance(value))
        .collect(Collectors.toList());
  }

  private static String outcome(Method method, Object a, Object b) throws Exception {
    CALLS.clear();
    try {
      return method.invoke(null, a, b) + " after " + CALLS;
    } catch (InvocationTargetException failed) {
      StringBuilder outcome = new StringBuilder(failed.getCause() + " after " + CALLS);
      for (StackTraceElement frame : failed.getCause().getStackTrace()) {
        // The JIT may blame a null receiver on the callee, and a method reference gains a frame.
        if (frame.getClassName().startsWith(PROGRAMS)
            && !frame.getMethodName().startsWith("lambda$tapfuzz$")) {
          outcome.append(" at ").append(frame.getMethodName()).append(frame.getLineNumber());
          break;
        }
      }
      return outcome.toString();
    }
  }

  private static <T> T note(String call, T result) {
    CALLS.add(call);
    return result;
  }

  private static TreeMap<Object, Object> spySorted() {
    TreeMap<Object, Object> sorted =
        new TreeMap<>((a, b) -> note("compare", String.valueOf(a).compareTo(String.valueOf(b))));
    sorted.put("a", 1);
    return sorted;
  }

  private static final class SpyMap extends AbstractMap<String, String> {
    @Override
    public Set<Entry<String, String>> entrySet() {
      return note("entrySet", Collections.singletonMap("a", "b").entrySet());
    }
  }

  private static final class SpyText implements CharSequence {
    @Override
    public int length() {
      return note("length", 1);
    }

    @Override
    public char charAt(int index) {
      return note("charAt", 'a');
    }

    @Override
    public CharSequence subSequence(int start, int end) {
      return note("subSequence", this);
    }

    @Override
    public String toString() {
      return note("toString", "a");
    }

    @Override
    public boolean equals(Object other) {
      return note("equals", true);
    }

    @Override
    public int hashCode() {
      return note("hashCode", 0);
    }
  }

  private static final class SpyList extends AbstractList<Object> {
    @Override
    public Object get(int index) {
      return note("get", "a");
    }

    @Override
    public int size() {
      return note("size", 1);
    }
  }

  private static final class SpyDate extends Date {
    private static final long serialVersionUID = 1;

    SpyDate() {
      super(1);
    }

    @Override
    public long getTime() {
      return note("getTime", 1L);
    }
  }

  private static final class SpyDecimal extends BigDecimal {
    private static final long serialVersionUID = 1;

    SpyDecimal() {
      super(5);
    }

    @Override
    public double doubleValue() {
      return note("doubleValue", 5d);
    }

    @Override
    public BigInteger unscaledValue() {
      return note("unscaledValue", BigInteger.valueOf(5));
    }
  }
}
