//! Applications whose database outlives a run: a SQLite file, and a real PostgreSQL on loopback.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::playwright::free_port;
use crate::project::{Project, stderr};

const CONNECT: &str = "import pathlib, sqlite3
def connect():
    address = pathlib.Path('.env').read_text().strip().split('=', 1)[1]
    if '://' not in address:
        return sqlite3.connect(address, isolation_level=None)
    import psycopg
    return psycopg.connect(address, autocommit=True)
";
const MIGRATE: &str = "import pathlib, db
connection = db.connect()
connection.execute('create table if not exists applied (name text)')
for file in sorted(pathlib.Path('migrations').iterdir()):
    if (file.name,) not in connection.execute('select name from applied').fetchall():
        connection.execute(file.read_text())
        connection.execute(f\"insert into applied values ('{file.name}')\")
";
const SHOP: &str = "import db
def count():
    return len(db.connect().execute('select item.price from item').fetchall())

def ships_free(total):
    return total >= 50 + count()
";

fn shop(address: &str) -> Project {
    let project = Project::python(&[
        ("db.py", CONNECT),
        ("migrate.py", MIGRATE),
        ("migrations/1_items.sql", "create table item (price integer)"),
        ("shop.py", SHOP),
        ("test_shop.py", "import shop\ndef test_ships_free():\n    assert shop.ships_free(50)\n"),
        (".gitignore", ".env\n*.db\n"),
    ]);
    project.write(".env", &format!("DATABASE_URL={address}\n"));
    project.shell("python migrate.py");
    project
}

fn rename_the_column(project: &Project) {
    project.write("migrations/2_cents.sql", "alter table item rename column price to cents");
    project.edit("shop.py", "item.price", "item.cents");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_copy_of_a_sqlite_file_is_migrated_and_the_users_is_not() {
    let project = shop("shop.db");
    let before = std::fs::read(project.root.join("shop.db")).unwrap();
    rename_the_column(&project);
    let triaged = project.triage(&["--gate"]);
    let reason = triaged.expect("ships_free", "ENVIRONMENT_ISSUE high")["rationale"].to_string();
    assert!(reason.contains("2_cents.sql") && reason.contains("Run `python migrate.py`"), "{reason}");
    assert_eq!((triaged.code, std::fs::read(project.root.join("shop.db")).unwrap()), (Some(1), before));

    project.edit("shop.py", ">= 50", "> 50");
    let triaged = project.triage(&[]);
    assert!(
        triaged.expect("ships_free", "ENVIRONMENT_ISSUE low")["missing_evidence"]
            .to_string()
            .contains("assert False")
    );

    // A name that no migration makes.
    project.edit("shop.py", "item.cents", "item.cent");
    assert_eq!(project.triage(&[]).finding("ships_free")["verdict"], "APPLICATION_BUG");
}

struct Postgres {
    folder: tempfile::TempDir,
    port: String,
}

impl Postgres {
    fn start() -> Self {
        let server = Self { folder: tempfile::tempdir().expect("a folder"), port: free_port() };
        // It refuses to run as root.
        if is_root() {
            assert!(
                Command::new("chown")
                    .process_group(0)
                    .arg("nobody")
                    .arg(server.folder.path())
                    .status()
                    .expect("chown")
                    .success()
            );
        }
        let options = format!("-p {} -k '' -h 127.0.0.1 -F", server.port);
        for arguments in [
            &["initdb", "-o", "--username=shop --auth=trust --no-sync"][..],
            &["start", "-l", "log", "-o", &options],
        ] {
            let output = server.control(arguments).output().expect("pg_ctl");
            assert!(output.status.success(), "{}", stderr(&output));
        }
        server
    }

    fn control(&self, arguments: &[&str]) -> Command {
        let of_debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let program = of_debian.map(|it| it.path().join("bin/pg_ctl")).find(|it| it.exists());
        let launcher: &[&str] = if is_root() { &["runuser", "-u", "nobody", "--"] } else { &["env"] };
        let mut command = Command::new(launcher[0]);
        // As in `Project::command`, so that nothing else reaps it.
        command.process_group(0).args(&launcher[1..]).arg(program.unwrap_or(PathBuf::from("pg_ctl")));
        command.args(["-D", "data"]).args(arguments).current_dir(self.folder.path());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control(&["stop", "-m", "immediate"]).output().ok();
    }
}

fn is_root() -> bool {
    Command::new("id").process_group(0).arg("-u").output().is_ok_and(|it| it.stdout == b"0\n")
}

#[test]
#[ignore = "needs PostgreSQL: run tools/test"]
fn a_server_that_is_behind_is_named_and_one_that_is_ahead_hides_no_slip() {
    let server = Postgres::start();
    let address = format!("postgresql://shop@127.0.0.1:{}/postgres", server.port);
    let project = shop(&address);
    rename_the_column(&project);
    project.edit("shop.py", ">= 50", "> 50");
    assert!(
        project.triage(&[]).expect("ships_free", "ENVIRONMENT_ISSUE medium")["rationale"]
            .to_string()
            .contains("python migrate.py")
    );
    project.shell("python migrate.py");
    let triaged = project.triage(&[]);
    let slip = triaged.finding("ships_free");
    assert_eq!(
        (&slip["verdict"], &slip["culprit"]["start_line"], &slip["culprit"]["proved"]),
        (&"APPLICATION_BUG".into(), &6.into(), &true.into()),
        "{slip:#}"
    );

    let sql = |statement: &str| {
        project
            .shell(&format!("python -c \"import db; print(db.connect().execute('{statement}').rowcount)\""))
    };
    sql("create database test_postgres");
    let site = crate::unittest::django(&format!(
        "{{'ENGINE': 'django.db.backends.postgresql', 'NAME': 'postgres', 'USER': 'shop', 'HOST': '127.0.0.1', 'PORT': {}}}",
        server.port
    ));
    assert_eq!(site.triage(&["--gate"]).json["suites"][0]["passed"], 2);
    assert_eq!(
        sql("select from pg_database where not datistemplate"),
        "2\n",
        "the kept one is there, and no other"
    );
}
