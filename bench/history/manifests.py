"""Reads which packages a commit's tests need from that commit's own manifests."""

import ast
import configparser
import json
import re
import sys
from contextlib import suppress
from typing import Any

import tomllib
from repository import Repository

# One version of each runner serves every commit, since the oldest ones have no usable reporter.
NODE_RUNNERS = {"vitest": "3", "jest": "29", "mocha": "10"}
NODE_TRANSFORMS = re.compile(r"@babel/(core|preset-|plugin-|register)|babel-plugin-")
TEST_FILES = ["*test*", "*spec*", ".mocharc*", "*jest*", ":!*.json", ":!*.md", ":!*.txt", ":!*.yml"]
REQUIREMENT_FILE = re.compile(r"^(tests?/)?[\w-]*requirements[\w/-]*\.(txt|in)$|^tox\.ini$")


def package_json(repository: Repository, commit: str) -> dict[str, Any]:
    try:
        return dict(json.loads(repository.read(commit, "package.json")))
    except ValueError:
        return {}


def node_packages(repository: Repository, commit: str) -> dict[str, str]:
    """Linters, bundlers and browsers are most of an install, so only what tests load is taken."""
    manifest = package_json(repository, commit)
    lines = repository.git(
        "grep", "-hIE", r"require\(|from ['\"]|import ['\"(]", commit, "--", *TEST_FILES, check=False
    )
    loaded = set(re.findall(r"""['"]((?:@[\w.-]+/)?[\w.-]+)['"/]""", lines))
    loaded |= {option.split("/")[0] for option in mocha_options(repository, commit)}
    declared = manifest.get("devDependencies", {})
    packages = {name: declared[name] for name in declared if name in loaded or NODE_TRANSFORMS.match(name)}
    packages |= manifest.get("dependencies", {})
    packages |= {name: version for name, version in NODE_RUNNERS.items() if name in declared}
    if "ts-jest" in declared or "ts-node" in packages:
        packages["typescript"] = declared.get("typescript", "5")
    if "ts-jest" in declared:
        packages |= {"ts-jest": NODE_RUNNERS["jest"], "@types/jest": NODE_RUNNERS["jest"]}
    return {name: version for name, version in packages.items() if not re.search("[:/]", version)}


def mocha_options(repository: Repository, commit: str) -> list[str]:
    scripts = package_json(repository, commit).get("scripts", {})
    script = next((text for name, text in scripts.items() if "test" in name and "mocha" in text), "")
    text = f"{script.partition('mocha')[2]} {repository.read(commit, 'test/mocha.opts')}"
    pairs = re.findall(r"\s(--require|-r|--ui|-u)[ =]([\w@./-]+)", f" {text}")
    return [word for pair in pairs for word in pair]


def strings(value: object) -> list[str]:
    if isinstance(value, dict):
        return strings(list(value.values()))
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def python_requirements(repository: Repository, commit: str) -> tuple[list[str], list[str]]:
    """What the project needs to run, and whatever else it declares."""
    needed: list[str] = []
    optional: list[str] = []
    with suppress(tomllib.TOMLDecodeError):
        document = tomllib.loads(repository.read(commit, "pyproject.toml"))
        project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
        needed += project.get("dependencies", [])
        needed += [name for name, it in poetry.get("dependencies", {}).items() if isinstance(it, str)]
        optional += strings([project.get("optional-dependencies"), document.get("dependency-groups")])
        for group in (poetry, *poetry.get("group", {}).values()):
            optional += [*group.get("dependencies", {}), *group.get("dev-dependencies", {})]
    with suppress(configparser.Error):
        settings = configparser.RawConfigParser()
        settings.read_string(repository.read(commit, "setup.cfg"))
        needed += settings.get("options", "install_requires", fallback="").splitlines()
        optional += (
            "\n".join(settings["options.extras_require"].values()).splitlines()
            if settings.has_section("options.extras_require")
            else []
        )
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(repository.read(commit, "setup.py"))):
            if isinstance(node, ast.keyword) and node.arg == "install_requires":
                with suppress(ValueError):
                    needed += strings(ast.literal_eval(node.value))
            elif isinstance(node, ast.List):
                optional += strings([it.value for it in node.elts if isinstance(it, ast.Constant)])
    for path in filter(REQUIREMENT_FILE.search, repository.files(commit)):
        optional += repository.read(commit, path).splitlines()
    return [line for line in needed if re.match(r"\w", line) and line != "python"], optional


def python_packages(repository: Repository, commit: str) -> list[str]:
    needed, optional = python_requirements(repository, commit)
    lines = repository.git(
        "grep", "-hE", r"^(import|from) |\bmocker\b", commit, "--", "*test*.py", check=False
    )
    imported = set(re.findall(r"(?m)^(?:import|from) (\w+)", lines.lower()))
    imported -= {
        part.removesuffix(".py").lower() for it in repository.files(commit) for part in it.split("/")[:2]
    }
    imported -= sys.stdlib_module_names | {"pytest", "sphinx"}
    if "mocker" in lines:
        imported.add("pytest_mock")
    for line in optional:
        if found := re.match(r"\s*([\w-]+)\s*($|[<>=~!;\[])", line):
            module = found[1].lower().replace("-", "_")
            if imported & {module, module.removeprefix("python_"), module.removeprefix("py")}:
                needed.append(found[1])
    # Version 8 dropped forms that earlier tests use.
    return sorted({*needed, "pytest<8" if repository.year(commit) < 2024 else "pytest"})
