<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="a/@user/install" tests="2" failures="0" errors="0" skipped="0" time="5.527">
  <testsuite name="a/@user/install" tests="2" failures="0" errors="0" skipped="0" time="5.527">
    <testcase classname="a/@user/install" name="pip install" time="2.814"></testcase>
    <testcase classname="a/@user/install" name="imports" time="0.716"></testcase>
  </testsuite>
</testsuites>
