<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="a/local/bench" tests="3" failures="0" errors="0" skipped="0" time="4.583">
  <testsuite name="a/local/bench" tests="3" failures="0" errors="0" skipped="0" time="4.583">
    <testcase classname="a/local/bench" name="install" time="2.363"></testcase>
    <testcase classname="a/local/bench" name="imports" time="0.728"></testcase>
    <testcase classname="a/local/bench" name="python tests/bench.py" time="0.180"></testcase>
  </testsuite>
</testsuites>
