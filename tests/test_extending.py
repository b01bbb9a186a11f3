"""The manual's three examples of extending Halfspace, applied to a copy of the source."""

import re
import shutil
import subprocess
import sys

from tests.harness import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text()
# A new file, and the registry that gets its name.
RECIPE = re.compile(r"```python\n# (\S+)\n(.*?)```\n\nAdd `(.*?)` to `(\w+)` in `(\S+)`", re.DOTALL)
SCRIPT = """
import halfspace, numpy as np
z = ["y = 'a'\\nz = -1.5", "y = 'b'\\nz = 1.5"]
rows = [f"[[rows]]\\nw = {n * n % 7}\\n{z[n % 2]}" for n in range(40)]
open("table", "w").write("\\n".join(rows))
model = halfspace.train("table", label="y", solver="ridge", features={"keep": ["z"]})
assert model.report.training.solver == "ridge" and model.report.validation.accuracy == 1
assert "z is negative" in model.encoder.feature_names and model.report.importance[0].name == "z"
model.save("model.json")
loaded = halfspace.load("model.json")
assert (loaded.predict_proba("table") == model.predict_proba("table")).all()
one = loaded.encoder.encode_rows([{"z": -1.5, "w": 0}]).X
found = loaded.discriminant.probabilities(loaded.scores(one))
assert np.allclose(found, model.predict_proba("table")[0])
"""


def test_a_solver_a_feature_block_and_a_format_each_take_one_file_and_one_line(tmp_path):
    for package in ("halfspace", "solvers"):
        shutil.copytree(ROOT / package, tmp_path / package)
    recipes = RECIPE.findall(PAGE)
    assert len(recipes) == 3
    for path, code, line, registry, holder in recipes:
        (tmp_path / path).write_text(code)
        source = (tmp_path / holder).read_text()
        (tmp_path / holder).write_text(
            source.replace(f"{registry} = (\n", f"{registry} = (\n{line}\n")
        )
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
