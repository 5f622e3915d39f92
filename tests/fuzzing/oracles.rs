//! The faults that take more than a status to see: an app with each, and its correct twin.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::server::{Reply, Request, reply};
use crate::support::{Bench, call, with_header};

const TRACE: &str =
    "java.lang.IllegalStateException\n\tat a.Notes.read(Notes.java:7)\n\tat a.Api.run(Api.java:3)";
const USERS: &str = "auth:
  - {name: ann, fixedHeaders: [{name: Authorization, value: Bearer key-of-ann}]}
  - {name: bob, fixedHeaders: [{name: Authorization, value: Bearer key-of-bob}]}
  - {name: boss, fixedHeaders: [{name: Authorization, value: Bearer key-of-boss}]}";

/// Notes are private, though the boss may read them. Posts are public, and their authors' to change.
#[derive(Default)]
struct App {
    bug: &'static str,
    things: BTreeMap<(String, u64), Value>,
    ticks: u64,
}

impl App {
    fn answer(&mut self, request: &Request) -> Reply {
        self.ticks += 1;
        let (method, path) = request.route().split_once(" /").unwrap();
        let key = request.header("authorization");
        let user = key.strip_prefix("Bearer key-of-").unwrap_or_default();
        let is_open = match (method, path) {
            ("POST", "login") => {
                let name = request.json()["user"].as_str().unwrap_or("ann").to_owned();
                return reply(200, json!({"token": format!("key-of-{name}")}));
            }
            (_, "admin/stats") => self.bug == "open stats",
            ("DELETE", _) => self.bug == "open delete" && path.starts_with("posts"),
            ("GET", _) if path.ends_with("/text") => self.bug == "open text",
            _ => method == "GET" && path.starts_with("posts"),
        };
        // As filters do, it refuses a bad token even where it takes none.
        if user.is_empty() && !(is_open && key.is_empty()) {
            return reply(401, "{}");
        }
        match path.split('/').collect::<Vec<_>>()[..] {
            _ if self.bug == "closed" => reply(404, "{}"),
            ["admin", "stats" | "log"] => reply(200, json!({"size": 1})),
            [kind @ ("notes" | "posts")] => self.collection(method, kind, user, request.json()),
            [kind, id, ref rest @ ..] if rest.is_empty() || rest == ["text"] => {
                let place = (kind.to_owned(), id.parse().unwrap_or_default());
                self.thing(method, place, !rest.is_empty(), user, request.json())
            }
            _ => reply(404, "{}"),
        }
    }

    fn refuse(&self) -> Reply {
        let why = if self.bug == "trace" { TRACE } else { "no" };
        reply(400, json!({"error": why}))
    }

    fn collection(&mut self, method: &str, kind: &str, user: &str, body: Value) -> Reply {
        if method == "GET" {
            let all = self.things.iter().filter(|((own, _), _)| own == kind);
            let all = all.map(|(_, thing)| thing);
            let shown = all.filter(|t| kind == "posts" || t["owner"] == user);
            return reply(200, Value::from_iter(shown.take(3).cloned()));
        }
        let (Some(title), Some(stars @ 0..=5)) = (body["title"].as_str(), body["stars"].as_u64())
        else {
            return self.refuse();
        };
        let id = 1000 + self.ticks;
        let thing = json!({"id": id, "owner": user, "title": title, "stars": stars});
        if !(self.bug == "lost" && kind == "notes" && title.is_empty()) {
            self.things.insert((kind.into(), id), thing.clone());
        }
        reply(201, thing)
    }

    fn thing(
        &mut self,
        method: &str,
        at: (String, u64),
        is_text: bool,
        user: &str,
        body: Value,
    ) -> Reply {
        let (bug, refusal, is_note) = (self.bug, self.refuse(), at.0 == "notes");
        let Some(thing) = self.things.get_mut(&at) else {
            return reply(404, "{}");
        };
        let may = thing["owner"] == user
            || (bug == "no owner" && is_note)
            || match (method, is_note) {
                ("GET", false) => true,
                ("GET", true) if is_text => ["open text", "others' text"].contains(&bug),
                ("GET", true) => user == "boss" || bug == "others' notes",
                ("PUT", true) => bug == "edit others' notes",
                ("DELETE", false) => ["open delete", "delete others' posts"].contains(&bug),
                _ => false,
            };
        match method {
            // It tells nobody whether there was something to delete.
            "DELETE" if !may && is_note => reply(204, ""),
            _ if !may => reply(403, "{}"),
            "GET" if is_text => reply(200, json!({"text": thing["title"]})),
            "GET" => {
                let mut shown = thing.clone();
                shown["views"] = self.ticks.into();
                if bug == "text for stars" && thing["stars"] != 3 {
                    shown["stars"] = "none".into();
                }
                reply(200, shown)
            }
            "PUT" => {
                let stars = body["stars"].as_u64().filter(|stars| *stars <= 5);
                let is_valid = body["title"].is_string() && stars.is_some();
                if is_valid || (bug == "half" && is_note && body["title"].is_string()) {
                    thing["title"] = body["title"].clone();
                }
                thing["stars"] = stars
                    .filter(|_| is_valid)
                    .map_or(thing["stars"].take(), Value::from);
                if is_valid {
                    reply(200, &*thing)
                } else {
                    refusal
                }
            }
            "DELETE" => {
                match is_note {
                    true if bug == "undeleted" => {}
                    true => drop(self.things.remove(&at)),
                    false => thing["is_deleted"] = true.into(),
                }
                reply(204, "")
            }
            _ => reply(405, "{}"),
        }
    }
}

