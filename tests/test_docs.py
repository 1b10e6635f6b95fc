import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_python_example_runs_by_itself(simulated_home, tmp_path):
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    examples = [code for page in pages for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(examples) >= 10
    (tmp_path / ".learnloop").symlink_to(simulated_home.root)
    program = f"for code in {examples!r}: print(code); exec(code, {{}})"
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-600:] + run.stderr
