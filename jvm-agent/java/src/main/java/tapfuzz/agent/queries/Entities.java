package tapfuzz.agent.queries;

import java.lang.instrument.Instrumentation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import tapfuzz.runtime.Throwables;
import tapfuzz.runtime.schema.Json;

/** The app's classes that are mapped to tables and collections. Read by {@code table.rs}. */
public final class Entities {
  private final Predicate<String> isApp;
  private final Instrumentation instrumentation;

  public Entities(Predicate<String> isApp, Instrumentation instrumentation) {
    this.isApp = isApp;
    this.instrumentation = instrumentation;
  }

  /** A JSON array. */
  public String describe() {
    List<Class<?>> classes = new ArrayList<>();
    for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
      if (isApp.test(loaded.getName())) {
        classes.add(loaded);
      }
    }
    classes.sort(Comparator.comparing(Class::getName));
    List<Map<String, Object>> entities = new ArrayList<>();
    for (Class<?> type : classes) {
      try {
        if (JpaEntity.is(type)) {
          entities.addAll(JpaEntity.describe(type));
        } else if (MongoEntity.is(type)) {
          entities.add(MongoEntity.describe(type));
        }
      } catch (RuntimeException | LinkageError unreadable) {
        // A member has a type that is not on the class path. The table's own constraints remain.
        Throwables.forget(unreadable);
      }
    }
    return Json.write(entities);
  }
}
