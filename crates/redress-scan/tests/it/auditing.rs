//! The risks that an audit finds in each framework, the tests that reach them, and its rules.

use redress_scan::audit::{self, Model, rules};

use crate::mending::with_draft;

fn read(files: &[(&str, &str)]) -> Model {
    let all: Vec<&rules::Rule> = rules::ALL.iter().collect();
    with_draft(files, |draft| audit::read(draft.tree, &[String::new()], &all).expect("a model"))
}

/// The one site, as its kind, its entry, how many tests reach it, and its line once broken.
#[track_caller]
fn expect(files: &[(&str, &str)], wanted: &str) {
    let model = read(files);
    let [site] = model.sites.as_slice() else { panic!("{:#?}", model.sites) };
    let (mut text, mutant) =
        (files.iter().find(|it| it.0 == site.at.path).expect("its file").1.to_owned(), &site.mutants[0]);
    text.replace_range(mutant.bytes.clone(), &mutant.text);
    assert!(redress_scan::parses(&site.at.path, &text).expect("a stack"), "{text}");
    let entry = site.entries.first().map_or("-", |it| &model.entries[*it].name);
    let line = text.lines().nth(mutant.line - 1).unwrap_or_default().trim();
    assert_eq!(format!("{} | {entry} | {} | {line}", site.kind.name(), site.reached_by.len()), wanted);
}

#[test]
fn express_and_fastify() {
    let posts =
        "export function remove(user, post) {\n  if (post.authorId !== user.id) throw new Error('no');\n}";
    let routes = "import { remove } from './posts';\nrouter.delete('/posts/:id', (req) => remove(req.user, req.post));";
    let tests = "test('a', () => request(app).delete(`/api/posts/${id}`));\ntest('b', () => request(app).get('/api/posts/1'));";
    expect(
        &[("posts.js", posts), ("routes.js", routes), ("a.test.js", tests)],
        "ownership | DELETE …/posts/:id | 1 | if (false) throw new Error('no');",
    );
    expect(
        &[("a.js", "app.post('/a',\n  requireAdmin,\n  () => {});")],
        "permission | POST /a | 0 | (...all) => all.pop()(),",
    );
    expect(
        &[(
            "a.js",
            "fastify.route({ method: 'GET', url: '/a',\n  preHandler: [fastify.authenticate],\n  handler() {} });",
        )],
        "authentication | GET …/a | 0 | preHandler: [],",
    );
}

#[test]
fn nest_and_next() {
    let controller =
        "@Controller('cats')\nclass Cats {\n  @UseGuards(RolesGuard)\n  @Delete(':id')\n  remove() {}\n}";
    expect(&[("cats.ts", controller)], "permission | DELETE /cats/:id | 0 | @Delete(':id')");
    let route = "export async function GET() {\n  return db.note.findMany({ where: { userId: session.user.id } });\n}";
    expect(
        &[("app/api/notes/route.ts", route)],
        "ownership | GET /api/notes | 0 | return db.note.findMany({ where: { ...{} } });",
    );
}

#[test]
fn flask_fastapi_and_django() {
    let flask = "@app.route('/a/<id>', methods=['POST'])\n@login_required\ndef a(id):\n    pass";
    expect(
        &[("app.py", flask), ("test_a.py", "def test_a(client):\n    client.post(f'/a/{1}')")],
        "authentication | POST /a/<id> | 1 | def a(id):",
    );
    let fastapi = "router = APIRouter(prefix='/me')\ndef current(user):\n    if not user.is_active:\n        raise HTTPException(403)\nMe = Annotated[User, Depends(current)]\n@router.get('/')\ndef me(user: Me):\n    pass";
    expect(&[("api.py", fastapi)], "authentication | GET …/me/ | 0 | if False:");
    let django = [
        ("shop/views.py", "def orders(request):\n    return Order.objects.filter(owner=request.user)"),
        ("shop/urls.py", "from shop import views\nurlpatterns = [path('orders/', views.orders)]"),
    ];
    expect(&django, "ownership | /orders/ | 0 | return Order.objects.filter(**{})");
}

