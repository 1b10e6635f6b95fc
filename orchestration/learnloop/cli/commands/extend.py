import json
import os
from argparse import Namespace
from pathlib import Path

import tomlkit

from learnloop import dbt
from learnloop.home import Home
from learnloop.util.errors import UserError
from learnloop.util.files import write_text
from learnloop.util.shipped import DBT_PROJECT


def main(options: Namespace) -> int:
    """Write a dbt project that refs learnloop's, and name it in the settings."""
    home, folder = Home(options.home), options.folder.resolve()
    config = options.config or home.record().config or home.default_config
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty, so name another folder.")
    if config.exists() and (project := home.settings(config=config).dbt_project):
        raise UserError(f"{config} names the dbt project {project} already.")

    scaffold = Path(dbt.__file__).with_name("scaffold")
    texts = {path.relative_to(scaffold): path.read_text("utf-8") for path in scaffold.rglob("*.*")}
    texts[Path("profiles.yml")] = (DBT_PROJECT / "profiles.yml").read_text("utf-8")
    texts[Path("packages.yml")] = f"packages:\n  - local: {json.dumps(str(DBT_PROJECT), ensure_ascii=False)}\n"
    for name, text in texts.items():
        write_text(folder / name, text)

    settings = tomlkit.parse(config.read_text("utf-8-sig") if config.exists() else "")
    settings["dbt_project"] = os.path.relpath(folder, config.resolve().parent)
    write_text(config, tomlkit.dumps(settings))
    print(f"Wrote {folder}, and named it in {config}. The next run builds its models.")
    return 0
