package pipeline

import (
	"context"
	"fmt"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/source"
)

// swap is a dependency's other ref, resolved once for all lanes.
type swap struct {
	plan.Swap
	commit, snapshot string
}

func (p *Pipeline) fetchSwaps(ctx context.Context) error {
	for _, s := range p.Plan.Swaps {
		checkout, err := source.Fetch(ctx, source.Remote{URL: s.Repo, Token: p.token(s.Token), Ref: s.Ref}, p.path("swapped", s.Name))
		if err != nil {
			return fmt.Errorf("swap %s: %w", s.Name, err)
		}
		snapshot, err := newTree(ctx, checkout).snapshot()
		if err != nil {
			return err
		}
		p.swaps = append(p.swaps, swap{s, checkout.Commit, snapshot})
		p.run.Swapped[s.Name] = checkout.Commit
	}
	return nil
}