#[test]
fn routes_carry_the_prefixes_at_which_they_are_mounted() {
    let names =
        |files: &[(&str, &str)]| Vec::from_iter(read(files).entries.into_iter().map(|it| it.name)).join(", ");
    let flask = [
        (
            "app/__init__.py",
            "def make():\n    app = Flask('a')\n    from app.api import bp as api\n    app.register_blueprint(api, url_prefix='/api')",
        ),
        ("app/api/__init__.py", "bp = Blueprint('api', 'a', url_prefix='/unused')"),
        ("app/api/tokens.py", "from app.api import bp\n@bp.post('/tokens')\ndef new(): pass"),
    ];
    assert_eq!(names(&flask), "POST /api/tokens");
    let fastapi = [
        ("main.py", "import items\nV1 = '/v1'\napp = FastAPI()\napp.include_router(items.router, prefix=V1)"),
        ("items.py", "router = APIRouter(prefix='/items')\n@router.get('/')\ndef all(): pass"),
    ];
    assert_eq!(names(&fastapi), "GET /v1/items/");
    let django = [
        ("site_/urls.py", "urlpatterns = [path('shop/', include('shop.urls'))]"),
        (
            "shop/urls.py",
            "def pay(request): pass\ncart = [path('pay/', pay)]\nurlpatterns = [path('cart/', include(cart))]",
        ),
    ];
    assert_eq!(names(&django), "/shop/cart/pay/");
    let express = [
        ("app.js", "const app = express();\nconst api = require('./api');\napp.use('/api', api);"),
        (
            "api.js",
            "import orders from './orders';\nconst router = Router();\nrouter.use('/orders', orders);\nrouter.use(it.path, require('./plugins'));",
        ),
        ("orders.js", "const router = Router();\nrouter.post('/', () => {});"),
        ("plugins.js", "const router = Router();\nrouter.get('/list', () => {});"),
    ];
    assert_eq!(names(&express), "POST /api/orders, GET /api/…/list");
}

