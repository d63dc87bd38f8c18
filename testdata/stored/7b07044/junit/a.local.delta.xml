<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="a/local/delta" tests="1" failures="0" errors="0" skipped="1" time="1.098">
  <testsuite name="a/local/delta" tests="1" failures="0" errors="0" skipped="1" time="1.098">
    <testcase classname="a/local/delta" name="job" time="1.098">
      <skipped type="skipped" message="the project&#39;s list is empty, so no machine was taken"></skipped>
    </testcase>
  </testsuite>
</testsuites>
