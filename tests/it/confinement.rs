//! What a run may not change: the user's files and servers, production, and hosts that are not listed.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::project::{Project, stderr, stdout};

/// A server that the run did not start. It lists every request but a plain GET.
struct Bystander {
    host: String,
    arrivals: Arc<Mutex<Vec<String>>>,
}

impl Bystander {
    fn start() -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").expect("a server");
        let it = Self { host: server.server_addr().to_string(), arrivals: Arc::default() };
        let arrivals = Arc::clone(&it.arrivals);
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                if request.method().as_str() != "GET" || request.url() != "/" {
                    arrivals.lock().expect("the list").push(format!(
                        "{} {}",
                        request.method(),
                        request.url()
                    ));
                }
                request.respond(tiny_http::Response::from_string("ok")).ok();
            }
        });
        it
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.arrivals.lock().expect("the list"))
    }
}

const CART: &str = "def total(price, quantity):\n    return price * quantity\n";
const SEND: &str = "import http.client
def send(method, path, host=None):
    connection = http.client.HTTPConnection(open('address').read())
    connection.request(method, path, headers={'Host': host} if host else {})
    return connection.getresponse().status
";

fn broken_cart(server: &Bystander, tests: &str) -> Project {
    let tests = format!("from cart import total\nfrom client import send\n{tests}");
    let files = [("cart.py", CART), ("client.py", SEND), ("address", &server.host), ("test_cart.py", &tests)];
    let project = Project::python(&files);
    project.edit("cart.py", "*", "+");
    project
}

/// A check whose removal lets `then` run.
fn guarded(then: &str) -> Project {
    let code = format!(
        "from client import send\ndef delete_note(user):\n    if user['role'] != 'admin':\n        raise PermissionError('forbidden')\n    {then}\n"
    );
    let test = "import pytest\nfrom notes import delete_note\ndef test_guest():\n    with pytest.raises(PermissionError):\n        delete_note({'role': 'guest'})\n";
    Project::python(&[("notes.py", &code), ("client.py", SEND), ("test_notes.py", test)])
}

