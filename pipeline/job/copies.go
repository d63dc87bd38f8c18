package job

import (
	"fmt"
	"strings"

	"nightwheel/pipeline/job/supervisor"
)

// ImportCheck is the name of the one set-up step that, like the tests, may import only tonight's wheels.
const ImportCheck = "imports"

// blameCopy fails a command that imported another copy than the wheel's, or adds that to its own failure.
func blameCopy(failure error, c supervisor.Copy) error {
	remedy := "leave that copy out of the suite's sources, or off the import path " +
		"(PYTHONPATH, sys.path, pytest's pythonpath and rootdir, the current folder)"
	if strings.Contains(c.File, "-packages/") {
		remedy = "start the tests with the lane's python, and let no command install another version or put one on PYTHONPATH"
	}
	blame := fmt.Sprintf("%s imported %s from %s, which is not tonight's wheel: %s; "+
		"if it is meant, set NIGHTWHEEL_OTHER_COPIES=1 for that command",
		c.Python, c.Module, c.File, remedy)
	if failure != nil {
		return fmt.Errorf("%w; %s", failure, blame)
	}
	return Failed("%s", blame)
}
