package tapfuzz.agent.database;

import java.util.regex.Pattern;

/** The methods that are tapped, by patterns for their class and for their name and descriptor. */
enum Event {
  OPEN(
      "org/h2/(Driver|jdbcx/JdbcDataSource)|org/postgresql/Driver"
          + "|org/mariadb/jdbc/(Driver|MariaDbConnection)|com/mysql/(cj/)?jdbc/NonRegisteringDriver",
      "(connect|newConnection|get(XA)?Connection)\\(.*Connection;"),
  /** A connection to a database that we cannot restore. */
  OPEN_OTHER(
      "oracle/jdbc/driver/OracleDriver|com/microsoft/sqlserver/jdbc/SQLServerDriver"
          + "|net/sourceforge/jtds/jdbc/Driver|com/ibm/db2/jcc/DB2Driver|org/sqlite/JDBC"
          + "|org/firebirdsql/jdbc/FBDriver|org/hsqldb/jdbc/JDBCDriver|org/duckdb/DuckDBDriver"
          + "|org/apache/derby/(iapi/)?jdbc/(Autoloaded|Client)Driver"
          + "|(io|dev|org)/(\\w+/)?r2dbc/(\\w+/)?(Postgresql|Mariadb|MySql|Mssql)ConnectionFactory",
      "connect\\(.*Connection;|create\\(\\).*/Mono;"),
  PREPARE(Classes.CONNECTION, "prepare(Statement|Call)\\(Ljava/lang/String;.*"),
  END(Classes.CONNECTION, "(commit|rollback|close)\\(\\)V|setAutoCommit\\(Z\\)V"),
  BIND(Classes.STATEMENT, "set[A-Z]\\w*\\(I[^)].*"),
  EXECUTE(
      Classes.STATEMENT,
      "execute(Large)?(Query|Update|Batch)?\\((\\)|Ljava/lang/String;).*"
          + "|addBatch\\(Ljava/lang/String;\\)V"),
  NEXT(Classes.JDBC + "Result(Set)?(Impl)?", "next\\(\\)Z"),
  MONGO_OPEN(
      "com/mongodb/(Mongo(Client)?|(reactivestreams/)?client/(internal/)?MongoClientImpl)",
      "get(Database|DB)\\(Ljava/lang/String;\\).*"),
  MONGO_SEND("com/mongodb/(internal/)?connection/RequestMessage", "encode\\(.*"),
  MONGO_ANSWER(
      "com/mongodb/(internal/)?connection/InternalStreamConnection", "sendAndReceive\\(.*"),
  /** Its receiver remembers something of the database. */
  HOLDS(
      "org/hibernate/id/enhanced/(HiLo|LegacyHiLoAlgorithm|Pooled|PooledLo)Optimizer"
          + "|org/hibernate/internal/SessionFactoryImpl"
          + "|org/eclipse/persistence/internal/jpa/EntityManagerFactoryImpl",
      "(generate|getCache|createEntityManager(Impl)?|withOptions)\\(.*"),
  /** Its result does. */
  GIVES(
      "org/springframework/cache/interceptor/CacheAspectSupport"
          + "|org/apache/ibatis/mapping/CacheBuilder",
      "(getCaches|build)\\(.*");

  private static final class Classes {
    static final String JDBC =
        "(org/h2/jdbc|org/postgresql/jdbc|com/mysql/(cj/)?jdbc(/result)?"
            + "|org/mariadb/jdbc(/client/result|/internal/com/read/resultset)?)/\\w*";
    static final String CONNECTION = JDBC + "Connection(Impl)?";
    static final String STATEMENT = JDBC + "Statement(Impl)?";
  }

  final Pattern classes;
  final Pattern methods;

  Event(String classes, String methods) {
    this.classes = Pattern.compile(classes);
    this.methods = Pattern.compile(methods);
  }
}