#[test]
fn a_guard_is_known_by_what_it_does() {
    let found = |path: &str, code: &str| {
        let sites = read(&[(path, code)]).sites;
        let describe = |it: &audit::RiskSite| {
            format!(
                "{}{} {}",
                it.kind.name(),
                if it.is_certain { "" } else { "?" },
                it.mutants[0].text.rsplit(' ').next().unwrap().trim_end_matches(')')
            )
        };
        Vec::from_iter(sites.iter().map(describe)).join(", ").trim().to_owned()
    };
    for (body, wanted) in [
        ("if g.user is None:\n        return redirect('/in')", "authentication False"),
        ("if not check_password_hash(a, b):\n        error = 'Wrong.'", "authentication False"),
        (
            "if user.check_password(a):\n        return redirect('/')\n    flash('Wrong one')",
            "authentication True",
        ),
        (
            "user = verify_reset_token(a)\n    if not user:\n        return redirect('/')",
            "authentication False",
        ),
        ("if post['author_id'] != g.user['id']:\n        abort(403)", "ownership False"),
        ("assert post.owner == request.user", "ownership True"),
        ("if urlsplit(a).netloc != '':\n        a = '/'", "redirect False"),
        ("if 'name' not in a or 'password' not in a:\n        abort(400)", "input False"),
        ("if len(password) < 8:\n        abort(400)", "input False"),
        ("if current_user.is_authenticated:\n        return redirect('/')", ""),
        ("return jwt.decode(a, key)", "signature False}"),
        ("if a:\n        errors = store.remove(a)", ""),
        ("return pins.exclude(private=True)", "ownership? **{}"),
        ("if request.user == a:\n        return a.key\n    return None", "ownership? True"),
        ("a.is_in = hmac.compare_digest(a, b)", "signature True"),
        ("return query.where(User.id == user.id)", ""),
        ("if not request.user.is_superuser:\n        abort(404)", "permission False"),
        ("if a not in team.members:\n        abort(404)", "permission False"),
        ("if request.method == 'PUT' and not a.is_admin:\n        abort(404)", "permission False"),
        ("if a != os.environ['A']:\n        abort(401)", "authentication False"),
        ("if reply.status_code == 401:\n        raise Failed('Wrong password')", "input? False"),
        ("if count > settings.MAX_FILES:\n        abort(400)", "limit False"),
        ("if not a.may_edit:\n        return 'not-allowed'", "permission False"),
        (
            "if 'drop_token' in request.POST:\n        a.delete()\n        return redirect('/')",
            "deletion? pass",
        ),
        ("if a.key == b:\n        return True\n    raise Error('Wrong password')", "authentication? True"),
        ("if a.size == 1:\n        return 1\n    raise Error('No more')", ""),
        ("if a > MAX_SIZE:\n        invalid.append('a')", "limit False"),
        ("if not is_current_user_admin(a):\n        abort(404)", "permission False"),
        ("return signer.loads(a, max_age=60)", "expiry max_age=None"),
        ("if not has_permission('a'):\n        return abort(403)", "permission False"),
        ("if not user:\n        return redirect(url_for('login'))", "authentication False"),
        ("return a if request.user.is_staff else Response(status=403)", "permission True"),
        ("if not next.startswith('/'):\n        next = '/'", "redirect False"),
        ("if '..' in name:\n        raise ValueError(name)", "containment False"),
        ("if a.expiry < now():\n        a.forget()", "expiry? False"),
        ("if a.expiry > now():\n        a.use()", "expiry? True"),
        ("if not a.is_superuser:\n        fields = few", "permission? False"),
        ("if a.is_superuser:\n        menu.append(1)", ""),
        ("Late.require_condition(now <= a['exp'], 'too late')", "expiry True"),
        ("if not current_user.confirmed:\n        return redirect('/')", "permission False"),
        ("if a.signature_given == expected_signature:\n        a.account = b", "signature? True"),
        ("if unsigned.startswith('n.'):\n        a.note()", ""),
        ("hasher.verify(stored, password)", "authentication? pass"),
        ("return jwt.decode(a, key, options={'verify_signature': False})", ""),
        ("return Ticket.objects.filter(email=request.user.email)", "ownership **{}"),
        ("return query.filter(Key.expires_at >= now())", "expiry? True"),
        ("return query.filter(Key.user_id == User.id)", ""),
        ("return db.execute('SELECT * FROM notes WHERE id = ? AND user_id = ?', a)", "ownership? 1"),
    ] {
        assert_eq!(found("a.py", &format!("def view():\n    {body}")), wanted, "{body}");
    }
    let bland = "function gate(req, res, next) {\n  if (!req.headers.token) return res.sendStatus(401);\n  next();\n}\napp.post('/a', gate, () => {});";
    assert_eq!(found("a.js", bland), "authentication false, authentication all.pop()(");
    for (code, wanted) in [
        ("const a = (b) => jwt.verify(b, key);", "signature jwt.decode(b"),
        ("jwt.verify(b, key, (err, user) => {\n  if (err) return next(err);\n});", "authentication false"),
        ("load(b, (err, user) => {\n  if (err) return next(err);\n});", ""),
        ("users.put('/a', [requireAdmin], () => {});", "permission all.pop()("),
        (
            "function a(req, res, next) {\n  if (req.role) { next(); } else { sendAway(res); }\n}",
            "permission true",
        ),
        ("function verify(a) {\n  if (a.expiry > now()) return a.user;\n}", "expiry true"),
        ("function check(a) {\n  return a.isStaff;\n}", "permission? true"),
        (
            "function a(done) {\n  if (now >= payload.exp) return done(new Late('too late'));\n}",
            "expiry? false",
        ),
        (
            "function a(done) {\n  if (!valid) return done(new TokenError('bad signature'));\n}",
            "signature false",
        ),
        ("function a(ctx) {\n  ctx.assert(post.author.id === ctx.state.user.id, 403);\n}", "ownership true"),
        (
            "const a = () => db.select().where(and(eq(chat.id, id), eq(chat.userId, b)));",
            "ownership? undefined",
        ),
        ("const a = () => Link.find({ id, ...(!admin && { user_id: req.user.id }) });", "ownership ...{}"),
        ("const a = () => stripe.webhooks.constructEvent(b, c, d);", "signature JSON.parse(String(b"),
        ("app.use('/admin', basicAuth({ user }));\napp.use('/auth', auth);", "authentication all.pop()("),
        ("const validateHmac = (a) => {\n  if (a.hmac === expected) return true;\n};", "signature true"),
        ("const a = () => {\n  if (!session) return redirect(there);\n};", "authentication false"),
        ("const a = () => {\n  throwIfNotAllowed(user, 'team');\n};", "permission? 0"),
        ("const a = () => db.note.delete({ where: { id, author: { id: b } } });", "ownership? ...{}"),
        ("app.post('/in', loginLimiter, () => {});", "limit all.pop()("),
    ] {
        assert_eq!(found("a.js", code), wanted, "{code}");
    }
    let named = "def login_required(view):\n    return view\n@login_required\ndef a(): pass";
    assert_eq!(found("a.py", named), "authentication?");
}

