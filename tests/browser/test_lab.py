"""Widgets in a real JupyterLab."""

from playwright.sync_api import expect

FLIPBOOK = """
from mixlit.views.lab_processes import plot_dirichlet_draws
from mixlit.views.widgets import Flipbook

Flipbook(plot_dirichlet_draws, [1, 10, 100], "total mass")
"""


def test_dragging_a_slider_turns_the_flipbook(run_in_lab, page):
    output = run_in_lab(FLIPBOOK)
    picture = output.locator("img:visible")
    expect(picture).to_have_count(1)
    source, before = picture.get_attribute("src"), picture.screenshot()
    output.locator(".noUi-handle").drag_to(output.locator(".widget-readout"))
    expect(output.locator(".widget-readout")).to_have_text("100")
    expect(picture).not_to_have_attribute("src", source)
    assert picture.screenshot() != before
