"""The extension module, which pyproject.toml can describe only to the newest setuptools."""

from setuptools import Extension, setup  # type: ignore[import-untyped, unused-ignore]

setup(ext_modules=[Extension("flamed._signpost", ["flamed/_signpost.c"])])