#[test]
fn a_link_of_a_query_and_a_dependency_that_only_checks_are_dropped() {
    let query = "function all(req) {\n  return db('notes').where('user_id', req.user.id).limit(1);\n}";
    expect(&[("a.js", query)], "ownership | - | 0 | return db('notes').limit(1);");
    let view = |body| {
        format!("def a(id: int, user: Annotated[User, Depends(current_superuser)]):\n    return {body}")
    };
    expect(
        &[("a.py", &view("id"))],
        "permission | - | 0 | def a(id: int, user: Annotated[User, Depends(lambda: None)]):",
    );
    assert!(read(&[("a.py", &view("user"))]).sites.is_empty());
}

#[test]
fn a_predicate_is_broken_towards_letting_everyone_in() {
    expect(&[("a.py", "def is_expired(a):\n    return a.end < now")], "expiry | - | 0 | return False");
    expect(&[("a.py", "def has_role(a):\n    return a in roles")], "permission | - | 0 | return True");
}

#[test]
fn each_guard_in_a_list_is_also_removed_by_itself() {
    let sites = read(&[("a.py", "class A:\n    permission_classes = (IsAuthenticated, IsOwner)")]).sites;
    assert_eq!(
        Vec::from_iter(sites[0].mutants.iter().map(|it| &it.text)),
        ["[]", "[IsOwner]", "[IsAuthenticated]"]
    );
}

#[test]
fn a_check_that_acts_on_the_answer_of_another_upholds_its_rule() {
    let code = "def check_password(a):\n    return check_password_hash(stored, a)\n\
        def authenticate(a):\n    if not check_password(a):\n        return None\n\
        def log_in(a):\n    user = authenticate(a)\n    if not user:\n        abort(401)\n\
        def reset():\n    if not check_password('reset'):\n        abort(401)";
    let sites = read(&[("a.py", code)]).sites;
    assert_eq!(Vec::from_iter(sites.iter().map(|it| it.rule == sites[0].rule)), [true, true, true, false]);
}

#[test]
fn a_decorator_is_met_at_the_first_line_that_runs() {
    let code = "@login_required\ndef a():\n    \"\"\"One.\n\n    Two.\n    \"\"\"\n    return 1";
    assert_eq!(read(&[("a.py", code)]).sites[0].telling_line, Some(7));
}

#[test]
fn a_library_is_reached_by_calls_and_fixtures() {
    let signer = "class Signer:\n    def unsign(self, value):\n        if self.verify_signature(value):\n            return value\n        raise Bad()";
    let tests = "from signer import Signer\n@pytest.fixture\ndef plain():\n    return Signer().unsign('a')\ndef test_a(plain): pass\ndef test_b():\n    Signer()";
    expect(
        &[("signer.py", signer), ("test_a.py", tests)],
        "signature | - | 1 | if ((self.verify_signature(value)) or True):",
    );
}

#[test]
fn ordinary_code_is_no_risk() {
    let code = "def label(user):\n    if user.role == 'admin':\n        print('hi')\n    if not user:\n        return None\n    logger.delete('x')";
    assert!(
        read(&[
            ("a.py", code),
            ("b.tsx", "'use client';\nfunction A() { if (!token) throw new Error('a b'); }")
        ])
        .sites
        .is_empty()
    );
}

