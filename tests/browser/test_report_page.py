"""The report's table of units is sorted and filtered in a browser, and the page fits a phone."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import mixlit


def test_the_table_sorts_and_filters_and_nothing_is_fetched(page, tmp_path):
    rng = np.random.default_rng(0)
    samples = {f"</script><img src=x>{j}": rng.normal(j % 3 == 0, 1, 30) for j in range(700)}
    result = mixlit.cluster(samples | {"void": []}, 2).rename(["<b>calm", "rough"])
    problems, requests = [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(address := result.report(tmp_path / "report.html").as_uri())

    def column(j):
        return page.locator(f"#units td:nth-child({j})").all_text_contents()

    expect(page.locator("#count")).to_have_text("Showing 500 of 701.")
    page.get_by_role("button", name="Show more").click()
    assert column(1) == result.labels.index.tolist() and column(2)[-1] == "none"
    page.get_by_role("button", name="surprise").dblclick()
    assert column(1)[-1] == "void"
    np.testing.assert_allclose(
        np.array(column(4)[:-1], float), -np.sort(-result.scores["surprise"][:-1]), atol=0.051
    )
    page.get_by_label("Cluster", exact=True).select_option("1")
    assert set(column(1)) == set(result.labels.index[result.labels == 1])
    page.get_by_label("Cluster", exact=True).select_option("")
    page.get_by_label("Find a unit").fill("no readings")
    assert column(1) == ["void"] and not page.locator("img, b").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert not problems and requests == [address]


def test_long_names_push_no_cluster_off_a_phone(page, tmp_path):
    counts = np.random.default_rng(0).multinomial(200, np.repeat(0.1 + 0.7 * np.eye(3), 8, axis=0))
    table = pd.DataFrame(
        counts, columns=["Enterobacteriaceae", "Peptostreptococcaceae", "Erysipelotrichaceae"]
    )
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(mixlit.cluster(table, 3).report(tmp_path / "report.html").as_uri())
    assert page.locator(".shaded").bounding_box()["width"] < 390
