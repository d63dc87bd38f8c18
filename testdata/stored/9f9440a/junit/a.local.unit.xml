<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="a/local/unit" tests="3" failures="1" errors="0" skipped="0" time="1.916">
  <testsuite name="a/local/unit" tests="3" failures="1" errors="0" skipped="0" time="1.916">
    <testcase classname="a/local/unit" name="install" time="0.580"></testcase>
    <testcase classname="a/local/unit" name="imports" time="0.035"></testcase>
    <testcase classname="a/local/unit" name="python tests/check.py" time="0.068">
      <failure type="failed" message="exit code 1">$ python tests/check.py&#xA;&#xA;rank 0 exited with code 1; log: logs/a/local/unit/03-python-tests-check.py.rank0.log&#xA;Traceback (most recent call last):&#xA;  File &#34;/nightwheel/work/tests/check.py&#34;, line 1, in &lt;module&gt;&#xA;    import kern; assert kern.N == 42&#xA;                        ^^^^^^^^^^^^&#xA;AssertionError</failure>
    </testcase>
  </testsuite>
</testsuites>
