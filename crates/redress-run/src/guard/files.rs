//! The guard's own code, which runs inside the test runner.

macro_rules! embedded {
    ($($name:literal,)*) => { [$(($name, include_str!(concat!("../../embedded/guard/", $name)))),*] };
}

pub const FILES: [(&str, &str); 28] = embedded![
    "node/caller.cjs",
    "node/canary.cjs",
    "node/children.cjs",
    "node/chromium.cjs",
    "node/devtools-pipe.cjs",
    "node/graphql.cjs",
    "node/guard.cjs",
    "node/http2.cjs",
    "node/intent.cjs",
    "node/judge.cjs",
    "node/log.cjs",
    "node/page-script.cjs",
    "node/patch.cjs",
    "node/playwright.cjs",
    "node/policy.cjs",
    "node/running-test.cjs",
    "node/sockets.cjs",
    "node/wire.cjs",
    "python/redress_guard.py",
    "python/redress_guard_caller.py",
    "python/redress_guard_children.py",
    "python/redress_guard_graphql.py",
    "python/redress_guard_intent.py",
    "python/redress_guard_judge.py",
    "python/redress_guard_libraries.py",
    "python/redress_guard_policy.py",
    "python/redress_guard_sockets.py",
    "python/redress_guard_wire.py",
];
