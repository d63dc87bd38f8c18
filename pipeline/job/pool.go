package job

import (
	"sync"
)

// Pool gives each machine to one job at a time. The zero value is ready.
type Pool struct {
	mu    sync.Mutex
	busy  map[string]bool
	freed chan struct{}
}

// Take waits until n of the machines are free, and takes them all at once, so
// that two jobs never hold half each. It returns their places in the list,
// which must have at least n.
func (p *Pool) Take(machines []string, n int) (taken []int, release func()) {
	for {
		p.mu.Lock()
		if p.busy == nil {
			p.busy, p.freed = map[string]bool{}, make(chan struct{})
		}
		taken = taken[:0]
		for i, name := range machines {
			if !p.busy[name] && len(taken) < n {
				taken = append(taken, i)
			}
		}
		if len(taken) == n {
			break
		}
		freed := p.freed
		p.mu.Unlock()
		<-freed
	}
	defer p.mu.Unlock()
	for _, i := range taken {
		p.busy[machines[i]] = true
	}

	return taken, sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, i := range taken {
			delete(p.busy, machines[i])
		}
		close(p.freed)
		p.freed = make(chan struct{})
	})
}
