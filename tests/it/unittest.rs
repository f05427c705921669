//! Every job with the real unittest and Django.

use crate::project::{Project, stdout};
use crate::repair::{listed, repair};

const SHOP: &str = "def ships_free(total):\n    return total >= 50\n\ndef label():\n    return 'Checkout'\n";
const TESTS: &str = "import unittest
import shop

class Contract:
    def test_inherited(self):
        self.assertTrue(shop.ships_free(50))

class Shipping(Contract, unittest.TestCase):
    def test_cases(self):
        for total in (99, 50):
            with self.subTest(total=total):
                self.assertTrue(shop.ships_free(total))

    @unittest.skip('later')
    def test_skipped(self):
        pass

    def test_label(self):
        self.assertEqual(shop.label(), 'Checkout')

class Prepared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        assert shop.ships_free(50)

    def test_kept_from_starting(self):
        pass
";

fn shop() -> Project {
    Project::python(&[("shop.py", SHOP), ("tests.py", TESTS)])
}

#[test]
#[ignore = "needs Python: run tools/test"]
fn subtests_inherited_tests_and_a_failed_set_up_get_their_culprit() {
    let project = shop();
    project.misspell("shop.py");
    let triaged = project.triage(&[]);
    assert_eq!(triaged.json["suites"][0]["runner"], "unittest");
    assert_eq!((triaged.findings().len(), &triaged.json["suites"][0]["skipped"]), (3, &1.into()));
    for test in ["Shipping::test_cases", "Shipping::test_inherited", "Prepared::test_kept_from_starting"] {
        triaged.expect(test, "APPLICATION_BUG high shop.py:2");
    }
    assert!(project.reproduce(triaged.finding("inherited")).contains("Ran 1 test"));
}

#[test]
#[ignore = "needs Python: run tools/test"]
fn what_does_not_load_or_tear_down_is_a_failure() {
    let project = shop();
    project.append("tests.py", "\ndef tearDownModule():\n    assert shop.label()\n");
    project.commit("Check at the end");
    project.edit("shop.py", "def label", "def label(");
    project.triage(&["--against=HEAD"]).expect("tests.py", "APPLICATION_BUG high shop.py:4");
    project.write("shop.py", &SHOP.replace("'Checkout'", "''"));
    let triaged = project.triage(&["--against=HEAD"]);
    let tests: Vec<_> = triaged.findings().iter().map(|it| &it["test"]).collect();
    assert_eq!(tests, ["tests.py::Shipping::test_label", "tests.py"]);
}

#[test]
#[ignore = "needs Python: run tools/test"]
fn tests_that_plain_discovery_would_pass_over_are_run() {
    let case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        pass\n";
    let project = Project::python(&[("tests.py", case), ("checks/test_b.py", case), ("c_test.py", case)]);
    assert_eq!(project.triage(&["--gate"]).json["suites"][0]["passed"], 3);
}

#[test]
#[ignore = "needs Python: run tools/test"]
fn an_announced_text_is_proposed_and_a_lost_check_is_found() {
    let project = shop();
    project.edit("shop.py", "Checkout", "Pay now");
    project.commit("Rename the Checkout button to \"Pay now\"");
    let document = repair(&project, 1, &[]);
    assert_eq!(listed(&document, "pending"), ["expected_value: test_label"], "{document:#}");

    let tests = "import unittest, blog\nclass A(unittest.TestCase):\n    def test_reader(self):\n        \
        self.assertRaises(PermissionError, blog.publish, {'role': 'reader'})\n";
    let project = Project::python(&[crate::audit::FILES[0], ("tests.py", tests)]);
    let document = project.json(0, &["audit", "--prove", "--risk=permission-publish", "--format=json"]);
    assert_eq!(document["risks"][0]["mutants"][0]["killed_by"], "tests.py::A::test_reader", "{document:#}");
}

const SETTINGS: &str = "import os
SECRET_KEY = os.environ['SHOP_KEY']
INSTALLED_APPS = ['store']
DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
DATABASES = {'default': DATABASE}
";
const MANAGE: &str = "import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')
execute_from_command_line(sys.argv)
";
const STORE_TESTS: &str = "from django.test import TestCase
from shop import ships_free
from store.models import Order

class Orders(TestCase):
    def test_ships_free(self):
        self.assertTrue(ships_free(Order.objects.create(total=50).total))

    def test_starts_empty(self):
        self.assertEqual(Order.objects.count(), 0)
";

/// Its key comes from an ignored file, through a script.
pub fn django(database: &str) -> Project {
    let project = Project::python(&[
        ("manage.py", MANAGE),
        ("settings.py", &SETTINGS.replace("DATABASE}", &format!("{database}}}"))),
        ("shop.py", SHOP),
        ("store/__init__.py", ""),
        (
            "store/models.py",
            "from django.db import models\nclass Order(models.Model):\n    total = models.IntegerField()\n",
        ),
        ("store/tests.py", STORE_TESTS),
        (
            "scripts/test.sh",
            "cd \"$(dirname \"$0\")/..\"\nset -a; . ./.env; set +a\npython manage.py test --parallel 2 \"$@\"\n",
        ),
        (".gitignore", ".env\n*.db\n"),
    ]);
    project.write(".env", "SHOP_KEY=a-key-for-the-tests\n");
    project
}

#[test]
#[ignore = "needs Django: run tools/test"]
fn a_reusable_app_is_run_with_the_settings_that_the_variable_names() {
    let project = django("{'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}");
    project.git(&["rm", "-rq", "manage.py", "scripts"]);
    project.write("store/project_template/manage.py", MANAGE);
    project.write("store/project_template/test_settings.py", "");
    project.commit("Make it an app");
    project.misspell("shop.py");
    let triaged = project
        .env("DJANGO_SETTINGS_MODULE", "settings")
        .env("SHOP_KEY", "a-key-for-the-tests")
        .triage(&["--against=HEAD"]);
    triaged.expect("test_ships_free", "APPLICATION_BUG high shop.py:2");
    assert_eq!(triaged.json["suites"].as_array().map(Vec::len), Some(1));
}

#[test]
#[ignore = "needs Django: run tools/test"]
fn django_runs_as_its_script_says_and_leaves_a_kept_database_alone() {
    let project =
        django("{'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'shop.db', 'TEST': {'NAME': 'kept.db'}}");
    project.write("kept.db", "a developer's");
    project.misspell("shop.py");
    let triaged = project.triage(&[]);
    let slip = triaged.expect("store/tests.py::Orders::test_ships_free", "APPLICATION_BUG high shop.py:2");
    assert_eq!((&slip["runner"], project.read("kept.db").as_str()), (&"django".into(), "a developer's"));
    assert!(!triaged.mentions("a-key-for-the-tests"));
    std::fs::remove_file(project.root.join("kept.db")).unwrap();
    assert!(project.reproduce(slip).contains("Ran 1 test"));

    project.write("shop.py", SHOP);
    project.edit("store/models.py", "IntegerField()", "CharField(max_length=-1)");
    let printed = stdout(&project.redress(&["triage"]));
    assert!(
        printed.contains("SystemCheckError") && printed.contains("Culprit:   store/models.py:3"),
        "{printed}"
    );
}
