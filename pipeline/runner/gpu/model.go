package gpu

import (
	"context"
	_ "embed"
	"regexp"
)

//go:embed model.sh
var modelScript string

var modelRow = regexp.MustCompile(`(?m)^model (.*\S)`)

// Models names each GPU that will say what it is.
func Models(ctx context.Context, vendor string, exec Exec) (models []string, _ error) {
	out, _, err := exec(ctx, []string{"/bin/bash", "-c", modelScript, "model.sh", vendor})
	for _, row := range modelRow.FindAllSubmatch(out, -1) {
		models = append(models, string(row[1]))
	}
	return models, err
}
