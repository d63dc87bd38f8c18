package job

import (
	"testing"

	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestImportCheck(t *testing.T) {
	t.Parallel()
	cases := []struct {
		modules string
		status  record.Status
		says    string
	}{
		{"good good.ops space sys", record.Passed, "/good/ops.py"},
		{"bare", record.Passed, "/bare/__init__.py"},
		{"good.absent", record.Failed, "No module named 'good.absent'"},
		{"shadowed.ops", record.Failed, "shadowed.ops comes from the checkout"},
		{"unpackaged", record.Failed, "unpackaged comes from the checkout"},
		{"quits good", record.Failed, "quits ends the program when it is imported"},
	}
	tr, installed := newTrial(t, 1), t.TempDir()
	for _, name := range []string{"good/__init__.py", "good/ops.py", "space/part.py", "bare/__init__.py", "shadowed/__init__.py"} {
		writeFile(t, installed, name, "")
	}
	writeFile(t, installed, "quits.py", "raise SystemExit(0)")
	checkout := tr.ranks[0].Dir
	writeFile(t, checkout, "shadowed/__init__.py", "from . import _compiled")
	writeFile(t, checkout, "unpackaged/module.py", "")
	writeFile(t, checkout, "bare/tests/test_it.py", "")

	script := supervisortest.Script(t, "imports.py")
	tr.Env = map[string]string{"PYTHONPATH": installed, "PYTHON": script[0], "CHECK": script[1]}
	for _, c := range cases {
		tr.Steps = append(tr.Steps, plan.Step{Name: c.modules, Run: `"$PYTHON" "$CHECK" ` + c.modules})
	}
	tr.run()
	for i, c := range cases {
		expect.Equal(t, c.modules, tr.result.Commands[i].Status, c.status)
		expect.Contains(t, tr.log(i, 0), c.says)
	}
}
