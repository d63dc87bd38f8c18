package config

import "strings"

// Bucket holds the keys that a target and the cache have in common.
type Bucket struct {
	// The address of the S3 store.
	Endpoint string `toml:"endpoint" is:"url"`
	// The bucket's region.
	Region string `toml:"region" is:"word"`
	// The bucket's name.
	Name string `toml:"bucket" is:"name"`
	// How the bucket is addressed: `"auto"`, `"path"` or `"virtual"`.
	Addressing string `toml:"addressing" enum:"auto,path,virtual"`
	// The secret that holds the access key's id.
	AccessKey string `toml:"access-key" is:"secret"`
	// The secret that holds the secret key.
	SecretKey string `toml:"secret-key" is:"secret"`
}

// SessionToken names the secret that a temporary key needs.
// It follows the key's name, so no store gets another's token.
func (b Bucket) SessionToken() string {
	return strings.TrimSuffix(b.AccessKey, "_ACCESS_KEY_ID") + "_SESSION_TOKEN"
}

// Secrets names both keys, and their token.
func (b Bucket) Secrets() []Secret {
	return []Secret{{Name: b.AccessKey}, {Name: b.SecretKey}, {Name: b.SessionToken(), Optional: true}}
}

// Cache says where the lanes' caches outlive the engine. With no bucket, that is the folder of --cache.
type Cache struct {
	Bucket
	// The folder in the bucket.
	Prefix string `toml:"prefix" is:"path"`
	// The most that the project's caches hold there together.
	MaxSize Size `toml:"max-size"`
	// sccache's own config file in the project, which names an sccache-dist cluster that compiles for all lanes.
	// Its token is the secret `SCCACHE_DIST_AUTH_TOKEN`.
	SccacheConfig string `toml:"sccache-config" is:"path"`
	// Cluster is what that file says.
	Cluster Cluster `toml:"-"`
}

// The keys have names of their own, since every job gets them and only some get those that publish.
func defaultCache() Cache {
	return Cache{
		Bucket: Bucket{Addressing: "auto", AccessKey: "CACHE_ACCESS_KEY_ID", SecretKey: "CACHE_SECRET_ACCESS_KEY"},
		Prefix: "nightwheel-cache", MaxSize: 5 << 30,
	}
}

func (d *decoder) checkCache(table *node) {
	for _, key := range []string{"endpoint", "bucket", "region", "addressing", "access-key", "secret-key", "prefix"} {
		if !table.get(key).absent() {
			d.require(table, "endpoint", "bucket")
			return
		}
	}
}
