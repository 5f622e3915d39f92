package ledger;

import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.util.Map;
import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.datasource.pooled.PooledDataSource;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.eclipse.persistence.jpa.PersistenceProvider;

/** The items of {@link Cached} through MyBatis and EclipseLink, each with its shared cache. */
final class Mapped {
  @CacheNamespace
  interface Items {
    @Select("SELECT name FROM item WHERE id = 1")
    String name();
  }

  @Entity(name = "Item")
  public static class Item {
    @Id Long id;
    String name;
  }

  @Entity(name = "Stamp")
  public static class Stamp {
    @Id
    @GeneratedValue(strategy = GenerationType.TABLE)
    Long id;
  }

  private final SqlSessionFactory myBatis;
  private final EntityManagerFactory eclipseLink;

  Mapped(String url) {
    PooledDataSource pool = new PooledDataSource("org.h2.Driver", url, "", "");
    Configuration configuration =
        new Configuration(new Environment("items", new JdbcTransactionFactory(), pool));
    configuration.addMapper(Items.class);
    myBatis = new SqlSessionFactoryBuilder().build(configuration);
    eclipseLink =
        new PersistenceProvider()
            .createEntityManagerFactory("items", Map.of("jakarta.persistence.jdbc.url", url));
    eclipseLink.createEntityManager().close();
  }

  String names() {
    try (SqlSession session = myBatis.openSession();
        EntityManager entities = eclipseLink.createEntityManager()) {
      return session.getMapper(Items.class).name() + " " + entities.find(Item.class, 1L).name;
    }
  }

  /** Gives the new id. */
  Long add() {
    Stamp stamp = new Stamp();
    try (EntityManager entities = eclipseLink.createEntityManager()) {
      entities.getTransaction().begin();
      entities.persist(stamp);
      entities.getTransaction().commit();
    }
    return stamp.id;
  }
}
