//! The MCP server, with the official client.

use crate::audit::FILES;
use crate::project::Project;

#[test]
#[ignore = "needs pytest and the MCP client: run tools/test"]
fn the_official_client_calls_every_tool_and_cancels_one() {
    let project = Project::python(&[FILES[0], FILES[1], ("site/__init__.py", "")]);
    project.git(&["mv", "site", "press"]);
    project.git(&["mv", "blog.py", "press/blog.py"]);
    project.commit("Move the blog");
    project.report_failing(&[("test_a", "assert 1 == 2")]);
    project.drive("mcp.cjs", &[env!("CARGO_BIN_EXE_redress")]);
}
