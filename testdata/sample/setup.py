from setuptools import Extension, setup

setup(ext_modules=[Extension("sample_ext._native", ["src/sample_ext/native.c"])])
