//! Triage with the real Playwright, Chromium and a server on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::project::Project;

const SERVER: &str = r#"const http = require("node:http");
const port = THE_PORT;
let currency = "$";
const shipping = (total) => (total >= 50 ? "free" : "paid");
const page = (total) => `<meta charset="utf-8">
<button>Checkout</button>
<p id="shipping">${shipping(total)}</p>
<p id="currency">${currency}</p>`;
http.createServer((request, response) => {
  const query = new URL(request.url, "http://localhost").searchParams;
  currency = query.get("currency") ?? currency;
  response.setHeader("content-type", "text/html");
  response.end(page(Number(query.get("total"))));
}).listen(port, "127.0.0.1", () => console.log("ready"));
"#;

pub const CONFIG: &str = r#"const chromium = process.env.PATH.split(":").map((folder) => `${folder}/chromium-headless-shell`).find(require("node:fs").existsSync);
const url = "http://127.0.0.1:THE_PORT";
module.exports = {
  retries: 2,
  reporter: "list",
  expect: { timeout: 1500 },
  use: { baseURL: url, actionTimeout: 3000, launchOptions: { executablePath: chromium, args: ["--disable-gpu", "--disable-quic"] } },
  projects: [{ name: "desktop" }],
  webServer: { command: "node server.js", url, reuseExistingServer: true },
};
"#;

const TESTS: &str = r##"const { test, expect } = require("@playwright/test");
test.describe("shop (v2)", () => {
  test(`it's "free" [≥ $50.00] à la caisse? a|b`, async ({ page }) => {
    await page.goto("/?total=50");
    await expect(page.locator("#shipping")).toHaveText("free");
  });
  test("can check out", async ({ page }) => {
    await page.goto("/");
    await page.getByRole("button", { name: "Checkout" }).click();
  });
  // more tests
  test("prices are in dollars", async ({ request }) => {
    expect(await (await request.get("/")).text()).toContain("$");
  });
  test("has a footer", async ({ request }) => {
    expect((await (await request.get("/")).text()).includes("<footer>")).toBe(true);
  });
});
"##;

const NEW_TESTS: &str = r#"test("euros can be chosen", async ({ request }) => {
    expect(await (await request.get("/?currency=€")).text()).toContain("€");
  });
  test("the warehouse answers", async ({ request }) => {
    await request.get("http://127.0.0.1:4/stock");
  });"#;

pub fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| listener.local_addr())
        .expect("a port")
        .port()
        .to_string()
}

pub fn shop() -> (Project, String) {
    let port = free_port();
    let project = Project::node(&[
        ("package.json", "{}"),
        ("server.js", &SERVER.replace("THE_PORT", &port)),
        ("playwright.config.js", &CONFIG.replace("THE_PORT", &port)),
        ("e2e/shop.spec.js", TESTS),
    ]);
    (project, port)
}

/// The server that a developer leaves running.
struct DevServer(Child);

impl DevServer {
    fn start(project: &Project) -> Self {
        let mut child =
            project.command("node").arg("server.js").stdout(Stdio::piped()).spawn().expect("node");
        BufReader::new(child.stdout.take().expect("its output"))
            .read_line(&mut String::new())
            .expect("ready");
        Self(child)
    }
}

impl Drop for DevServer {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn with_every_fault() -> Project {
    let (project, _) = shop();
    project.edit("server.js", "Checkout", "Pay now");
    project.commit("Rename the Checkout button to \"Pay now\"");
    project.edit("server.js", ">= 50", "> 50");
    project.edit("e2e/shop.spec.js", "// more tests", NEW_TESTS);
    project
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn a_slip_is_found_and_a_reused_server_does_not_stand_in_for_the_base() {
    let (project, _) = shop();
    project.edit("playwright.config.js", "use: {", "use: { screenshot: 'only-on-failure',");
    project.edit("e2e/shop.spec.js", "<footer>", "<p");
    project.commit("Take screenshots");
    project.git(&["branch", "--force", "main"]);
    project.edit("server.js", ">= 50", "> 50");
    let _server = DevServer::start(&project);
    let triaged = project.triage(&[]);
    let slip = triaged.expect("à la caisse", "APPLICATION_BUG medium server.js:4");
    let picture = project.root.join(slip["screenshots"][0].as_str().unwrap());
    assert!(std::fs::read(picture).unwrap().starts_with(b"\x89PNG"));
    assert!(project.reproduce(slip).contains("Running 1 test"));
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn a_server_that_playwright_does_not_start_rules_out_other_code() {
    let (project, _) = shop();
    project.edit("playwright.config.js", "webServer:", "// webServer:");
    project.edit("server.js", "currency = \"$\"", "currency = \"\"");
    let _server = DevServer::start(&project);
    let triaged = project.triage(&["--", "--grep", "dollars"]);
    let finding = triaged.finding("dollars");
    assert_eq!((&finding["in_scope"], &finding["confidence"]), (&true.into(), &"low".into()));
    assert!(triaged.mentions("was running already"));
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn production_gets_no_request() {
    let (project, port) = shop();
    let production = TcpListener::bind(format!("127.0.0.1:{port}")).expect("the port");
    production.set_nonblocking(true).expect("a listener that does not wait");
    project.write("redress.toml", &format!("[hosts]\nproduction = [\"127.0.0.1:{port}\"]\n"));
    assert!(project.refusal(&["triage"]).contains("counts as production"));
    assert!(project.refusal(&["triage", "--target=http://localhost:4"]).contains("read BASE_URL"));
    assert!(production.accept().is_err());
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn a_server_that_the_change_breaks_is_a_bug() {
    let (project, port) = shop();
    project.edit("server.js", "http.createServer", "htp.createServer");
    let triaged = project.triage(&["--", "--grep", "dollars"]);
    let finding = triaged.finding("set-up");
    assert_eq!(
        (&finding["verdict"], &finding["culprit"]["start_line"]),
        (&"APPLICATION_BUG".into(), &9.into()),
        "{finding:#}"
    );
    assert!(TcpListener::bind(format!("127.0.0.1:{port}")).is_ok(), "the base's web server was left running");
}