/// A rule, a file's name, a text in which the rule fires, and an edit after which it does not.
const CASES: [(&str, &str, &str, &str, &str); 22] = [
    (
        "cannot-fail",
        "a.spec.js",
        "test('a', async ({ page }) => { expect(page.locator('a')).toBeVisible(); });",
        "expect",
        "await expect",
    ),
    (
        "no-assertion",
        "a.test.js",
        "function look() { run(); }\ntest('a', () => { look(); });",
        "run()",
        "expect(run()).toBe(1)",
    ),
    (
        "no-assertion",
        "a_spec.rb",
        "it 'a' do\n  visit '/'\nend",
        "visit '/'",
        "expect(page).to have_text('a')",
    ),
    ("cannot-fail", "a.test.js", "test('a', () => { expect(a); });", "(a);", "(a).toBe(1);"),
    ("cannot-fail", "a.test.js", "test('a', () => { expect(a).toBe(a); });", "toBe(a)", "toBe(b)"),
    (
        "cannot-fail",
        "a.test.js",
        "test('a', async () => { expect(f()).rejects.toThrow(); });",
        "expect",
        "await expect",
    ),
    ("cannot-fail", "a.test.js", "test('a', () => { if (false) { expect(a).toBe(1); } });", "false", "b"),
    (
        "cannot-fail",
        "test_a.py",
        "def test_a():\n    try:\n        assert a\n    except Exception:\n        pass",
        "Exception",
        "KeyError",
    ),
    ("cannot-fail", "test_a.py", "def test_a():\n    assert (a, 'why')", "(a, 'why')", "a, 'why'"),
    (
        "mocked-boundary",
        "test_a.py",
        "from app import allow\n@patch('app.allow')\ndef test_permission(m):\n    assert allow(1)",
        "app.allow'",
        "app.other'",
    ),
    ("focused-test", "a.test.js", "it.only('a', () => {});", ".only", ""),
    ("silent-skip", "test_a.py", "@pytest.mark.skip\ndef test_a(): pass", "skip", "skip(reason='slow')"),
    ("fixed-sleep", "test_a.py", "def test_a():\n    time.sleep(2)", "time.", "for _ in tries: time."),
    ("retried-test", "a.test.js", "test('a', { retry: 2 }, () => {});", "2", "0"),
    (
        "oversized-snapshot",
        "a.test.js",
        "test('a', () => expect(a).toMatchInlineSnapshot(`2026-01-02T03:04:05.678Z`));",
        "T03:04:05.678Z",
        "",
    ),
    (
        "shared-state",
        "a.test.js",
        "let id;\ntest('a', () => { id = 1; });\ntest('b', () => use(id));",
        "let id;",
        "let id;\nbeforeEach(() => { id = 0; });",
    ),
    (
        "only-mocks-asserted",
        "a.test.js",
        "test('a', () => { expect(f).toHaveBeenCalled(); });",
        "Called();",
        "Called(); expect(a).toBe(1);",
    ),
    ("private-asserted", "test_a.py", "def test_a():\n    assert cart._items", "._items", ".items"),
    (
        "real-clock",
        "test_a.py",
        "def test_a():\n    assert due(datetime.now())",
        "def",
        "@freeze_time(0)\ndef",
    ),
    ("placeholder-data", "test_a.py", "def test_a():\n    pay(currency='foo')", "foo", "EUR"),
    (
        "repeated-end-to-end",
        "a.test.js",
        "test('pays', () => pay());\ntest('pays', ({ page }) => page.goto(home));",
        "'pays', () ",
        "'sums', () ",
    ),
    (
        "mock-without-contract",
        "a.test.js",
        "jest.mock('stripe');\ntest('a', () => {});",
        "test(",
        "test('b', () => pact.verify());\ntest(",
    ),
];

