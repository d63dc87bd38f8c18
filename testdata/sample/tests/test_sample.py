import os

import sample_ext


def test_dot():
    assert sample_ext.dot((1, 2), (3, 4)) == 11


def test_data_file_is_in_the_wheel():
    assert sample_ext.greeting() == "hello"


def test_version_is_the_nightlys():
    assert sample_ext.__version__ == os.environ["NIGHTWHEEL_VERSION"]
