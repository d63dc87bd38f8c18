<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="py313/mi355x/ring" tests="3" failures="2" errors="0" skipped="0" time="64.000">
  <testsuite name="py313/mi355x/ring" tests="3" failures="2" errors="0" skipped="0" time="64.000">
    <testcase classname="py313/mi355x/ring" name="install" time="2.000"></testcase>
    <testcase classname="py313/mi355x/ring" name="bench[tokens=64]" time="3.000">
      <failure type="failed" message="failed">$ python ring.py $tokens&#xA;&#xA;rank 0 was stopped; log: logs/ring/1.0.log&#xA;waiting for rank 1&#xA;&#xA;rank 1 exited with code 139; log: logs/ring/1.1.log&#xA;Segmentation fault</failure>
    </testcase>
    <testcase classname="py313/mi355x/ring" name="bench[tokens=128]" time="300.000">
      <failure type="timeout" message="still running after 5m">$ python ring.py $tokens&#xA;&#xA;rank 0 exited with code 137; log: logs/ring/2.0.log&#xA;step 17&#xA;&#xA;rank 1 was lost; log: logs/ring/2.1.log&#xA;</failure>
    </testcase>
  </testsuite>
</testsuites>
