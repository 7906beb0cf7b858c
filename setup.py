"""Hand the requirements, extras, scripts and keywords of settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

# No section is treated as the default one, so that [extras] holds the extras alone.
settings = ConfigParser(default_section="", converters={"lines": lambda text: text.strip().splitlines()})
settings.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
package, extras = settings["DEFAULT"], settings["extras"]

setup(
    keywords=package.getlines("keywords"),
    install_requires=package.getlines("requirements"),
    extras_require={name: extras.getlines(name) for name in extras},
    entry_points={"console_scripts": package.getlines("console_scripts")},
)
