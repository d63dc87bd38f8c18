package pages

import (
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/backend"
)

// S3 holds the keys of a site in a bucket.
type S3 struct {
	Place
	config.Bucket
}

// S3Defaults name the secrets as AWS's own tools do.
func S3Defaults(s config.Site, _ config.CI) *S3 {
	return &S3{
		Place:  Place{URL: s.URL, Health: s.Health},
		Bucket: config.Bucket{Addressing: "auto", AccessKey: "AWS_ACCESS_KEY_ID", SecretKey: "AWS_SECRET_ACCESS_KEY"},
	}
}

// Complete requires the store and the bucket.
func (s *S3) Complete(t config.Table) {
	s.Place.Complete(t)
	t.Require("endpoint", "bucket")
}

// Vet refuses nothing: a bucket takes any build.
func (*S3) Vet(plan.Target, plan.Vetting) {}

// Describe names the bucket.
func (s *S3) Describe(t plan.Target, _ *plan.Plan) []plan.Field {
	return s.describe(t, s.Endpoint, "bucket "+s.Name)
}

// Open gives the target.
func (s *S3) Open(t plan.Target, m target.Means) (target.Target, error) {
	host, err := backend.NewS3(backend.OptionsFor(s.Bucket, s.Prefix, m.Secrets))
	if err != nil {
		return nil, err
	}
	return s.on(host, t, m), nil
}
