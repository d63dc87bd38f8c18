package call

import (
	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/backend"
)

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
	return &cache.Remote{
		Open: openScanned, Project: wheel.Normalize(c.name),
		MaxSize: int64(cfg.MaxSize), Lanes: lanes, Now: c.Started, Scratch: c.Folder.Path(),
	}
}
