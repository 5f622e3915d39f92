//! What the agent does to a database when it is asked, one statement at a time.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tapfuzz_jvm_agent::Agent;
use tapfuzz_jvm_agent::database::{Answer, Kind, Question, Table, Terms, When};

use crate::support::{Engine, Server, java, ledger, request, section};
use crate::tapfuzz::{Bench, Running, is_thorough, wait_until};

/// An app whose baseline has been taken.
struct Watched {
    _app: Running,
    agent: Agent,
    bench: Bench,
    tables: Vec<Table>,
}

impl Watched {
    fn start(command: impl Fn(&str) -> Vec<String>) -> Watched {
        let bench = Bench::new(&[]);
        let mut agent = Agent::new(&[], &Default::default()).unwrap();
        let terms = Terms::new(true, Some(bench.path("saved")), 1 << 24);
        agent.set_terms(&terms).unwrap();
        let words = command(&bench.port.to_string());
        let mut java = Command::new(&words[0]);
        java.args(&words[1..])
            .env("JAVA_TOOL_OPTIONS", agent.java_tool_options());
        let log = std::fs::File::create(bench.path("log")).unwrap();
        let mut app = Running(java.stdout(Stdio::null()).stderr(log).spawn().unwrap());
        wait_until("the app listens", || {
            let said = || std::fs::read_to_string(bench.path("log")).unwrap();
            assert!(app.0.try_wait().unwrap().is_none(), "{}", said());
            bench.is_listening()
        });
        // The agent knows the JVM that serves a port only once that has answered.
        request(bench.port, "GET /", "").ok();
        assert!(agent.attach(bench.port).unwrap());
        let mut watched = Watched {
            _app: app,
            agent,
            bench,
            tables: Vec::new(),
        };
        watched.tables = watched.ask(Question::Save).tables.unwrap();
        watched.ask(Question::Baseline);
        watched
    }

    #[track_caller]
    fn ask(&mut self, question: Question) -> Answer {
        let answer = self.agent.ask_databases(&question).unwrap();
        assert_eq!((&answer.error, &answer.drift), (&None, &None));
        answer
    }

    #[track_caller]
    fn restore(&mut self) {
        self.ask(Question::Restore { everything: false });
    }

    fn send(&self, line: &str, body: &str) -> Result<String, String> {
        request(self.bench.port, line, body)
    }

    fn contents(&self) -> String {
        self.send("GET /contents", "").unwrap()
    }

    /// The positions of the rows that were refused.
    fn apply(&mut self, rows: Value) -> Vec<usize> {
        let rows = serde_json::value::to_raw_value(&rows).unwrap();
        let refused = self.ask(Question::Apply { rows: &rows }).refused;
        refused.into_iter().map(|(position, _)| position).collect()
    }

    /// With names in lower case.
    fn rows(&mut self, table: &str, when: When) -> Vec<Value> {
        let rows = self
            .ask(Question::Rows {
                table,
                when,
                limit: 10,
            })
            .rows;
        rows.iter()
            .map(|row| row.to_lowercase().parse().unwrap())
            .collect()
    }

    fn table(&self, name: &str) -> &Table {
        let mut tables = self.tables.iter();
        tables
            .find(|table| table.name.eq_ignore_ascii_case(name))
            .unwrap()
    }
}

fn undoes_each_write(app: &mut Watched, engine: Engine) {
    let writes = app.agent.database_writes();
    let baseline = app.contents();
    assert_eq!(app.agent.database_writes(), writes, "reading is no write");
    for write in section(engine, "writes") {
        let mut results = Vec::new();
        for _ in 0..2 {
            let writes = app.agent.database_writes();
            app.send("POST /run", &write).expect(&write);
            assert_ne!(app.agent.database_writes(), writes, "{write}");
            results.push(app.contents());
            assert_ne!(results[0], baseline, "{write}");
            let answer = app
                .agent
                .ask_databases(&Question::Restore { everything: false })
                .unwrap();
            assert_eq!((answer.error, answer.drift), (None, None), "{write}");
            assert_eq!(app.contents(), baseline, "{write}");
        }
        if write.starts_with("INSERT") {
            assert_eq!(
                results[0], results[1],
                "new keys are the same each time: {write}"
            );
        }
    }
    // All at once, as far as they go together.
    for write in section(engine, "writes") {
        app.send("POST /run", &write).ok();
    }
    app.restore();
    assert_eq!(app.contents(), baseline);
}

