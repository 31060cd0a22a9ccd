"""`cmake --install`, and a project outside the checkout that uses the result."""

import os
import re
import shutil
import subprocess
import sys

from helpers import ROOT, assert_equivalent, load, operators

TOOLCHAIN = (ROOT / os.environ.get("REGRAFT_TOOLCHAIN", ".toolchain")).resolve()
# Users have the system's compiler and libstdc++, not the toolchain's.
COMPILER = shutil.which("g++", path=os.defpath) or os.environ["CXX"]


def call(*command):
    variables = {"PATH": f"{os.defpath}{os.pathsep}{TOOLCHAIN / 'bin'}"}
    result = subprocess.run(command, capture_output=True, text=True, env=variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_project_builds_against_a_moved_installation(tmp_path):
    cmake, prefix = TOOLCHAIN / "bin" / "cmake", tmp_path / "moved here"
    call(cmake, "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    (tmp_path / "prefix").rename(prefix)

    binaries = [prefix / "bin" / "regraft", *prefix.glob("lib/*.so"), prefix / "lib/regraft/libonnxruntime.so.1"]
    libraries = call("ldd", *binaries)
    assert "not found" not in libraries and str(TOOLCHAIN) not in libraries and str(ROOT) not in libraries
    outside = set(re.findall(r"(\S+)\.so\S* => (?!" + re.escape(str(prefix)) + ")", libraries))
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}
    # The toolchain's Python has a newer libstdc++ of its own, which loading ours first must not displace.
    load_ours = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
    assert f"{TOOLCHAIN}/lib/libstdc++" in call(sys.executable, "-c", load_ours, prefix / "lib" / "libregraft.so")
    unique = re.findall(
        r" u (\S*kMiniParseTable)",
        call(next(TOOLCHAIN.glob("bin/*-gnu-nm")), "-D", *prefix.glob("lib/regraft/*protobuf*")),
    )
    assert unique and all(name.startswith("regraft") for name in unique)
    assert (prefix / "share/regraft/licenses/libprotobuf/LICENSE").exists()

    project = shutil.copytree(ROOT / "examples" / "cmake", tmp_path / "my project")
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("regraft_add_plugin(portable RULES plain.rules)\n")
    (project / "plain.rules").write_text("rule plain { Relu(Relu(x)) => Relu(x) }")
    build = project / "build"
    call(cmake, project, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={COMPILER}")
    call(cmake, "--build", build)

    model, result = project / "model.onnxtxt", tmp_path / "out.onnx"
    assert call(build / "rewrite", build / "prune.so", model, result) == "4 -> 2 nodes\n"
    assert operators(load(result)) == {"MatMul": 1, "Add": 1}
    assert_equivalent(load(model), load(result))
    assert call(prefix / "bin" / "regraft", "show", build / "portable.rgp").startswith("rule plain {")
