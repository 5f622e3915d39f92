package ledger;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.SequenceGenerator;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.SessionFactory;
import org.hibernate.annotations.Cache;
import org.hibernate.annotations.CacheConcurrencyStrategy;
import org.hibernate.cfg.Configuration;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.cache.annotation.AnnotationCacheOperationSource;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.cache.interceptor.CacheInterceptor;

/** One row in the caches of four libraries, of which two also hold blocks of ids. */
public final class Cached {
  @Entity(name = "Item")
  @Cache(usage = CacheConcurrencyStrategy.READ_WRITE)
  static class Item {
    @Id
    @GeneratedValue(generator = "items")
    @SequenceGenerator(name = "items", sequenceName = "shared")
    Long id;

    String name = "seeded";
  }

  @Entity(name = "Part")
  static class Part {
    @Id
    @GeneratedValue(generator = "parts")
    @SequenceGenerator(name = "parts", sequenceName = "shared")
    Long id;
  }

  public interface Names {
    @Cacheable("names")
    default String first() {
      return stored();
    }

    @CacheEvict(value = "names", allEntries = true)
    default void rename() {
      sessions.inTransaction(session -> session.find(Item.class, 1L).name = "renamed");
    }
  }

  private static final String URL = "jdbc:h2:mem:cached";

  private static SessionFactory sessions;

  private Cached() {}

  public static void main(String[] args) throws Exception {
    sessions =
        new Configuration()
            .addAnnotatedClass(Item.class)
            .addAnnotatedClass(Part.class)
            .setProperty("hibernate.connection.url", URL)
            .setProperty("hibernate.hbm2ddl.auto", "create")
            .setProperty("hibernate.cache.region.factory_class", "jcache")
            .buildSessionFactory();
    sessions.inTransaction(session -> session.persist(new Item()));
    CacheInterceptor caching = new CacheInterceptor();
    caching.setCacheOperationSource(new AnnotationCacheOperationSource());
    caching.setCacheManager(new ConcurrentMapCacheManager());
    caching.afterSingletonsInstantiated();
    ProxyFactory proxies = new ProxyFactory(new Names() {});
    proxies.addAdvice(caching);
    Names names = (Names) proxies.getProxy();
    Mapped mapped = new Mapped(URL);
    Http.serve(
        args[0],
        (line, body, exchange) -> {
          if (line.equals("POST /rename")) {
            names.rename();
          }
          return line.equals("POST /many")
              ? many() + mapped.add()
              : stored() + " " + names.first() + " " + mapped.names();
        });
  }

  private static String stored() {
    return sessions.fromSession(session -> session.find(Item.class, 1L).name);
  }

  private static String many() {
    List<Object> ids = new ArrayList<>();
    sessions.inTransaction(
        session -> {
          for (int i = 0; i < 140; i++) {
            Object entity = i % 2 == 0 ? new Item() : new Part();
            session.persist(entity);
            ids.add(session.getIdentifier(entity));
          }
        });
    return ids.toString();
  }
}