fn ends_leaked_transactions(app: &mut Watched) {
    let baseline = app.contents();
    for holder in [
        "UPDATE owners SET name = 'held'",
        "SELECT * FROM owners FOR UPDATE",
    ] {
        app.send("POST /run", "DELETE FROM pets").unwrap();
        app.send("POST /leak", holder).unwrap();
        app.restore();
        app.send("POST /run", "UPDATE owners SET name = 'free'")
            .unwrap();
        app.restore();
        assert_eq!(app.contents(), baseline);
    }
}

fn frees_leaked_locks(app: &mut Watched, server: &Server) {
    let (locks, count): (&[_], _) = match server.engine {
        Engine::PostgreSql => (
            &["SELECT pg_advisory_lock_shared(1)", "LOCK TABLE tags"],
            "SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database \
             WHERE datname = current_database() AND (objid = 1 OR relation = 'tags'::regclass)",
        ),
        Engine::MariaDb => (
            &["SELECT GET_LOCK(DATABASE(), 1)"],
            "SELECT COUNT(IS_USED_LOCK(DATABASE()))",
        ),
        _ => return,
    };
    for lock in locks {
        // A lock on a table alone sets off no restore.
        app.send("POST /run", "DELETE FROM pets").unwrap();
        app.send("POST /leak", lock).unwrap();
        assert_eq!(server.sql(count), "1\n", "{lock}");
        app.restore();
        assert_eq!(server.sql(count), "0\n", "{lock}");
    }
}

fn describes_tables(app: &Watched) {
    let lower = |names: &[String]| names.join(",").to_lowercase();
    let (owners, pets) = (app.table("owners"), app.table("pets"));
    let [id, name, boss] = &owners.columns[..] else {
        panic!("{owners:?}");
    };
    assert_eq!(
        (id.kind, id.size, id.has_default),
        (Kind::Integer, Some(64), true)
    );
    assert_eq!(
        (name.kind, name.size, name.nullable, name.has_default),
        (Kind::Text, Some(20), false, false)
    );
    assert!(boss.nullable);
    assert_eq!(lower(&owners.primary_key), "id");
    assert_eq!(lower(&app.table("codes").unique.concat()), "weight");
    let link = &pets.foreign_keys[0];
    assert_eq!(
        (lower(&link.columns), &link.table, lower(&link.references)),
        ("owner".into(), &owners.name, "id".into())
    );
    assert_eq!(pets.columns[2].values, ["cat", "dog"]);
    assert!(pets.checks[0].contains("< 30"), "{:?}", pets.checks);
    assert!(pets.columns[4].is_computed);
}

fn puts_rows_in(app: &mut Watched) {
    let baseline = app.contents();
    let refused = app.apply(json!([
        {"table": "owners", "set": {"id": 900, "name": "'); --"}},
        {"table": "pets", "set": {"id": 901, "owner": 900, "kind": "dog", "age": 29}},
        {"table": "pets", "set": {"owner": 900, "age": 30}},
        {"table": "pets", "set": {"owner": 999}},
        {"table": "owners", "where": {"id": 1}, "set": {"boss": 900}},
        {"table": "owners", "set": {"name; DROP TABLE tags": "x"}},
        {"table": "nowhere", "set": {}},
        "no row",
        {"table": "odd", "where": {}, "set": {"flag": true, "seen": "2024-01-31T10:00:00Z", "doc": {"a": 1}, "bytes": "00ff"}},
    ]));
    assert_eq!(refused, [2, 3, 5, 6, 7]);
    let owners = app.rows("owners", When::Now);
    assert!(owners.contains(&json!({"id": 900, "name": "'); --", "boss": null})));
    assert!(owners.contains(&json!({"id": 1, "name": "ann", "boss": 900})));
    let odd = &app.rows("odd", When::Now)[0];
    assert_eq!(
        (&odd["flag"], &odd["bytes"]),
        (&json!(true), &json!("00ff"))
    );
    assert_eq!(app.rows("owners", When::Baseline).len(), 3);
    app.restore();
    assert_eq!(app.contents(), baseline);
}

fn guards_the_schema(app: &mut Watched) {
    for change in [
        "DROP TABLE tags",
        "ALTER TABLE tags DROP COLUMN weight",
        "DROP VIEW named",
        // On PostgreSQL it could be a partition, and on MariaDB a sequence.
        "DROP TABLE named",
        "DROP TABLE tickets",
    ] {
        let refusal = app.send("POST /run", change).unwrap_err();
        assert!(refusal.contains("refused by tapfuzz"), "{refusal}");
    }
    app.send("POST /run", "CREATE TABLE IF NOT EXISTS later (id INT)")
        .unwrap();
    let tables = app.ask(Question::Restore { everything: false }).tables;
    assert_eq!(tables.unwrap().len(), app.tables.len() + 1);
}

