package tapfuzz.agent.database;

import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import tapfuzz.runtime.Reflect;

/** What libraries remember of the database: blocks of ids, and caches. */
final class Memories {
  private static final int MOST = 4096;
  private static final List<WeakReference<Object>> holders = new CopyOnWriteArrayList<>();

  private Memories() {}

  /** Takes one holder or several. They are told apart without their own {@code equals}. */
  static void add(Object given) {
    if (given instanceof Iterable) {
      ((Iterable<?>) given).forEach(Memories::add);
      return;
    }
    for (WeakReference<Object> holder : holders) {
      if (holder.get() == given) {
        return;
      }
    }
    holders.removeIf(holder -> holder.get() == null);
    if (given != null && holders.size() < MOST && !isShared(given)) {
      holders.add(new WeakReference<>(given));
    }
  }

  /** A cache on a server of its own is not ours to empty. */
  private static boolean isShared(Object cache) {
    Object inner = Reflect.first(cache, "getNativeCache");
    String name = (inner == null ? cache : inner).getClass().getName();
    return name.matches("(?i).*(redis|memcache|hazelcast|couchbase|hotrod|geode).*");
  }

  /** Whether Hibernate hands out ids from blocks, which {@link #forgetIds} makes it give up. */
  static boolean knowsIdBlocks() {
    return holders.stream().anyMatch(holder -> isOptimizer(holder.get()));
  }

  static void forgetIds() throws IllegalAccessException {
    for (WeakReference<Object> holder : holders) {
      Object optimizer = holder.get();
      if (!isOptimizer(optimizer)) {
        // Only a factory of EclipseLink's has these.
        Reflect.chain(
            optimizer, "getServerSession", "getSequencingControl", "initializePreallocated");
        continue;
      }
      for (Field field : optimizer.getClass().getDeclaredFields()) {
        // Both are made anew when they are null.
        if (field.getName().matches("noTenantState|tenantSpecificState")) {
          field.setAccessible(true);
          field.set(optimizer, null);
        }
      }
    }
  }

  static void forgetRows() {
    for (WeakReference<Object> reference : holders) {
      Object holder = reference.get();
      if (holder != null && holder.getClass().getName().endsWith("FactoryImpl")) {
        Object cache = Reflect.call(holder, "getCache");
        Reflect.call(cache, "evictAll");
        Reflect.call(cache, "evictAllRegions");
      } else if (!isOptimizer(holder)) {
        Reflect.call(holder, "clear");
      }
    }
  }

  private static boolean isOptimizer(Object holder) {
    return holder != null && holder.getClass().getName().startsWith("org.hibernate.id.");
  }
}