fn schema() -> Value {
    let note =
        json!({"type": "object", "required": ["id"], "properties": {"stars": {"type": "integer"}}});
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Note"}}});
    let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "integer"}});
    json!({
        "openapi": "3.0.3",
        "paths": {
            "/notes/{id}": {"get": {"parameters": [id], "responses": {"200": {"content": content}}}},
            "/admin/stats": {"get": {"security": [{"key": []}], "responses": {}}},
        },
        "components": {"schemas": {"Note": note}, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    })
}

/// Ann uses everything, and Bob logs in and looks at his list.
fn session() -> Vec<Value> {
    let as_user = |user: &str, entry| {
        with_header(
            entry,
            "Authorization",
            &format!("Bearer old-token-of-{user}"),
        )
    };
    let mut entries = Vec::new();
    for user in ["bob", "ann"] {
        let account = json!({"user": user, "password": format!("{user}-secret")});
        entries.push(call(
            "POST /login",
            account,
            json!({"token": format!("old-token-of-{user}")}),
        ));
        entries.push(as_user(user, call("GET /notes", Value::Null, json!([]))));
    }
    let mut add = |line: &str, body: Value, reply: &Value| {
        entries.push(as_user("ann", call(line, body, reply.clone())))
    };
    for (kind, id) in [("notes", 4711), ("posts", 4712)] {
        let thing = json!({"id": id, "owner": "ann", "title": "Plan", "stars": 3});
        add(
            &format!("POST /{kind}"),
            json!({"title": "Plan", "stars": 3}),
            &thing,
        );
        add(&format!("GET /{kind}"), Value::Null, &json!([]));
        add(&format!("GET /{kind}/{id}"), Value::Null, &thing);
        add(
            &format!("GET /{kind}/{id}/text"),
            Value::Null,
            &json!({"text": "Plan"}),
        );
        add(
            &format!("PUT /{kind}/{id}"),
            json!({"title": "Other", "stars": 4}),
            &json!({}),
        );
        add(&format!("DELETE /{kind}/{id}"), Value::Null, &json!({}));
    }
    add("GET /admin/stats", Value::Null, &json!({"size": 1}));
    add("GET /admin/log", Value::Null, &json!({"size": 1}));
    entries
}

struct Served {
    bench: Bench,
    app: Arc<Mutex<App>>,
    calls: u32,
}

impl Served {
    fn new(bug: &'static str) -> Served {
        let (bench, app) = (Bench::new(&session()), Arc::<Mutex<App>>::default());
        bench.write("schema.json", &schema().to_string());
        bench.write("users.yaml", USERS);
        let calls = match bug {
            "lost" => 2500,
            "" | "half" | "trace" => 1500,
            // These show with the recorded values.
            _ => 700,
        };
        let shared = app.clone();
        bench.serve(move |request| shared.lock().unwrap().answer(request));
        let served = Served { bench, app, calls };
        served.restart(bug);
        served
    }

    fn restart(&self, bug: &'static str) {
        *self.app.lock().unwrap() = App {
            bug,
            ..App::default()
        };
    }

    /// What it prints, and the fault and operation of each finding.
    fn fuzz(&self, inputs: &str, off: &str) -> (String, Vec<String>) {
        self.bench
            .write("tapfuzz.toml", &format!("fuzz.off = ['suite', {off}]"));
        let calls = self.calls;
        let run = self.bench.run(
            &format!("fuzz {inputs} --target URL --calls {calls} --seed 1"),
            &[],
        );
        let name = |(_, finding): (_, Value)| {
            assert_eq!(finding["standing"], "confirmed", "{}", run.stdout);
            format!("{} {}", finding["fault"], finding["operation"]).replace('"', "")
        };
        let found: Vec<_> = self.bench.findings().into_iter().map(name).collect();
        (run.exits(i32::from(!found.is_empty())).stdout, found)
    }
}

