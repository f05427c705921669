//! Systems on which nothing can be watched.

use std::io;
use std::process::{Child, Command};
use std::sync::Arc;

use crate::{Files, Overseer, Owner, Peer, Transport};

#[derive(Default)]
pub struct Servers(());

impl Servers {
    pub fn has_fixed_address(&self) -> bool {
        true
    }

    pub fn owner(&self, _thread: u32, _peer: &Peer, _transport: Transport) -> Owner {
        Owner::Other
    }
}

pub fn can_watch() -> Result<(), String> {
    Err("that needs Linux".to_owned())
}

pub fn can_seal() -> Result<(), String> {
    can_watch()
}

pub fn spawn(_command: &mut Command, _files: &Files, _overseer: Arc<dyn Overseer>) -> io::Result<Child> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn lineage(thread: u32) -> Vec<u32> {
    vec![thread]
}

pub fn program(_thread: u32) -> Option<String> {
    None
}

pub fn hide_environment() {}
