package ledger;

/** A database that runs what it is given: SQL, or MongoDB commands as JSON. */
interface Books {
  static Books open(String url) throws Exception {
    return url.startsWith("jdbc:") ? new SqlBooks(url) : new MongoBooks(url);
  }

  void run(String statement) throws Exception;

  /** Runs it in a transaction that is never ended. */
  void leak(String statement) throws Exception;

  /** All rows, in no order that the database has a say in. */
  String contents() throws Exception;

  /** Everything, in the database's own order. */
  String dump() throws Exception;
}