/// `before` is a dump of the database before the app started.
fn keeps(server: &Server, url: &str, before: &str) {
    let engine = server.engine;
    let mut app = Watched::start(|port| ledger(engine, url, port));
    undoes_each_write(&mut app, engine);
    if engine == Engine::MongoDb {
        let refused = app.apply(json!([
            {"table": "new", "set": {"_id": 1, "seen": {"$date": "2024-01-31T10:00:00Z"}}},
            {"table": "owners", "set": {"name": "ann"}},
            {"table": "owners", "where": {"_id": 1}, "set": {"role.name": "admin"}},
        ]));
        assert_eq!(refused, [1]);
        assert_eq!(
            app.rows("new", When::Now),
            [json!({"_id": 1, "seen": {"$date": "2024-01-31t10:00:00z"}})]
        );
        assert!(app.contents().contains("admin"));
        assert!(app.send("POST /run", "{dropDatabase: 1}").is_err());
    } else {
        ends_leaked_transactions(&mut app);
        frees_leaked_locks(&mut app, server);
        describes_tables(&app);
        puts_rows_in(&mut app);
        guards_the_schema(&mut app);
    }
    if engine == Engine::PostgreSql {
        let refusal = app.send("POST /run", "DROP TABLE annex.low");
        assert!(refusal.unwrap_err().contains("refused by tapfuzz"));
    } else if engine == Engine::MariaDb {
        let refusal = app.send("POST /run", "DELETE FROM mysql.time_zone");
        assert!(refusal.unwrap_err().contains("has not saved"));
    }
    let writes = section(engine, "writes");
    for write in &writes {
        app.send("POST /run", write).ok();
    }
    app.ask(Question::PutBack);
    assert!(
        app.send("POST /run", &writes[0])
            .unwrap_err()
            .contains("the run is over")
    );

    drop(app);
    assert_eq!(server.dump(), before);
}

fn keeps_as_admin(engine: Engine) {
    let server = Server::start(engine);
    keeps(&server, &server.url(), &server.load());
}

#[test]
fn h2() {
    keeps_as_admin(Engine::H2);
}

#[test]
fn postgresql() {
    keeps_as_admin(Engine::PostgreSql);
}

#[test]
fn mariadb() {
    keeps_as_admin(Engine::MariaDb);
}

#[test]
fn mongodb() {
    keeps_as_admin(Engine::MongoDb);
}

/// Such a user cannot switch foreign keys off.
#[test]
fn postgresql_as_a_plain_owner() {
    let server = Server::start(Engine::PostgreSql);
    let name = server.sql("SELECT current_database()");
    server.sql(&format!(
        "CREATE ROLE plain LOGIN; ALTER DATABASE {name} OWNER TO plain"
    ));
    server.sql(&format!(
        "SET ROLE plain; {}",
        section(Engine::PostgreSql, "schema").join(";\n")
    ));
    keeps(
        &server,
        &server.url().replace("=postgres", "=plain"),
        &server.dump(),
    );
}

#[test]
fn each_of_several_users_writes_only_what_can_be_put_back() {
    let server = Server::start(Engine::PostgreSql);
    server.sql(
        "CREATE ROLE reader LOGIN; CREATE ROLE writer LOGIN; CREATE ROLE tenant LOGIN;
         CREATE TABLE items AS SELECT 1 id; CREATE TABLE rates AS SELECT 1 id;
         GRANT SELECT ON items, rates TO reader, writer; GRANT ALL ON items TO writer;
         CREATE SCHEMA AUTHORIZATION tenant; SET ROLE tenant; CREATE TABLE items AS SELECT 2 id",
    );
    let before = server.dump();
    let url = |user: &str| server.url().replace("=postgres", &format!("={user}"));
    let lazy = url("reader") + "&ApplicationName=lazy";
    let mut app = Watched::start(|port| ledger(server.engine, &lazy, port));
    let empty =
        |app: &Watched, user| app.send("POST /run-elsewhere", &(url(user) + " DELETE FROM items"));
    app.send("POST /run", "SELECT * FROM items").unwrap();
    empty(&app, "writer").unwrap();
    app.restore();
    assert_eq!(server.dump(), before);
    assert!(
        empty(&app, "tenant")
            .unwrap_err()
            .contains("could not put back")
    );

    empty(&app, "writer").unwrap();
    server.sql("UPDATE rates SET id = 5");
    app.ask(Question::PutBack);
    assert!(
        app.agent
            .notices()
            .concat()
            .contains("rates has changed and stays")
    );
    server.sql("UPDATE rates SET id = 1");
    assert_eq!(server.dump(), before);
}

