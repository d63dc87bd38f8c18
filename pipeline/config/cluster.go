package config

import (
	"errors"
	"io/fs"

	"github.com/pelletier/go-toml/v2"
)

// ClusterSecret names the secret that holds a cluster's token.
const ClusterSecret = "SCCACHE_DIST_AUTH_TOKEN"

// Cluster is an sccache-dist cluster. Token is the one in sccache's file, if that has one.
type Cluster struct{ Scheduler, Token string }

// cluster reads no more of sccache's file, since its caches and its toolchains could give another compiler's objects.
func (d *decoder) cluster(n *node, path string) (none Cluster) {
	if path == "" || checkPath(path) != nil {
		return none
	}
	file, err := readFile(d.checkout, path)
	if errors.Is(err, fs.ErrNotExist) {
		d.exists(n, path)
		return none
	} else if err != nil {
		d.fail(n, "%v", err)
		return none
	}
	var sccache struct {
		Dist struct {
			Scheduler string `toml:"scheduler_url"`
			Auth      struct{ Type, Token string }
		}
	}
	err = toml.Unmarshal(file.Text, &sccache)
	dist := sccache.Dist
	// The parser's own words may quote the token.
	if where, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := where.Position()
		d.fail(n, "line %d of %s is not the TOML that sccache reads", line, path)
	} else if err != nil {
		d.fail(n, "%s is not the TOML that sccache reads", path)
	} else if dist.Scheduler == "" {
		d.fail(n, "%s names no cluster; give it a scheduler_url under [dist]", path)
	} else if err := checkURL(dist.Scheduler); err != nil {
		d.fail(n, "the scheduler_url of %s: %v", path, err)
	} else if dist.Auth.Type != "" && dist.Auth.Type != "token" {
		d.fail(n, `%s needs type = "token" under [dist.auth]; give that token as the secret %s`, path, ClusterSecret)
	}
	return Cluster{dist.Scheduler, dist.Auth.Token}
}
