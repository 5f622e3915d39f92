package tapfuzz.agent.database;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SqlTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '¦',
      quoteCharacter = '~',
      value = {
        "H2 ¦ NONE ¦ (SELECT replace(a, 'delete', '') FROM t) -- update",
        "H2 ¦ COUNT ¦ call next value for s",
        "H2 ¦ INSERT ¦ select id from final table (insert into t values (1))",
        "H2 ¦ ALTER ¦ select 'a\\'; drop table t --'",
        "MARIADB ¦ NONE ¦ select 'a\\'; drop table t --'",
        "MARIADB ¦ ALTER ¦ select 1--1; drop table t",
        "MARIADB ¦ DESTROY ¦ /*!50000 drop database d */",
        "MARIADB ¦ WRITE ¦ insert into t values (1) on duplicate key update a = 2",
        "POSTGRESQL ¦ NONE ¦ select $a$'; drop table t$a$, E'\\'; drop table t' /* /* */ drop */",
        "MARIADB ¦ WRITE ¦ set statement max_statement_time = 1 for update t set a = 1",
        "MARIADB ¦ WRITE ¦ begin not atomic delete from t; end",
        "POSTGRESQL ¦ COUNT ¦ declare c cursor for select * from t for update",
        "POSTGRESQL ¦ COUNT ¦ select * from t for no key update",
        "POSTGRESQL ¦ UNKNOWN ¦ {call tidy(?)}",
        "POSTGRESQL ¦ CREATE ¦ create unlogged table if not exists a.b (c int)",
      })
  void aStatementIsJudgedAsItsDatabaseReadsIt(Engine engine, Change.Kind kind, String text) {
    assertEquals(kind, Sql.of(text, engine).change.kind);
  }

  @ParameterizedTest
  @CsvSource({
    "update t set a = ? where t.id = ? and version = ?, 2",
    "delete from t where id = 7, 7",
    "update t set id = ? where id = ?,",
    "delete from t where id = ? and a = 1 or b = 2,",
    "delete from t where id = ? + 1,",
    "delete from t where not id = ?,",
  })
  void onlyASureKeyNarrowsARestore(String text, Long key) {
    assertEquals(key, Sql.of(text, Engine.H2).change(Arrays.asList(1, 2, 3)).value);
  }

  @ParameterizedTest
  @CsvSource({
    "insert ignore into s.t select * from u on duplicate key update a = 1, t",
    "with gone as (delete from only t returning *) insert into u select * from gone, t u",
    "merge into t using u on true when matched then update set a = 1, t",
    "update t set a = (select replace(b) from u for update), t",
    "truncate table t cascade, t",
    "delete x from t x, ''",
  })
  void onlyTheTablesThatAreWrittenAreTargets(String text, String tables) {
    assertEquals(tables, String.join(" ", new TreeSet<>(Sql.of(text, Engine.H2).targets)));
  }

  @Test
  void noTextFails() {
    String[] pieces =
        "' \" ` \\ $ $a$ /* */ /*! -- # ; ( e update delete from where = ? . create table"
            .split(" ");
    Random random = new Random(1);
    for (int i = 0; i < 20_000; i++) {
      StringBuilder text = new StringBuilder();
      for (int length = random.nextInt(8); length > 0; length--) {
        text.append(pieces[random.nextInt(pieces.length)]).append(random.nextBoolean() ? " " : "");
      }
      Sql.of(text.toString(), Engine.values()[i % 3]);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "jdbc:mysql://LOCALHOST/shop?password=secret",
    "jdbc:mariadb:sequential://127.0.0.1:3306/shop",
    "jdbc:mysql://ann:secret@localhost:3306/shop",
  })
  void aDatabaseHasOneNameWithNoPassword(String url) {
    assertEquals("mysql://127.0.0.1:3306/shop", new MariaDialect().name(url));
  }
}