/// The bug gives this one finding, which replays until it is mended and survives a resumed run.
#[track_caller]
fn finds(bug: &'static str, inputs: &str, finding: &str, words: &str) -> Served {
    let served = Served::new(bug);
    let (printed, found) = served.fuzz(inputs, "");
    assert!(
        found.len() == 1 && found[0].starts_with(finding),
        "{found:?}\n{printed}"
    );
    assert!(printed.contains(words), "{printed}");
    let auth = inputs.find(" --auth").map_or("", |at| &inputs[at..]);
    for (bug, code) in [(bug, 1), ("", 0)] {
        served.restart(bug);
        let replay = format!("replay tapfuzz-out --target URL{auth}");
        served.bench.run(&replay, &[]).exits(code);
    }
    served.restart(bug);
    let resume = format!("fuzz {inputs} --target URL --calls 20 --seed 2 --resume");
    served.bench.run(&resume, &[]).exits(1);
    served
}

/// The same, and it gives none when the fault is switched off.
#[track_caller]
fn flags(bug: &'static str, inputs: &str, finding: &str, words: &str) {
    let served = finds(bug, inputs, finding, words);
    served.restart(bug);
    let name = finding.split(' ').next().unwrap().replace('_', "-");
    let (_, found) = served.fuzz(inputs, &format!("'{name}'"));
    assert!(
        !found.iter().any(|found| found.starts_with(finding)),
        "{found:?}"
    );
}

const WITH_USERS: &str = "app.har --auth users.yaml";

#[test]
fn the_correct_twin_has_no_finding() {
    for inputs in [
        "app.har schema.json",
        "app.har schema.json --auth users.yaml",
    ] {
        let (printed, found) = Served::new("").fuzz(inputs, "");
        assert!(found.is_empty(), "{printed}");
    }
}

#[test]
fn a_stack_trace_is_one_finding_for_all_operations() {
    flags(
        "trace",
        "app.har",
        "stack_trace",
        "has a stack trace in body.error",
    );
}

#[test]
fn a_reply_is_held_to_the_users_schema_and_not_to_an_inferred_one() {
    let words = "in the 200, body.stars is string, not integer: \"none\"";
    flags(
        "text for stars",
        "app.har schema.json",
        "schema GET /notes/{id}",
        words,
    );
    let served = Served::new("text for stars");
    served
        .bench
        .run("infer app.har --format openapi -o ours.json", &[])
        .exits(0);
    assert_eq!(served.fuzz("app.har ours.json", "").1, [""; 0]);
}

#[test]
fn a_json_rpc_result_is_held_to_its_schema_however_the_request_is_spelled() {
    let bench = Bench::new(&[]);
    let whole = json!({"type": "integer"});
    let params = json!([{"name": "n", "required": true, "schema": whole}]);
    let method =
        |name| json!({"name": name, "params": params, "result": {"name": "r", "schema": whole}});
    let document = json!({"openrpc": "1.3.2", "methods": [method("half"), method("floor")]});
    bench.write("rpc.json", &document.to_string());
    bench.serve(|request| {
        let asked = request.json();
        let n = asked["params"][0].as_i64().unwrap_or_default();
        let result = match asked["method"] == "half" {
            true => json!(n as f64 / 2.0),
            false => json!(n / 2),
        };
        reply(200, json!({"id": asked["id"], "result": result}))
    });
    let run = bench.run("fuzz rpc.json --target URL --calls 300 --seed 1", &[]);
    run.exits(1).prints("body.result is number, not integer");
    assert_eq!(bench.failing(), ["POST / half"]);
}

#[test]
fn a_resource_goes_when_deleted_and_is_there_when_made() {
    flags(
        "undeleted",
        "app.har",
        "deletion DELETE /notes/",
        "then answers as before",
    );
    flags(
        "lost",
        "app.har",
        "creation POST /notes",
        "body.title is \"\"",
    );
}

#[test]
fn a_refused_write_changes_nothing() {
    flags(
        "half",
        "app.har",
        "failed_write PUT /notes/",
        "then has its title",
    );
}

#[test]
fn a_protected_operation_needs_credentials() {
    let stats = "no_credentials GET /admin/stats";
    flags(
        "open stats",
        "app.har schema.json",
        stats,
        "the schema asks for credentials",
    );
    finds(
        "open stats",
        WITH_USERS,
        stats,
        "GET /admin/log asks for credentials",
    );
    finds(
        "open text",
        "app.har",
        "no_credentials GET /notes/",
        "is refused to a caller with no",
    );
    finds(
        "open delete",
        "app.har",
        "no_credentials DELETE /posts/",
        "the creation asks for",
    );
}

