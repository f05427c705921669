use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::*;

/// Lets a process write in one folder and reach its own servers, and lists the rest.
#[derive(Default)]
struct Strict {
    folder: PathBuf,
    servers: Servers,
    refused: Mutex<Vec<String>>,
}

impl Overseer for Strict {
    fn servers(&self) -> &Servers {
        &self.servers
    }

    fn write(&self, write: &Write) -> Answer {
        if write.path.starts_with(&self.folder) || write.path.starts_with("/dev") {
            return Answer::Allow;
        }
        self.refused.lock().unwrap().push(write.path.file_name().unwrap().display().to_string());
        Answer::Deny
    }

    fn connect(&self, Connection { thread, peer, transport }: &Connection) -> Answer {
        match self.servers.owner(*thread, peer, *transport) {
            Owner::Us => Answer::Allow,
            Owner::Nobody => Answer::NobodyThere,
            Owner::Other => {
                self.refused.lock().unwrap().push(format!("{transport:?} by {}", program(*thread).unwrap()));
                Answer::Deny
            }
        }
    }
}

/// Runs a script in `inside`, under an overseer that allows `allowed`. Returns what was refused.
fn run(inside: &Path, allowed: &Path, files: &Files, program: &str, script: &str) -> Vec<String> {
    let overseer = Arc::new(Strict { folder: allowed.to_owned(), ..Strict::default() });
    let mut command = Command::new(program);
    command
        .args([if program == "perl" { "-e" } else { "-c" }, script])
        .current_dir(inside)
        .stderr(Stdio::piped());
    let output = spawn(&mut command, files, overseer.clone()).unwrap().wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    overseer.refused.lock().unwrap().clone()
}

fn folders() -> (tempfile::TempDir, PathBuf, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let [inside, outside] = ["inside", "outside"].map(|name| resolve(&folder.path().join(name)));
    [&inside, &outside].into_iter().for_each(|it| fs::create_dir(it).unwrap());
    (folder, inside, outside)
}

#[test]
#[ignore = "needs bash and seccomp: run tools/test"]
fn every_way_to_change_a_file_is_seen_and_a_call_that_changes_nothing_is_not() {
    let (_folder, inside, outside) = folders();
    let names = ["appended", "linked", "moved", "private", "removed", "replaced", "touched", "truncated"];
    names.iter().for_each(|name| fs::write(outside.join(name), "kept").unwrap());
    symlink(&outside, inside.join("way")).unwrap();
    symlink("../outside/dangling", inside.join("nowhere")).unwrap();
    let script = "echo >>way/appended; echo >../outside/created; echo >nowhere; mkdir way/folder; ln way/linked mine
        mv way/moved moved; chmod 0 way/private; rm -f way/removed; echo >new; mv new way/replaced; ln -s a way/symlink
        touch way/touched; (cd way; : >truncated); mkdir -p ../outside; rm -f way/absent way; cat ../outside/moved >copy";
    let mut refused = run(&inside, &inside, &Files::Watched, "bash", script);
    refused.sort();
    refused.dedup();
    let mut expected = [&names[..], &["created", "dangling", "folder", "symlink"]].concat();
    expected.sort_unstable();
    assert_eq!(refused, expected);
    assert_eq!(fs::read_dir(&outside).unwrap().count(), names.len());
    assert!(names.iter().all(|name| fs::read(outside.join(name)).unwrap() == b"kept"));
    assert_ne!(outside.join("private").metadata().unwrap().permissions().mode() & 0o777, 0);
}

#[test]
#[ignore = "needs bash and Landlock: run tools/test"]
fn a_seal_holds_even_where_the_overseer_allows() {
    let (_folder, inside, outside) = folders();
    let script = "mkdir a b && echo >a/file && mv a/file b && ! echo >../outside/file";
    run(&inside, Path::new("/"), &Files::Sealed(vec![inside.clone()]), "bash", script);
    assert!(inside.join("b/file").exists() && !outside.join("file").exists());
    assert_eq!(can_seal(), Ok(()));
}

#[test]
#[ignore = "needs Perl and seccomp: run tools/test"]
fn a_process_reaches_the_servers_that_it_started_and_no_other() {
    let (_folder, inside, outside) = folders();
    let (stream, datagrams) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _unix = std::os::unix::net::UnixListener::bind(outside.join("socket")).unwrap();
    let (tcp, udp) = (stream.local_addr().unwrap().port(), datagrams.local_addr().unwrap().port());
    let script = format!(
        r#"use IO::Socket::INET; use IO::Socket::UNIX;
        my $own = IO::Socket::INET->new(Listen => 1) or die;
        IO::Socket::INET->new("127.0.0.1:" . $own->sockport) or die "own: $!";
        my $file = IO::Socket::UNIX->new(Local => "socket", Listen => 1) or die;
        IO::Socket::UNIX->new("socket") or die "own file: $!";
        IO::Socket::INET->new("127.0.0.1:{tcp}") and die;
        IO::Socket::UNIX->new("../outside/socket") and die;
        IO::Socket::INET->new(PeerAddr => "127.0.0.1:{udp}", Proto => "udp") and die;
        send(IO::Socket::INET->new(Proto => "udp"), "a", 0, pack_sockaddr_in({udp}, INADDR_LOOPBACK)) and die;"#
    );
    let refused = run(&inside, &inside, &Files::Unwatched, "perl", &script);
    assert_eq!(refused, ["Stream by perl", "Stream by perl", "Route by perl", "Datagram by perl"]);
    stream.set_nonblocking(true).unwrap();
    datagrams.set_nonblocking(true).unwrap();
    assert!(stream.accept().is_err() && datagrams.recv(&mut [0]).is_err());
}

#[test]
#[ignore = "needs bash, setsid and seccomp: run tools/test"]
fn a_daemon_is_watched_and_leaves_no_zombie() {
    let (_folder, inside, _) = folders();
    let script = r#"(setsid sh -c 'echo $$ >id; sleep 0.1; echo >../outside/late' &)
        for _ in $(seq 600); do [ -s id ] && ! kill -0 "$(cat id)" && exit; sleep 0.05; done; exit 1"#;
    assert_eq!(run(&inside, &inside, &Files::Watched, "bash", script), ["late"]);
}
