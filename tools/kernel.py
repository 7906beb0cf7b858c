"""The IPython extension under which the book runs: the house style, and flipbooks as plain HTML."""

from typing import Any

import matplotlib

from mixlit.views.style import STYLE


def load_ipython_extension(shell: Any) -> None:
    matplotlib.rcParams.update(STYLE)
    shell.display_formatter.mimebundle_formatter.for_type_by_name(
        "mixlit.views.widgets", "Flipbook", static_flipbook
    )
    # The chapter that defines the class uses its own copy.
    shell.display_formatter.mimebundle_formatter.for_type_by_name("__main__", "Flipbook", static_flipbook)


def static_flipbook(flipbook: Any) -> dict[str, Any]:
    return {"text/html": flipbook.to_html(), "image/png": flipbook.still, "text/plain": "A flipbook"}


if __name__ == "__main__":
    # The same style as a matplotlibrc, for the kernels of `make lab`.
    print("\n".join(f'{name}: "{value}"' for name, value in STYLE.items()))