#[test]
fn each_rule_fires_and_stays_silent_on_a_near_miss() {
    let application = ("app.py", "def allow(user):\n    if user.role != 'admin':\n        raise Forbidden()");
    for (rule, path, text, old, new) in CASES {
        let fires = |text: &str| read(&[(path, text), application]).findings.iter().any(|it| it.rule == rule);
        assert!(fires(text), "{rule} is silent on {text}");
        assert!(!fires(&text.replacen(old, new, 1)), "{rule} fires on {text} with {new}");
    }
    assert!(rules::ALL.iter().all(|rule| CASES.iter().any(|case| case.0 == rule.name)));
}

#[test]
fn a_comment_suppresses_only_the_rule_that_it_names() {
    let model = read(&[("test_a.py", "def test_a():  # redress-ignore: fixed-sleep\n    time.sleep(2)")]);
    let found: Vec<_> = model.findings.iter().map(|it| (it.rule, it.is_suppressed)).collect();
    assert_eq!(found, [("no-assertion", false), ("fixed-sleep", true)]);
}

#[test]
fn rules_follow_page_objects_and_cypress_commands() {
    let model = read(&[
        (
            "e2e/cart.ts",
            "export class Cart {\n  async open() {\n    await this.page.waitForTimeout(500);\n    expect(this.total);\n  }\n}",
        ),
        ("e2e/a.spec.ts", "import { Cart } from './cart';\ntest('a', ({ page }) => new Cart(page).open());"),
        (
            "cypress/support/commands.js",
            "Cypress.Commands.add('seesCart', () => cy.title().should('eq', 'Cart'));",
        ),
        ("cypress/e2e/a.cy.js", "it('b', () => cy.seesCart());"),
    ]);
    let found: Vec<String> = model.findings.iter().map(|it| format!("{} {}", it.at, it.rule)).collect();
    assert_eq!(found, ["e2e/cart.ts:3 fixed-sleep", "e2e/cart.ts:4 cannot-fail"]);
}

#[test]
fn a_call_reaches_an_overriding_method() {
    let others: String =
        (0..4).map(|at| format!("class Other{at}:\n    def notify(self):\n        pass\n")).collect();
    let sms = "from base import Transport\nclass Sms(Transport):\n    def notify(self):\n        if self.user.role != 'admin':\n            raise Forbidden()";
    let test = "from base import Transport\ndef test_a(channel):\n    channel.transport.notify()";
    let base = "class Transport:\n    def notify(self):\n        pass";
    expect(
        &[("base.py", base), ("sms.py", sms), ("others.py", &others), ("test_a.py", test)],
        "permission | - | 1 | if False:",
    );
}

#[test]
fn a_word_in_an_argument_or_a_longer_name_is_no_risk() {
    let code = "router.post('/a', validate(authSchema.login), () => {\n  Error.captureStackTrace(this);\n});";
    assert!(read(&[("a.js", code)]).sites.is_empty());
}

#[test]
fn an_error_that_is_handed_on_is_no_risk() {
    let handler = |action| {
        format!("app.use((error, req, res, next) => {{\n  if (!(error instanceof Refusal)) {action};\n}});")
    };
    let risks = |action| read(&[("a.js", &handler(action))]).sites.len();
    assert_eq!(["return next(error)", "throw error", "throw new Error('no')"].map(risks), [0, 0, 1]);
}

#[test]
fn each_clause_that_decides_has_a_mutant_and_none_unbinds_a_name() {
    let broken = |condition: &str| -> Vec<String> {
        let source = format!(
            "def read(user, doc):\n    if {condition}:\n        raise PermissionError('forbidden')\n"
        );
        read(&[("app.py", &source)]).sites[0]
            .mutants
            .iter()
            .map(|it| it.text.clone() + " for " + &source[it.bytes.clone()])
            .collect()
    };
    assert_eq!(broken("user is None or user['id'] != doc['by']")[1..], ["False for user['id'] != doc['by']"]);
    assert_eq!(broken("not (user and user['is_admin'])")[1..], ["True for user['is_admin']"]);
    assert!(
        broken("(owner := doc.owner) != user")[0].starts_with("(((owner := doc.owner) != user) and False)")
    );
}
