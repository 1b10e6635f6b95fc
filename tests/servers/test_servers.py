import shutil
import socket
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from learnloop.cli.main import main
from learnloop.registry.store import open_client
from learnloop_ml.simulate.business import simulate
from tests.support.product import AS_OF, differences, free_port, serving, tables, wait_for


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
def test_a_backfill_and_a_comparison_in_the_browser(run_tables, new_home, tmp_path, monkeypatch):
    home = new_home(tmp_path / "home")
    home.default_config.write_text(f"operations.mlflow_port = {free_port()}")
    # Enough renewals to compare the curves on, or their run has no chart.
    contracts = simulate(4000, AS_OF, days=300).tables["contracts"]
    run_tables({"contracts": contracts}, AS_OF, only=["retention"], home=home)
    assert list(home.mlflow.glob("artifacts/retention_model/*/artifacts/charts.html"))
    built = tables(home.root)
    shutil.rmtree(home.features / "spells")
    home.report.unlink()
    (elsewhere := tmp_path / "user").mkdir()
    outside = []

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.set_default_timeout(180_000)
        page.context.route(
            lambda url: urlsplit(url).hostname != "127.0.0.1",
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        # MLflow's assistant would look for language models on this machine.
        page.context.route("**/ajax-api/**/assistant/**", lambda route: route.abort())
        monkeypatch.setenv("HOME", str(elsewhere))
        with serving(home.root, "ui") as server:
            page.goto(f"{server.dagster}/assets/spells")
            page.get_by_role("button", name="Materialize").first.click()
            page.get_by_role("dialog").get_by_text("All", exact=True).click()
            page.get_by_role("button", name="Launch backfill").click()
            page.get_by_text("Created backfill").wait_for()

            page.goto(f"{server.dagster}/assets/retention_model")
            link = page.locator(f'a[href^="{server.mlflow}"]').first.get_attribute("href")
            page.goto(link)
            page.get_by_text("data_fingerprint").first.wait_for()
            page.goto(link.replace("?", "/artifacts/charts.html?"))
            page.frame_locator("iframe").locator(".main-svg").first.wait_for()
            client = open_client(home, home.settings())
            experiment = client.get_experiment_by_name("retention_model").experiment_id
            children = client.search_runs([experiment], "tags.role != ''")
            ids = ",".join(f'"{run.info.run_id}"' for run in children)
            page.goto(f'{server.mlflow}/#/compare-runs?runs=[{ids}]&experiments=["{experiment}"]')
            page.get_by_text(f"Comparing {len(children)} Runs").wait_for()
            page.close()

            wait_for("the report that follows the backfill", home.report.exists, 300)
            assert main(["ui", "--home", str(home.root)]) == 1

    assert differences(tables(home.root), built) == []
    assert outside == [] and list(elsewhere.iterdir()) == []
    for address in (server.dagster, server.mlflow):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", urlsplit(address).port))


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["ui", "--set", "seed=1"], "", "settings file"),
        (["ui"], "operations.daily_schedule = 'mornings'", "cron line"),
        (["cluster"], "", "A cluster needs"),
        (["backtest"], "", "has no data yet"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, settings, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("LEARNLOOP_POSTGRES_URL", raising=False)
    (tmp_path / "learnloop.toml").write_text(settings)
    assert main([*arguments, "--home", str(tmp_path)]) == 1
    message = capsys.readouterr().err
    assert cause in message and message.count("\n") == 1
