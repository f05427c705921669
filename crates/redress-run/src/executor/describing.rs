//! What is known of a suite before it runs.

use super::Executor;
use crate::Result;
use crate::runners::versions;

pub struct Description {
    /// The runner and what it runs on, with their versions, as far as those are known.
    pub tools: Vec<String>,
    /// The hosts that its settings aim it at.
    pub hosts: Vec<String>,
}

impl Executor<'_> {
    /// For one that has been inspected.
    pub fn description(&self) -> Result<Description> {
        let tools = versions::found(self.kind.name, &self.project, self.capabilities.environment.as_deref())?;
        Ok(Description { tools, hosts: self.suite.own_hosts.clone() })
    }
}
