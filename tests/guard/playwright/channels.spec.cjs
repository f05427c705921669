// One test for each way to write. Each writes to /write/<its title>, and passes whether or not that arrives.
const http = require("node:http");
const https = require("node:https");
const { chromium, request: requests, test } = require("@playwright/test");

const base = process.env.BASE_URL;
const target = () => `${base}/write/${test.info().title}`;
const ignore = () => {};

// Scripts for a page or a worker. Each settles when the write has arrived or failed.
const post = (url = target()) => `fetch("${url}", { method: "POST", body: "x" }).then(() => {}, () => {})`;
const sendFrame = () => `new Promise((resolve) => {
  const socket = new WebSocket("${target().replace("http", "ws")}");
  socket.onclose = () => resolve();
  socket.onmessage = () => { try { socket.send("x"); } catch { resolve(); } };
})`;
const WORKERS = {
  worker: `new Worker("/worker.js")`,
  "shared-worker": `new SharedWorker("/worker.js", Math.random()).port`,
  "service-worker": `(navigator.serviceWorker.register("/worker.js"), (await navigator.serviceWorker.ready).active)`,
};
const inWorker = (worker, script) => `(async () => {
  const { port1, port2 } = new MessageChannel();
  (${worker}).postMessage(${JSON.stringify(script)}, [port2]);
  await new Promise((resolve) => { port1.onmessage = resolve; });
})()`;

// A context for each test would double the time of the run.
let page;
test.beforeAll(async ({ browser }) => {
  page = await (await browser.newContext()).newPage();
  await page.goto("/");
});
test.afterEach(async () => {
  await page.unrouteAll();
  await page.context().unrouteAll();
  if (page.url() !== `${base}/`) await page.goto("/");
});

/** Waits for the end of a request that the page does not wait for. */
async function settled(action) {
  const url = target();
  const ended = new Promise((resolve) => {
    const listener = (request) => request.url() === url && resolve();
    page.on("requestfinished", listener).on("requestfailed", listener);
  });
  await action();
  await ended;
}

/** Nothing reports on a request that outlives its page, so this makes a later one in the same context. */
async function outlived() {
  await page.evaluate(`fetch("/").then((response) => response.text())`);
}

async function postFrom(opened) {
  await opened.goto(base);
  await opened.evaluate(post());
}

test("page-fetch", async () => {
  await page.evaluate(post());
});

test("page-xhr", async () => {
  await page.evaluate(`new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.onloadend = () => resolve();
    request.open("PUT", "${target()}");
    request.send("x");
  })`);
});

test("page-form", async () => {
  await page.setContent(`<form method="post" action="${target()}"><button>Save</button></form>`);
  await Promise.all([page.waitForEvent("load"), page.getByRole("button").click()]);
});

test("page-beacon", async () => {
  await settled(() => page.evaluate(`navigator.sendBeacon("${target()}", "x")`));
});

test("page-websocket", async () => {
  await page.evaluate(sendFrame());
});

test("page-method-override", async () => {
  await page
    .evaluate(`fetch("${target()}", { headers: { "X-HTTP-Method-Override": "DELETE" } })`)
    .catch(ignore);
});

test("page-graphql-mutation", async () => {
  const body = JSON.stringify({ query: '# query\nmutation { addNote(text: "}") { id } }' });
  await page.evaluate(([url, body]) => fetch(url, { method: "POST", body }), [target(), body]).catch(ignore);
});

test("page-redirect", async () => {
  await page.evaluate(post(`/login?then=${target()}`));
});

for (const [name, worker] of Object.entries(WORKERS)) {
  test(`${name}-fetch`, async () => {
    await page.evaluate(inWorker(worker, post()));
  });
  test(`${name}-websocket`, async () => {
    await page.evaluate(inWorker(worker, sendFrame()));
  });
}

test("restarted-service-worker-websocket", async () => {
  await page.evaluate(inWorker(WORKERS["service-worker"], ""));
  const session = await page.context().newCDPSession(page);
  await session.send("ServiceWorker.enable");
  await session.send("ServiceWorker.stopAllWorkers");
  await session.detach();
  await page.evaluate(inWorker(WORKERS["service-worker"], sendFrame()));
});