#[test]
fn neither_a_name_in_the_path_nor_a_token_in_the_body_makes_an_open_operation() {
    let token = "old-token-0123456789";
    let note = json!({"id": 4711, "title": "Plan"});
    let write = json!({"title": "Plan", "access_token": token});
    let bench = Bench::new(&[
        call(
            "POST /login",
            json!({"user": "ann", "password": "ann-secret"}),
            json!({"access_token": token}),
        ),
        call(
            "GET /profiles",
            Value::Null,
            json!([{"name": "admin"}, {"name": "secure"}]),
        ),
        call("GET /profiles/admin", Value::Null, json!({"name": "admin"})),
        call(
            &format!("POST /profiles/admin/follow?access_token={token}"),
            Value::Null,
            json!({}),
        ),
        call(
            &format!("GET /notes/4711?access_token={token}"),
            Value::Null,
            note.clone(),
        ),
        call("PUT /notes/4711", write, note.clone()),
    ]);
    let profile = json!({"get": {"responses": {}}, "parameters": [{"name": "name", "in": "path"}]});
    let schema = json!({"openapi": "3.0.3", "paths": {"/profiles/{name}": profile}});
    bench.write("schema.json", &schema.to_string());
    bench.serve(move |request| match request.route() {
        "POST /login" => reply(200, json!({"access_token": "new-token-0123456789"})),
        "GET /profiles" => reply(200, json!([{"name": "admin"}])),
        "GET /profiles/admin" => reply(200, json!({"name": "admin"})),
        _ if !(request.line.clone() + &request.body).contains("new-token-0123456789") => {
            reply(401, "{}")
        }
        "GET /notes/4711" | "PUT /notes/4711" => reply(200, &note),
        "POST /profiles/admin/follow" => reply(200, "{}"),
        _ => reply(404, "{}"),
    });
    let words = "fuzz app.har schema.json --target URL --calls 700 --seed 1";
    bench.run(words, &[]).exits(0);
}

#[test]
fn a_user_is_kept_from_anothers_things() {
    flags(
        "others' notes",
        WITH_USERS,
        "other_user GET /notes/",
        "shows the user bob only their own",
    );
    finds(
        "others' text",
        WITH_USERS,
        "other_user GET /notes/",
        "is refused to the user bob",
    );
    finds(
        "edit others' notes",
        "app.har",
        "other_user PUT /notes/",
        "the recording's other user",
    );
    finds(
        "delete others' posts",
        WITH_USERS,
        "other_user DELETE /posts/",
        "though   PUT /posts/",
    );
}

#[test]
fn with_no_check_at_all_the_writes_are_found_too() {
    let (_, found) = Served::new("no owner").fuzz(WITH_USERS, "");
    for method in ["GET", "PUT", "DELETE"] {
        let finding = format!("other_user {method} /notes/{{noteId}}");
        assert!(found.contains(&finding), "{found:?}");
    }
}

#[test]
fn a_test_that_cannot_run_as_it_did_does_not_pass_for_mended() {
    let served = Served::new("edit others' notes");
    served.fuzz(WITH_USERS, "");
    let replay = "replay tapfuzz-out --target URL --auth users.yaml";
    served.restart("closed");
    served
        .bench
        .run(replay, &[])
        .exits(2)
        .prints("an earlier POST now fails");
    served.restart("edit others' notes");
    served
        .bench
        .write("users.yaml", &USERS.replace("key-of-b", "stale-"));
    served
        .bench
        .run(replay, &[])
        .exits(2)
        .prints("turned away with 401");
    let run = served.bench.run(
        "fuzz app.har --auth users.yaml --target URL --calls 300 --seed 1",
        &[],
    );
    assert!(
        run.stderr.contains("the user bob mostly got 401"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_status_can_be_switched_off_alone_or_with_all_others() {
    let bench = Bench::new(&[call("GET /a?n=1", Value::Null, json!({}))]);
    bench.serve(|request| match &*request.line {
        "GET /a?n=0" => reply(500, "{}"),
        "GET /a?n=-1" => reply(503, "{}"),
        _ => reply(200, "{}"),
    });
    for (off, count) in [("503", 1), ("5xx", 0), ("hang", 2)] {
        bench.write("tapfuzz.toml", &format!("fuzz.off = ['{off}']"));
        bench.run("fuzz app.har --target URL --calls 200 --seed 1", &[]);
        assert_eq!(bench.findings().len(), count, "{off}");
    }
    bench.write("tapfuzz.toml", "fuzz.off = ['hung']");
    bench
        .run("fuzz app.har --target URL", &[])
        .fails(&["line 1", "hung", "hang"]);
}
