package call

import (
	"time"

	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/backend"
)

// timeToSave is also for the job's steps before the call, and for loading the module.
const timeToSave = 20 * time.Minute

// remoteCache is the config's bucket, or else the folder that the caller brought, or else nil.
func (c *Call) remoteCache() *cache.Remote {
	cfg := c.Plan.Config.Cache
	if cfg.Name == "" && !c.HasCache {
		return nil
	}
	open := func() (store.Host, error) {
		if cfg.Name == "" {
			return store.Direct(store.Folder(c.Folder.Cache())), c.CacheFault
		}
		if _, err := c.Secrets.Pick(cfg.Secrets()...); err != nil {
			return nil, err
		}
		return backend.NewS3(backend.OptionsFor(cfg.Bucket, cfg.Prefix, c.Secrets))
	}
	scanner := c.scannerFor(c.buildSecrets())
	openScanned := func() (store.Host, error) {
		host, err := open()
		return scannedCache{host, scanner}, err
	}
	var lanes []string
	for _, lane := range c.Plan.Config.Lanes {
		lanes = append(lanes, lane.Name)
	}
	// A folder comes back only when the run ends, so it is lost with a job that is killed for its time.
	var deadline time.Time
	if limit := c.Plan.Options.CI.TimeLimit(); limit > 0 && cfg.Name == "" {
		deadline = c.Started.Add(limit - timeToSave)
	}
	return &cache.Remote{
		Open: openScanned, Project: wheel.Normalize(c.name),
		MaxSize: int64(cfg.MaxSize), Lanes: lanes, Now: c.Started, Deadline: deadline, Scratch: c.Folder.Path(),
	}
}
