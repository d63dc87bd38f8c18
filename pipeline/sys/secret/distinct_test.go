package secret

import (
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestWordsOfOurOwnFilesAndNamesOfThingsStayInData(t *testing.T) {
	for name, value := range map[string]string{
		"DB_PASSWORD": "nightwheel", "SSH_PASSWORD": "system", "SLURM_PARTITION": "gpu-a100-80gb",
	} {
		expect.List(t, Masks(name, value))
	}
}
