"""Hand the lists of settings.ini to setuptools, and put the notebooks in the wheel."""

from configparser import ConfigParser
from pathlib import Path
from shutil import copytree, ignore_patterns, rmtree

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithNotebooks(build_py):
    """Copy the book into the built package, where `mixlit course` finds it."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            target = Path(self.build_lib, "mixlit", "nbs")
            rmtree(target, ignore_errors=True)
            copytree("nbs", target, ignore=ignore_patterns(".*", "images"))


# No section is treated as the default one, so that [extras] holds the extras alone.
settings = ConfigParser(default_section="", converters={"lines": lambda text: text.strip().splitlines()})
settings.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
package, extras = settings["DEFAULT"], settings["extras"]

setup(
    cmdclass={"build_py": BuildWithNotebooks},
    keywords=package.getlines("keywords"),
    install_requires=package.getlines("requirements"),
    extras_require={name: extras.getlines(name) for name in extras},
    entry_points={"console_scripts": package.getlines("console_scripts")},
)
