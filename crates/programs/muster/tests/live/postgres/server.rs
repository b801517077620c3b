//! A PostgreSQL server that belongs to one test.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::harness::{Folder, succeeded};

pub(crate) struct Server {
    folder: Folder,
    /// PostgreSQL refuses to run as root, so root runs it as this user.
    owner: Option<u32>,
    pub(crate) port: u16,
}

impl Server {
    /// It trusts the role `muster`, and has not started yet.
    pub(crate) fn new() -> Self {
        let server = Self::without_data();
        server.run("initdb", "--username muster --auth trust --encoding UTF8 --no-sync");
        server
    }

    pub(crate) fn standby(&self) -> Self {
        let standby = Self::without_data();
        let flags = "-D data --write-recovery-conf --checkpoint fast --no-sync";
        standby.run("pg_basebackup", &format!("{} {flags}", self.address_flags()));
        standby
    }

    fn without_data() -> Self {
        let folder = Folder::new();
        let owner = (folder.join("").metadata().unwrap().uid() == 0).then(|| {
            let id = succeeded(Command::new("id").args(["-u", "postgres"]).output().unwrap());
            id.trim().parse().unwrap()
        });
        chown(folder.join(""), owner, None).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { folder, owner, port }
    }

    /// Replaces a file among its data.
    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.folder.join("data").join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(path, self.owner, None).unwrap();
    }

    pub(crate) fn start(&self, settings: &str) {
        let folder = self.folder.join("");
        let own = format!(
            "listen_addresses = '127.0.0.1'\nport = {}\nunix_socket_directories = '{}'\nfsync = off",
            self.port,
            folder.display()
        );
        self.write("postgresql.conf", &format!("{own}\n{settings}"));
        self.run("pg_ctl", "start --log log");
    }

    pub(crate) fn socket_folder(&self) -> String {
        self.folder.join("").display().to_string()
    }

    /// Runs SQL in the database `postgres`, and gives what it returns.
    pub(crate) fn sql(&self, sql: &str) -> String {
        let flags = format!("{} -XAtq -d postgres -c", self.address_flags());
        succeeded(self.command("psql", &flags).arg(sql).output().unwrap()).trim().into()
    }

    pub(crate) fn run(&self, program: &str, arguments: &str) {
        succeeded(self.command(program, arguments).output().unwrap());
    }

    fn address_flags(&self) -> String {
        format!("-h {} -p {} -U muster", self.socket_folder(), self.port)
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let programs = std::env::var("TEST_POSTGRES_BIN").expect("TEST_POSTGRES_BIN holds initdb");
        let mut command = Command::new(Path::new(&programs).join(program));
        command.args(arguments.split(' ')).env("PGDATA", "data").current_dir(self.folder.join(""));
        if let Some(owner) = self.owner {
            command.uid(owner);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.command("pg_ctl", "stop --mode immediate").output();
    }
}
