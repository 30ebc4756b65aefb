import subprocess
import sys


def test_import(race):
    def importing(package):
        return lambda: subprocess.run([sys.executable, "-c", f"import {package}"]).returncode

    def agree(ours, theirs):
        assert ours == theirs == 0

    peers = {"NumPy alone": importing("numpy")}
    race("start Python and import (at most 30 ms more)", importing("statkern"), peers, agree, rounds=15)