/// Until it has made its own tables, it looks like one who only reads.
#[test]
fn a_user_who_starts_beside_a_table_of_another_is_restored() {
    let server = Server::start(Engine::PostgreSql);
    server.sql(
        "CREATE ROLE founder LOGIN; CREATE TABLE reference (id INT);
         GRANT CREATE ON SCHEMA public TO founder",
    );
    let url = server.url().replace("=postgres", "=founder");
    let script = "-- start\nCREATE TABLE items AS SELECT 1 id";
    let mut app = Watched::start(|port| java("Ledger", &[&url, script, port]));
    app.send("POST /run", "DELETE FROM items").unwrap();
    app.restore();
    assert_eq!(server.sql("SELECT * FROM items"), "1\n");
}

#[test]
fn one_table_that_cannot_be_put_back_costs_no_other() {
    let server = Server::start(Engine::MariaDb);
    server.sql(
        "CREATE TABLE items AS SELECT 1 id; CREATE TABLE log (id INT);
         CREATE TRIGGER lasting BEFORE DELETE ON log FOR EACH ROW SIGNAL SQLSTATE '45000'",
    );
    let lazy = server.url() + "&connectionAttributes=lazy:1";
    let mut app = Watched::start(|port| ledger(server.engine, &lazy, port));
    for write in ["DELETE FROM items", "INSERT INTO log VALUES (1)"] {
        app.send("POST /run", write).unwrap();
    }
    let answer = app.agent.ask_databases(&Question::PutBack).unwrap();
    assert!(
        answer
            .error
            .unwrap()
            .contains("all tables are back but log")
    );
    assert_eq!(server.sql("SELECT * FROM items"), "1\n");
}

#[test]
fn mariadb_by_the_driver_of_mysql() {
    if !is_thorough() {
        return;
    }
    let server = Server::start(Engine::MariaDb);
    let url = server.url().replace("jdbc:mariadb", "jdbc:mysql");
    keeps(
        &server,
        &(url + "&zeroDateTimeBehavior=CONVERT_TO_NULL"),
        &server.load(),
    );
}

#[test]
fn mongodb_by_the_reactive_driver() {
    if !is_thorough() {
        return;
    }
    let server = Server::start(Engine::MongoDb);
    keeps(
        &server,
        &(server.url() + "?appName=reactive"),
        &server.load(),
    );
}

#[test]
fn what_another_program_writes_is_undone_and_kept_aside() {
    let server = Server::start(Engine::PostgreSql);
    server.load();
    let mut app = Watched::start(|port| ledger(server.engine, &server.url(), port));
    let baseline = app.contents();
    server.sql("INSERT INTO tags VALUES ('stranger', 0)");
    app.restore();
    assert_ne!(
        app.contents(),
        baseline,
        "with no write seen, nothing is read"
    );
    app.ask(Question::Restore { everything: true });
    assert_eq!(app.contents(), baseline);
    let notice = app.agent.notices().concat();
    let aside = std::fs::read_to_string(notice.rsplit(' ').next().unwrap());
    assert!(aside.expect(&notice).contains("stranger"));

    server.sql("DELETE FROM tags");
    app.restore();
    assert_eq!(
        app.contents(),
        baseline,
        "from then on, each test is suspected"
    );
}

#[test]
fn id_blocks_and_caches_are_forgotten() {
    let mut app = Watched::start(|port| java("Cached", &[port]));
    // As Hibernate, Spring, MyBatis and EclipseLink have them.
    let names = |app: &Watched| -> Vec<String> {
        let names = app.send("GET /names", "").unwrap();
        names.split(' ').map(str::to_owned).collect()
    };
    // More than a block, of two entities that share a sequence, and one of EclipseLink's.
    let ids = app.send("POST /many", "").unwrap();
    app.send("POST /rename", "").unwrap();
    assert_eq!(names(&app), ["renamed"; 4]);
    app.restore();
    assert_eq!(names(&app), ["seeded"; 4]);
    assert_eq!(app.send("POST /many", "").unwrap(), ids);
    app.apply(json!([{"table": "item", "where": {"id": 1}, "set": {"name": "put"}}]));
    assert_eq!(names(&app), ["put"; 4]);
}
