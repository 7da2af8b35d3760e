"""Compiles the engine.

A file of `engine/native` that holds the line `# unit: LEVELS` becomes one extension module, together with the native
files that it imports, so that the C compiler can inline across them. They share one namespace.

TOKMILL_UNITS and TOKMILL_LEVELS (comma-separated) build a part; TOKMILL_SANITIZE=1 builds with all run-time checks.
"""

import ast
import os
import platform
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

NATIVE = Path("src/tokmill/engine/native")
PACKAGE = "tokmill.engine.native."
SANITIZE = bool(os.environ.get("TOKMILL_SANITIZE"))
STAGING = Path("build/sanitize" if SANITIZE else "build/units")
if platform.system() == "Darwin":  # a universal Python would compile for both processors, with the flags of one
    os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")
IS_X86 = platform.machine() == "x86_64" and "arm64" not in os.environ.get("ARCHFLAGS", "")
LEVEL_FLAGS = {"baseline": [], "v3": ["-march=x86-64-v3"], "v4": ["-march=x86-64-v4"]}
LEVELS_OF = {
    "baseline": ["baseline"],
    "every level": list(LEVEL_FLAGS) if IS_X86 else ["baseline"],
    "x86": ["baseline"] if IS_X86 else [],
}
CHECKS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []
# What is marked inline must be: GCC's budget runs out in a large unit, and a call in a loop stops its vectorisation.
OPTIMISE = ["-O1", "-g"] if SANITIZE else ["-O3", "-g0", "-DCYTHON_INLINE=inline __attribute__((always_inline))"]
# No fused multiply-add: Unigram scores must round as the reference's do, at every level.
FLAGS = [*OPTIMISE, "-fno-strict-aliasing", "-ffp-contract=off", *CHECKS]
FLAGS += ["-w"]  # the C is generated, so its warnings are of no use
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}


def write_if_changed(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text("utf-8") != text:
        path.write_text(text, "utf-8")


def stage(name: str, folder: Path, order: list[str], defined: dict[str, str]) -> None:
    """Copies a file and those it imports, with those imports blanked, and lists them in dependency order."""
    if name in order:
        return
    source = (NATIVE / f"{name.replace('.', '/')}.py").read_text("utf-8")
    lines = source.split("\n")
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE):
            stage(node.module.removeprefix(PACKAGE), folder, order, defined)
            lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
        for target in getattr(node, "targets", [node]):
            symbol = getattr(target, "id", None) or getattr(target, "name", None)
            if symbol and defined.setdefault(symbol, name) != name:
                raise SystemExit(f"{symbol} is defined in both {defined[symbol]} and {name}, which share a unit")
    write_if_changed(folder / f"{name}.pxi", "\n".join(lines))
    order.append(name)


def is_wanted(variable: str, name: str) -> bool:
    return name in (os.environ.get(variable) or name).split(",")


def extensions(root: Path, levels: list[str]) -> list[Extension]:
    unit, folder, order = root.stem, STAGING / root.stem, []
    stage(".".join(root.relative_to(NATIVE).with_suffix("").parts), folder, order, {})
    write_if_changed(folder / f"{unit}.pyx", "".join(f'include "{name}.pxi"\n' for name in order))
    whole = Extension(unit, [str(folder / f"{unit}.pyx")])
    cythonize(whole, include_path=[str(NATIVE)], compiler_directives=DIRECTIVES, quiet=True)
    built = []
    for level in levels:
        if len(levels) == 1 or is_wanted("TOKMILL_LEVELS", level):
            source = folder / f"{level}.c"
            write_if_changed(source, (folder / f"{unit}.c").read_text("utf-8"))
            name, flags = f"tokmill.engine.built.{level}.{unit}", FLAGS + LEVEL_FLAGS[level]
            built.append(Extension(name, [str(source)], extra_compile_args=flags, extra_link_args=CHECKS))
            Path("src/tokmill/engine/built", level).mkdir(parents=True, exist_ok=True)
    return built


modules = []
for path in sorted(NATIVE.rglob("*.py")):
    if (mark := re.search(r"^# unit: (.+)$", path.read_text("utf-8"), re.M)) and is_wanted("TOKMILL_UNITS", path.stem):
        modules += extensions(path, LEVELS_OF[mark[1]])
setup(ext_modules=modules, options={"build_ext": {"parallel": os.cpu_count()}})
