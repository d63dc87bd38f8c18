package gpu

import (
	"regexp"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// These match a line in lower case.
var (
	// byCode is what a bug can do to a sound GPU.
	byCode = anyOf(
		`illegal[ _]?(memory access|address|instruction)`, `misaligned[ _]?address`, `device-side assert triggered`,
		`(cuda|hip)_?error_?(assert|launch_?timeout|invalid)`, "assertion `.*` failed", `launch timed out`,
		`invalid (configuration|program counter|device function)`, `hardware stack error`, `no kernel image`,
		`out[ _]?of[ _]?memory`, `segmentation fault`, `sigsegv`, `invalid access of peer`,
		`memory access fault`, `hsa_status_error_(memory|exception)`, `gpu hang`, `page fault`, `ring \S+ timeout`,
		`xid \(.*\): (8|13|31|32|43|68|69|109|137),`,
	)
	// eccError is how a runtime tells its program of an uncorrectable error in memory.
	eccError = anyOf(
		`uncorrectable ecc error encountered`, `(cuda|hip)_?error_?ecc_?(un|not)correctable`,
		`hw exception by gpu node-\d+ .*reason ?: ?ecc`,
	)
	// symptom is what a program meets on a sick GPU. It proves nothing, as each has other causes too.
	symptom = anyOf(
		eccError.String(), `uncorrectable nvlink error`, `nvlink_?uncorrectable`, `unspecified launch failure`,
		`(cuda|hip)_?error_?(unknown|launch_?fail|no_?device|devices?_?unavailable|not_?initialized)`,
		`(cuda|hip) (driver )?(error|failure)\W+(\d+\W+)?(unknown error|initialization error)`, `cuda unknown error`,
		`busy or unavailable`, `no (cuda|rocm)-capable device`, `no (cuda|hip) gpus are available`,
		`cuda driver initialization failed`, `unhandled ?(cuda|hip) ?error`, `gpu ?is ?lost`, `gpu requires reset`,
		`(cu|hip)(blas|dnn)_status_(execution_failed|internal_error)`, `^`+strings.ToLower(Unusable),
	)
	// aftermath is how a process ends when another has.
	aftermath = anyOf(
		`connection (closed|reset) by`, `broken pipe`, `remote process exit`, `collective operation timeout`,
		`ncclremoteerror`, `communicator was aborted`, `process (ended|died|crashed)`, `worker \S+ crashed`,
	)
	// wrapper only passes on that another process has failed.
	wrapper = anyOf(`childfailederror`, `process(raised|exited)exception`, `signalexception`, `calledprocesserror`)
	// complaint is an error of any kind, or a gap that may hide one. A summary's line that is cut short is none.
	complaint = anyOf(
		`\w(error|exception): (.*[^.]|.*[^.]\.)$`, `^(e +)?\w+error$`, `\[  failed  \]`, `\*\*\*failed`,
		`^\[nightwheel: the middle`,
	)
	// assertion is a test's own verdict, whatever it quotes.
	assertion = anyOf(`assertionerror(:|$)`, `^(e +)?assert `, `^(e +)?failed: did not raise`)
	// source is a line of a program, or of what a test expected.
	source = anyOf(
		`^\s*(>|#|//)`, `\b(raise|assert|except|return) `, `\w\(.?["']`, `\w ?= ?.?["'\[(]`, `^(e )?\s*["']`,
		`^e +([-+?] |regex|input|expected|actual)`, `::\w+\[`,
	)
	xid      = regexp.MustCompile(`xid \((?:pci:)?(\S+)\): (\d+),`)
	rocmNode = regexp.MustCompile(`gpu node-(\d+)`)
)

// Unusable starts the line in which the import check says that a framework does not see the job's GPUs.
const Unusable = "The GPUs are not usable: "

// Doubtful starts a line in which it says that one misses GPUs, and may be meant to.
const Doubtful = "GPU tests may skip themselves, as "

// xidMeanings has the Xids that are surely the hardware's.
var xidMeanings = map[string]string{
	"48": "a double-bit ECC error", "64": "a failure to retire bad memory", "74": "an NVLink error",
	"79": "it has fallen off the bus", "95": "an uncontained memory error", "140": "an unrecovered ECC error",
}

// clues are what the lines of a log say.
type clues struct {
	byCode, symptom, aftermath bool
	// ordinary is an error that a sick GPU does not explain.
	ordinary bool
	// ecc is a runtime's report of an uncorrectable error, and eccNodes are those of AMD's topology that it names.
	ecc      bool
	eccNodes []string
	// quotesECC is set if the program itself has those words, and so may have made the report up.
	quotesECC bool
	// xids has one of the hardware for each PCI address.
	xids map[string]string
}

// mayReportFault spares most logs the patterns, which are slow.
func mayReportFault(log string) bool {
	log = strings.ToLower(log)
	return strings.Contains(log, "correctable") || strings.Contains(log, "hw exception") || strings.Contains(log, "xid (")
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func readClues(log string) clues {
	c := clues{xids: map[string]string{}}
	for line := range strings.Lines(strings.ToLower(log)) {
		line = strings.TrimRight(colour.ReplaceAllString(line, ""), " \r\n")
		if byCode.MatchString(line) {
			return clues{byCode: true}
		}
		c.add(line)
	}
	return c
}

func (c *clues) add(line string) {
	switch event := xid.FindStringSubmatch(line); {
	case assertion.MatchString(line):
		c.ordinary = true
	case event != nil:
		if xidMeanings[event[2]] != "" {
			c.xids[busIn(event[1])] = event[2]
		}
	case symptom.MatchString(line):
		c.addSymptom(line)
	case aftermath.MatchString(line):
		c.aftermath = true
	case complaint.MatchString(line) && !wrapper.MatchString(line):
		c.ordinary = true
	}
}

func (c *clues) addSymptom(line string) {
	isECC := eccError.MatchString(line)
	// Only what leads up to the words counts: a library may go on to quote the call that failed.
	if source.MatchString(line[:symptom.FindStringIndex(line)[0]]) {
		c.quotesECC = c.quotesECC || isECC
		return
	}
	c.symptom, c.ecc = true, c.ecc || isECC
	if node := rocmNode.FindStringSubmatch(line); isECC && node != nil {
		c.eccNodes = append(c.eccNodes, node[1])
	}
}
