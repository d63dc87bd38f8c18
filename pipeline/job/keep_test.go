package job

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestFilesAreKeptFromEveryRankAfterAFailure(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 2, `mkdir out; echo $NODE_RANK > out/rank.txt
		echo "<testsuite><testcase name='ok'/><testcase name='bad$NODE_RANK'><failure/></testcase></testsuite>" > junit.xml`, "false")
	tr.Suite.Keep, tr.Suite.JUnit = []string{"out"}, []string{"*.xml"}
	tr.run()
	tr.ends(record.Failed, "b: ", record.Passed, record.Failed)
	expect.Equal(t, "rank 0's file", tr.read("kept/py/box/unit/rank0/out/rank.txt"), "0\n")
	expect.Equal(t, "rank 1's file", tr.read("kept/py/box/unit/rank1/out/rank.txt"), "1\n")
	expect.Equal(t, "cases", tr.result.Cases, &record.Cases{Total: 4, Failed: []string{"bad0", "bad1"}})
	expect.Equal(t, "warnings", tr.result.Warnings, nil)
}

func TestWhatCannotBeKeptIsAWarning(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "mkdir out; truncate -s 2G out/core.1 out/core.2; echo small > out/notes")
	tr.Suite.Keep = []string{"out"}
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
	expect.Equal(t, "small file", tr.read("kept/py/box/unit/rank0/out/notes"), "small\n")
	expect.Equal(t, "warnings", tr.result.Warnings, []string{
		"keep out from rank 0 on node0: out/core.1 is not kept: its 2147483648 bytes pass the limit of 1 GiB for each rank (and 1 more)",
	})
}

func TestSecretsAreInNoLogOrKeptFile(t *testing.T) {
	t.Parallel()
	// The secret straddles two writes to the log, and two chunks of the file.
	tr := newTrial(t, 1, `mkdir out; { head -c 262140 /dev/zero; echo $TOKEN; } > out/$TOKEN.txt
		printf ${TOKEN:0:9}; sleep 0.1; echo ${TOKEN:9}; printf $TOKEN | base64; false`)
	tr.Steps[0].Name, tr.Suite.Keep = "log in with "+token, []string{"out"}
	tr.run()
	expect.Equal(t, "tail", tr.result.Commands[0].Ranks[0].Tail, "***\n***")

	files := map[string]string{}
	expect.NoError(t, fs.WalkDir(os.DirFS(tr.Artifacts.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = strings.TrimLeft(tr.read(name), "\x00")
		}
		return err
	}))
	expect.Equal(t, "artifacts", files, map[string]string{
		"logs/py/box/unit/01-log-in-with-.rank0.log": "***\n***\n",
		"kept/py/box/unit/rank0/out/***.txt":         "***\n",
	})
}

func TestLinksInCirclesKeepAFileOnce(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, `mkdir -p z/deep .hidden/out; echo '<testsuite><testcase/></testsuite>' > z/deep/out.xml
		touch z/a.log .hidden/out/b.log .hidden/out.xml
		ln -s . z/self; ln -s .. z/deep/up; ln -s ../.. z/deep/top; ln -s / root; ln -s z alias; ln -s .hidden/out shown`)
	tr.Suite.JUnit, tr.Suite.Keep = []string{"**/out.xml"}, []string{"**/*.log", "z/**", "alias/a.log"}
	tr.run()
	expect.Equal(t, "cases", tr.result.Cases, &record.Cases{Total: 1, Failed: []string{}})
	var kept []string
	expect.NoError(t, fs.WalkDir(os.DirFS(tr.Artifacts.Path("kept/py/box/unit/rank0")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			kept = append(kept, name)
		}
		return err
	}))
	expect.List(t, kept, "shown/b.log", "z/a.log", "z/deep/out.xml")
}
