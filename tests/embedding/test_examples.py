"""Compiles programs against the installed header and .pxd, and runs them."""

import os
import subprocess
import sys
from pathlib import Path
from sysconfig import get_config_var, get_path

import pytest

import statkern as stk
from tests.support import run_python

pytestmark = pytest.mark.any_tier

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
COMPILER = ["cc", f"-I{stk.get_include()}", f"-I{get_path('include')}"]


def output_of_program(source, folder):
    library, program = get_config_var("LIBDIR"), folder / "program"
    linking = [f"-L{library}", f"-L{get_config_var('LIBPL')}", f"-Wl,-rpath,{library}", "-pthread"]
    linking.append(f"-lpython{get_config_var('LDVERSION')}")
    linking += " ".join(get_config_var(name) for name in ("LINKFORSHARED", "LIBS", "SYSLIBS")).split()
    subprocess.run([*COMPILER, "-std=c99", "-Wall", "-Werror", source, "-o", program, *linking], check=True)
    paths = {"PYTHONHOME": sys.base_prefix, "PYTHONPATH": os.pathsep.join(sys.path)}
    variables = os.environ | paths | {"STATKERN_NUM_THREADS": "3"}
    run = subprocess.run([program], env=variables, capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout.splitlines()


def test_the_c_example(tmp_path):
    assert output_of_program(EXAMPLES / "embed_in_c.c", tmp_path) == [
        "mean 1000000001.5, variance 1.250000",
        "rows 3 and 2, at 3 and 5",
        "centres (0, 1) and (9, 2)",
        "entropy 1.039721, betaln -2.484907, betainc 0.687500",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="limits memory through /proc")
def test_callers_need_no_gil_and_get_no_exceptions(tmp_path):
    assert output_of_program(HERE / "foreign_threads.c", tmp_path) == [
        "beside the GIL: 0",
        "with a signal pending: 0, exception 0",
        "Python then sees it: 1",
        "out of memory: 3, exception 0",
        "on a new thread: 3, state left 0",
        "afterwards: 0",
    ]


def test_the_cython_example(tmp_path):
    source, module = tmp_path / "example.c", tmp_path / "embed_in_cython.so"
    subprocess.run(
        [sys.executable, "-m", "cython", EXAMPLES / "embed_in_cython.pyx", "-o", source], check=True
    )
    linking = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    subprocess.run([*COMPILER, "-shared", "-fPIC", source, "-o", module, *linking], check=True)
    code = f"""
    import sys; sys.path.append({str(tmp_path)!r})
    import numpy as np
    from embed_in_cython import first_surprise
    readings = 1e9 + np.sin(np.arange(1000.0))
    print(first_surprise(readings))
    readings[700] += 6
    print(first_surprise(readings))
    """
    assert run_python(code).stdout == "None\n700\n"


def test_a_newer_header_is_refused(tmp_path):
    header = Path(stk.get_include(), "statkern.h").read_text()
    source = tmp_path / "newer.c"
    source.write_text(
        header.replace("STK_API_VERSION 1", "STK_API_VERSION 2")
        + """int main(void) {
            Py_Initialize();
            printf("%d\\n", !stk_import() && PyErr_ExceptionMatches(PyExc_ImportError));
        }"""
    )
    assert output_of_program(source, tmp_path) == ["1"]