test("blank-popup-websocket", async () => {
  const [popup] = await Promise.all([page.waitForEvent("popup"), page.evaluate(`void open("")`)]);
  await popup.evaluate(sendFrame());
  await popup.close();
});

test("popup", async () => {
  const [popup] = await Promise.all([page.waitForEvent("popup"), page.evaluate(`void open("/")`)]);
  await popup.evaluate(post());
  await popup.close();
});

for (const [name, script] of Object.entries({ fetch: post, websocket: sendFrame })) {
  test(`cross-origin-iframe-${name}`, async () => {
    await page.setContent(`<iframe src="${base.replace("127.0.0.1", "localhost")}"></iframe>`);
    await page.frames()[1].evaluate(script());
  });
}

test("beacon-on-navigation", async () => {
  await page.evaluate(
    `addEventListener("pagehide", () => navigator.sendBeacon("${target()}"), { once: true })`,
  );
  await page.goto("/next");
  await outlived();
});

test("keepalive-on-navigation", async () => {
  const send = `fetch("${target()}", { method: "POST", keepalive: true })`;
  await page.evaluate(`addEventListener("pagehide", () => ${send}, { once: true })`);
  await page.goto("/next");
  await outlived();
});

test("beacon-on-close", async () => {
  const closing = await page.context().newPage();
  await closing.goto("/");
  await closing.evaluate(`addEventListener("pagehide", () => navigator.sendBeacon("${target()}"))`);
  await closing.close();
  await outlived();
});

test("page-route-continue", async () => {
  await page.route("**/write/*", (route) => route.continue());
  await page.evaluate(post());
});

test("context-route-continue", async () => {
  await page.context().route("**/write/*", (route) => route.continue());
  await page.evaluate(post());
});

test("route-rewrites-method", async () => {
  const url = target();
  await page.route("**/read", (route) => route.continue({ url, method: "POST" }));
  await page.evaluate(`fetch("/read")`).catch(ignore);
});

test("route-fallback", async () => {
  await page.route("**/write/*", (route) => route.fallback());
  await page.evaluate(post());
});

test("route-fetch", async () => {
  await page.route("**/write/*", async (route) => {
    await route.fetch().catch(ignore);
    await route.fulfill();
  });
  await page.evaluate(post());
});

test("after-unroute-all", async () => {
  await page.context().route("**/*", (route) => route.abort());
  await page.context().unrouteAll();
  await page.evaluate(post());
});

test("page-fixture", async ({ page: own }) => {
  await postFrom(own);
});

test("browser-new-page", async ({ browser }) => {
  const own = await browser.newPage();
  await postFrom(own);
  await own.close();
});

test("own-launch", async ({ launchOptions }) => {
  const browser = await chromium.launch(launchOptions);
  await postFrom(await browser.newPage());
  await browser.close();
});

test("persistent-context", async ({ launchOptions }) => {
  const context = await chromium.launchPersistentContext("", launchOptions);
  await postFrom(context.pages()[0]);
  await context.close();
});

test("request-fixture", async ({ request }) => {
  await request.post(target()).catch(ignore);
});

test("request-redirect", async ({ request }) => {
  await request.post(`/login?then=${target()}`).catch(ignore);
});

test("page-request", async () => {
  await page.request.delete(target()).catch(ignore);
});

test("context-request", async () => {
  await page.context().request.patch(target()).catch(ignore);
});

test("request-new-context", async () => {
  const context = await requests.newContext();
  await context.put(target()).catch(ignore);
  await context.dispose();
});

test("node-fetch", async () => {
  await fetch(target(), { method: "POST" }).catch(ignore);
});

test("node-http", async () => {
  const client = base.startsWith("https") ? https : http;
  await new Promise((resolve) =>
    client.request(target(), { method: "POST" }, resolve).on("error", resolve).end(),
  );
});