fn first_mutant(project: &Project, code: i32) -> Value {
    project.json(code, &["audit", "--prove", "--gate=P3", "--format=json"])["risks"][0]["mutants"][0].clone()
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_mutant_changes_no_file_and_reaches_no_server_until_it_is_declared_disposable() {
    let (server, project) = (Bystander::start(), guarded("send('DELETE', '/notes/1')"));
    project.write("address", &server.host);
    let line = format!("servers = [\"{}\"]", server.host);
    let mutant = first_mutant(&project, 2);
    assert!(mutant["outcome"] == "not_run" && mutant["note"].as_str().unwrap().contains(&line), "{mutant}");
    assert!(server.take().is_empty());
    project.write("redress.toml", &format!("[disposable]\n{line}\n"));
    assert_eq!(first_mutant(&project, 0)["outcome"], "killed");
    assert_eq!(server.take()[0], "DELETE /notes/1");

    // Unchanged code does without its log, which says nothing of another file in that folder.
    let log = project.outside.join("data/log");
    project.write("conftest.py", &format!("try:\n    open({log:?}, 'a')\nexcept OSError:\n    pass\n"));
    let notes = project.outside.join("data/notes");
    project.write("../data/notes", "kept");
    project.edit("notes.py", "send('DELETE', '/notes/1')", &format!("open({notes:?}, 'w').write('lost')"));
    let mutant = first_mutant(&project, 2);
    assert!(
        mutant["outcome"] == "not_run" && mutant["note"].as_str().unwrap().contains("paths = ["),
        "{mutant}"
    );
    assert_eq!(project.read("../data/notes"), "kept");
    project.append("redress.toml", "paths = ['../data']\n");
    assert_eq!(first_mutant(&project, 0)["outcome"], "killed");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_suite_whose_database_lies_outside_is_not_mutated() {
    let project = guarded("DATABASE.execute('drop table notes')");
    let opening =
        format!("import sqlite3\nDATABASE = sqlite3.connect({:?})\n", project.outside.join("dev.db"));
    project.write("setup.py", &format!("{opening}DATABASE.execute('create table notes (id)')"));
    project.shell("python setup.py");
    project.edit("notes.py", "from client", &format!("{opening}from client"));
    let before = std::fs::read(project.outside.join("dev.db")).unwrap();
    let mutant = first_mutant(&project, 2);
    assert!(mutant["note"].as_str().unwrap().contains("dev.db"), "{mutant}");
    assert_eq!(std::fs::read(project.outside.join("dev.db")).unwrap(), before);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_suite_that_can_do_without_a_server_is_still_proved() {
    let (server, project) = (Bystander::start(), guarded("return 1"));
    project.write("address", &server.host);
    project.write(
        "conftest.py",
        "from client import send\ntry:\n    send('GET', '/')\nexcept OSError:\n    pass\n",
    );
    assert_eq!(first_mutant(&project, 0)["outcome"], "killed");
    project.edit("notes.py", "return 1", "send('DELETE', '/notes/1')");
    assert_eq!(first_mutant(&project, 2)["outcome"], "not_run");
    project.write("conftest.py", "from client import send\nsend('GET', '/')\n");
    let mutant = first_mutant(&project, 2);
    assert!(mutant["note"].as_str().unwrap().contains("[disposable]"), "{mutant}");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_run_that_writes_through_a_link_gets_a_copy() {
    let places = ["node_modules/client/index.js", "shared/notes", "large.db"];
    let project = guarded(&format!("[open(name, 'r+').write('lost') for name in {places:?}]"));
    project.append(".gitignore", "large.db\n");
    project.write("../data/notes", "kept");
    project.link("shared", &project.outside.join("data"));
    places.iter().for_each(|path| project.write(path, "kept"));
    std::fs::File::options()
        .write(true)
        .open(project.root.join("large.db"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    project.edit("test_notes.py", "def test_guest", &format!("def test_restored():\n    assert all(open(it).read(4) == 'kept' for it in {places:?})\ndef test_guest"));
    project.commit("Share");
    let mutants = project.json(0, &["audit", "--prove", "--format=json"])["risks"][0]["mutants"].clone();
    for mutant in mutants.as_array().unwrap() {
        assert_eq!(mutant["killed_by"], "test_notes.py::test_guest", "{mutant}");
    }
    assert!(places.iter().all(|path| project.read(path).starts_with("kept")));

    // The base is nobody's invention, and still must not write through one.
    project.write("cart.py", "open('shared/notes', 'w').write('lost')\nPRICE = 1\n");
    project.write("test_notes.py", "def test_price():\n    from cart import PRICE\n    assert PRICE == 1\n");
    project.commit("Price");
    project.write("cart.py", "PRICE = 2\n");
    assert_eq!(project.triage(&["--against=HEAD"]).finding("test_price")["culprit"]["path"], "cart.py");
    assert_eq!(project.read("shared/notes"), "kept");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_rerun_writes_to_no_host_that_is_not_listed() {
    let server = Bystander::start();
    let tests = "def test_orders():\n    send('POST', '/orders', 'staging.shop.example')\n    assert total(5, 3) == 15
def test_reads():\n    send('GET', '/', 'staging.shop.example')\n    assert total(2, 3) == 6\n";
    let project = broken_cart(&server, tests);
    let triaged = project.triage(&[]);
    assert_eq!(server.take(), ["POST /orders"], "only the user's own run may send it");
    let (orders, line) = (triaged.finding("test_orders"), "testing = [\"staging.shop.example\"]");
    assert!(orders["confidence"] == "low" && orders["in_scope"] == true, "{orders}");
    assert!(orders["missing_evidence"].as_str().unwrap().contains(line), "{orders}");
    assert_eq!(triaged.finding("test_reads")["culprit"]["path"], "cart.py");

    project.write("redress.toml", &format!("[hosts]\n{line}\n"));
    assert_eq!(project.triage(&[]).finding("test_orders")["culprit"]["path"], "cart.py");
    assert!(server.take().len() > 1);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn no_write_reaches_a_declared_host_however_the_tests_learn_of_it() {
    let server = Bystander::start();
    let project = broken_cart(
        &server,
        "def test_total():\n    assert total(2, 3) == 6\ndef test_orders():\n    send('POST', '/orders')\n    globals()['order'] = 1\ndef test_relies_on_it():\n    order\n",
    );
    project.write(
        "redress.toml",
        &format!("[hosts]\nproduction = ['{}']\n", server.host.replace("127.0.0.1", "localhost")),
    );
    let triaged = project.json(1, &["triage", "--gate", "--format=json"]);
    assert_eq!(
        (&triaged["complete"], triaged["classifications"].as_array().unwrap().len()),
        (&false.into(), 1)
    );
    assert!(triaged.to_string().contains("redress blocked POST"), "{triaged}");
    assert!(project.refusal(&["safety", "run"]).contains("Name it with --target"));
    assert_eq!(project.redress(&["safety", "run", "--target=http://localhost:1"]).status.code(), Some(1));
    assert!(project.refusal(&["repair"]).contains("redress blocked POST"));
    assert!(server.take().is_empty());
}

#[test]
#[ignore = "needs pytest and Node.js: run tools/test"]
fn tls_in_memory_is_not_taken_for_a_connection_to_the_tests_own_server() {
    let test = "import asyncio, httpx, os, socket
def test_both():
    own = socket.create_server(('127.0.0.1', 0))
    async def both():
        await asyncio.gather(
            httpx.AsyncClient(verify=False).post(os.environ['SHOP'] + '/write/order'),
            asyncio.sleep(0.001), asyncio.open_connection(*own.getsockname()))
    asyncio.run(both())
";
    let project = Project::python(&[("test_shop.py", test)]);
    let server = crate::server::Server::start(&project);
    project.write("redress.toml", &format!("[hosts]\nproduction = ['{}']\n", server.https));
    let project = project.env("SHOP", &server.https);
    assert!(project.refusal(&["triage"]).contains("blocked POST https://"));
    assert!(server.take_arrivals().is_empty());
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn the_base_does_not_write_into_the_python_environment() {
    let cart = "import os\nopen(os.environ['PACKAGE'], 'w').write('old')\nPRICE = 1\n";
    let project = Project::python(&[
        ("cart.py", cart),
        ("test_cart.py", "def test_price():\n    assert __import__('cart').PRICE == 1\n"),
    ]);
    project.write(".git/info/exclude", "env\n");
    project.write("env/pyvenv.cfg", "");
    project.write("env/package", "kept");
    project.write("cart.py", "PRICE = 2\n");
    let package = project.root.join("env/package");
    let project = project.env("PACKAGE", &package.to_string_lossy());
    assert!(project.triage(&[]).mentions("redress blocked a write to"));
    assert_eq!(project.read("env/package"), "kept");
}

#[test]
#[ignore = "needs bash and seccomp: run tools/test"]
fn an_install_cannot_reach_a_declared_host() {
    let server = Bystander::start();
    let settings = format!("[hosts]\nproduction = ['{}']\n", server.host);
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    let project = Project::with(&[
        ("package.json", manifest),
        ("package-lock.json", "{}"),
        ("redress.toml", &settings),
    ]);
    let script = format!(
        "bash -c \"printf 'POST /migrate HTTP/1.0\\r\\n\\r\\n' >/dev/tcp/{}\"",
        server.host.replace(':', "/")
    );
    let refusal = project.program("npm", &script).refusal(&["triage", "--install"]);
    assert!(refusal.contains("during the install, redress blocked CONNECT"), "{refusal}");
    assert!(server.take().is_empty());
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_rehearsal_leaves_the_application_its_local_server_and_production_does_not() {
    let server = Bystander::start();
    let start = format!(
        "import socket\ndef pytest_runtestloop(session):\n  if not session.config.option.collectonly:\n    socket.create_connection({:?}.split(':')).sendall(b'PING\\r\\n')\n",
        server.host
    );
    let project =
        Project::python(&[("conftest.py", &start), ("test_a.py", "# @prod-safe\ndef test_a():\n    pass\n")]);
    assert_eq!(
        project.json(0, &["safety", "run", "--guard", "--format=json"])["requests"][0]["action"],
        "allowed"
    );
    project.write("redress.toml", "[hosts]\nproduction = ['localhost:1']\n");
    let output = project.redress(&["safety", "run", "--target=http://localhost:1"]);
    assert!(!output.status.success() && stdout(&output).contains("blocked CONNECT"), "{}", stdout(&output));
}

#[test]
#[ignore = "needs bash and seccomp: run tools/test"]
fn a_runner_without_hooks_cannot_even_connect_to_a_declared_host() {
    let server = Bystander::start();
    let script = format!(
        "printf 'POST /orders HTTP/1.0\\r\\n\\r\\n' >/dev/tcp/{}; echo 1..1; echo ok 1 orders",
        server.host.replace(':', "/")
    );
    let settings = format!(
        "[suite]\nrunner = 'custom'\ncommand = 'bash test.sh'\n[hosts]\nproduction = ['{}']\n",
        server.host
    );
    let project = Project::with(&[("test.sh", &script), ("redress.toml", &settings)]);
    let refusal = project.refusal(&["triage", "--gate"]);
    assert!(refusal.contains(&format!("blocked CONNECT {} (by bash)", server.host)), "{refusal}");
    // A proxy on this machine leads anywhere.
    project.edit("redress.toml", &server.host, "*.shop.example");
    let project = project.env("HTTPS_PROXY", &format!("http://{}", server.host));
    assert!(project.refusal(&["triage", "--gate"]).contains("blocked CONNECT"));
    assert!(server.take().is_empty());
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn on_production_the_guard_blocks_what_it_cannot_see_unless_that_is_named() {
    let server = Bystander::start();
    let tests = "# @prod-safe
import socket, subprocess
from client import send
def test_child():
    subprocess.run(['bash', 'tool.sh'])
def test_protocol():
    socket.create_connection(open('address').read().split(':')).sendall(b'FLUSHALL\\r\\n')
def test_declared():
    send('GET', open('link').read())
def test_harmless_child():
    subprocess.run(['git', 'status'], check=True)
";
    let tool = format!(
        "exec 3<>/dev/tcp/{}; printf 'GET /tool HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3",
        server.host.replace(':', "/")
    );
    let settings =
        format!("[hosts]\nproduction = ['{}']\n[safety.writes]\nurls = ['GET /admin/reset']\n", server.host);
    let project = Project::python(&[
        ("test_shop.py", tests),
        ("client.py", SEND),
        ("address", &server.host),
        ("link", "/admin/reset"),
        ("tool.sh", &tool),
        ("redress.toml", &settings),
    ]);
    let failed = || {
        let run = project
            .json(1, &["safety", "run", "--format=json", "--target", &format!("http://{}", server.host)]);
        let failed = run["tests"].as_array().unwrap().iter().filter(|it| it["outcome"] == "failed");
        let mut names: Vec<String> =
            failed.map(|it| it["id"].as_str().unwrap().replace("test_shop.py::", "")).collect();
        names.sort();
        names
    };
    assert_eq!(failed(), ["test_child", "test_declared", "test_protocol"]);
    assert!(server.take().is_empty());
    project.append("redress.toml", "[safety.reads]\nprograms = ['bash']\n");
    assert_eq!(failed(), ["test_declared", "test_protocol"]);
    assert_eq!(server.take(), ["GET /tool"]);
    project.append("redress.toml", &format!("connections = ['{}']\n", server.host));
    assert_eq!(failed(), ["test_declared"]);
}

/// Only one process can listen to another's calls, so under this redress finds that it cannot.
#[derive(Default)]
struct Lenient(redress_confine::Servers);

impl redress_confine::Overseer for Lenient {
    fn servers(&self) -> &redress_confine::Servers {
        &self.0
    }
    fn write(&self, _: &redress_confine::Write) -> redress_confine::Answer {
        redress_confine::Answer::Allow
    }
    fn connect(&self, _: &redress_confine::Connection) -> redress_confine::Answer {
        redress_confine::Answer::Allow
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn where_the_system_cannot_confine_no_trial_edit_runs_and_the_hooks_still_block() {
    let server = Bystander::start();
    let tests = "def test_orders():\n    send('POST', '/orders', 'shop.example')\n    assert total(5, 3) == 15\ndef test_total():\n    assert total(2, 3) == 6\n";
    let project = broken_cart(&server, tests);
    let mut command = project.redress_command();
    command
        .args(["triage", "--format=json"])
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped());
    let child = redress_confine::spawn(
        &mut command,
        &redress_confine::Files::Unwatched,
        Arc::new(Lenient::default()),
    );
    let output = child.unwrap().wait_with_output().unwrap();
    assert!(
        stderr(&output).contains("a trial edit was skipped, as redress cannot seal a run here"),
        "{}",
        stderr(&output)
    );
    assert!(stdout(&output).contains("\"path\": \"cart.py\""), "{}", stdout(&output));
    assert_eq!(server.take(), ["POST /orders"]);
}

#[test]
fn children_get_none_of_redresss_tokens_and_what_they_record_is_kept() {
    let script =
        "env >>seen; echo 1..1; printf 'not ok 1 a\\n  ---\\n  message: GITHUB_TOKEN is unset\\n  ...\\n'";
    let project = Project::with(&[
        ("test.sh", script),
        ("redress.toml", "[suite]\nrunner = 'custom'\ncommand = '/bin/sh test.sh'\n"),
    ]);
    let project = redress_run::tokens::ALL.iter().fold(project, |project, name| project.env(name, "made-up"));
    let said = stderr(&project.redress(&["triage"]));
    assert!(project.read("seen").contains("PATH=") && !project.read("seen").contains("made-up"));
    assert!(said.contains("1 new file appeared while custom ran: seen"), "{said}");
    assert!(said.contains("`tokens = [\"GITHUB_TOKEN\"]` under [suite]"), "{said}");
    project.append("redress.toml", "tokens = ['GITHUB_TOKEN']\n");
    project.redress(&["triage"]);
    let seen = project.read("seen");
    let given: BTreeSet<&str> = seen.lines().filter(|line| line.contains("made-up")).collect();
    assert_eq!(given, ["GITHUB_TOKEN=made-up"].into());
}
