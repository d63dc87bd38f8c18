package pages

import (
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target"
)

// OpenOn gives the target with its files on any host.
func (p *Place) OpenOn(host store.Host, t plan.Target, m target.Means) target.Site {
	return p.on(host, t, m)
}

// MoveTo puts the site on a host in place of its folder. Containers must find that host at the address.
func (o *Own) MoveTo(host store.Host, address string) {
	o.host, o.serve = host, func() (string, error) { return address, nil }
}
