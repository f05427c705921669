//! Repair with the real Playwright and Chromium, and a server on loopback.
//!
//! Tests start in the order of their names, and the longest must not come last.

use crate::playwright::{CONFIG, free_port};
use crate::project::Project;
use crate::repair::{listed, repair};

const SERVER: &str = r#"require("node:http").createServer((request, response) => {
  response.setHeader("content-type", "text/html; charset=utf-8");
  response.end(require("node:fs").readFileSync(request.url === "/card" ? "card.html" : "page.html"));
}).listen(THE_PORT, "127.0.0.1");
"#;

const PAGE: &str = r#"<h1>Checkout</h1>
<iframe id="payment" src="/card"></iframe>
<div id="host"><template shadowrootmode="open">
<button class="coupon" onclick="out.textContent = 'Applied'">Apply coupon</button>
</template></div>
<button onclick="out.textContent = 'Emptied'">Empty cart</button>
<button onclick="out.textContent = 'Emptied'">Hide cart</button>
<p id="out"></p>
"#;

const TESTS: &str = r##"const { test, expect } = require("@playwright/test");
const { COUPON } = require("./selectors.js");
test.beforeEach(({ page }) => page.goto("/"));
test("pays with a coupon", async ({ page }) => {
  await page.frameLocator("#payment").getByLabel("Card number").fill("4");
  await page.locator(COUPON).click();
  await expect(page.locator("#out")).toHaveText("Applied");
});
test("empties the cart", async ({ page }) => {
  await page.getByRole("button", { name: "Empty cart" }).click();
  await expect(page.locator("#out")).toHaveText("Emptied");
});
"##;

fn checkout(config: &str) -> Project {
    let port = free_port();
    Project::node(&[
        ("package.json", "{}"),
        ("server.js", &SERVER.replace("THE_PORT", &port)),
        ("playwright.config.js", &config.replace("THE_PORT", &port)),
        ("page.html", PAGE),
        ("card.html", "<label>Card number <input name=\"card\"></label>\n"),
        ("e2e/selectors.js", "exports.COUPON = \".coupon\";\n"),
        ("e2e/checkout.spec.js", TESTS),
    ])
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn locators_in_a_frame_and_a_shadow_root_are_healed_and_a_decoy_is_not() {
    let project = checkout(CONFIG);
    project.edit("card.html", "Card number", "Number on the card");
    project.edit("page.html", "\"coupon\"", "\"voucher\"");
    project.edit("page.html", "<button onclick=\"out.textContent = 'Emptied'\">Empty cart</button>\n", "");
    let document = repair(&project, 1, &[]);
    assert_eq!(listed(&document, "healed"), ["locator: pays with a coupon"; 2], "{document:#}");
    assert_eq!(project.read("e2e/checkout.spec.js"), TESTS.replace("Card number", "Number on the card"));
    assert_eq!(project.read("e2e/selectors.js"), "exports.COUPON = \".voucher\";\n");
    let bug = &document["bugs"][0];
    assert!(bug["why"].as_str().unwrap().contains("\"Empty cart\" is gone"), "{document:#}");
    // It had its three seconds once, and one second from then on.
    assert!(bug["error"].as_str().unwrap().contains("Timeout 1000ms"), "{bug:#}");
    assert!(project.root.join(bug["screenshot"].as_str().unwrap()).exists());
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn a_server_that_is_down_stops_the_repair() {
    let project = checkout(&CONFIG.replace("webServer", "metadata"));
    assert!(project.refusal(&["repair", "--", "--grep=empties"]).contains("such as a server"));
}
