package pipeline

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/publish"
	"nightwheel/pipeline/site"
)

// siteTarget is a site on a git branch or in a bucket.
type siteTarget struct {
	p    *Pipeline
	t    *target
	host publish.Host
}

func (p *Pipeline) newSiteTarget(t *target) (s siteTarget, err error) {
	s = siteTarget{p: p, t: t}
	switch {
	case t.Type == config.S3Target:
		s.host, err = publish.NewS3(publish.S3Options{
			Endpoint: t.Endpoint, Region: t.Region, Bucket: t.Bucket, Prefix: t.Prefix, Addressing: t.Addressing,
			AccessKey: p.token(t.AccessKey), SecretKey: p.token(t.SecretKey),
		})
	case t.Repo == "":
		err = fmt.Errorf("set publish.%s.repo: only in GitHub Actions does it have a default", t.Name)
	default:
		s.host = publish.NewGit(publish.GitOptions{
			Repo: t.Repo, Branch: t.Branch, Prefix: t.Prefix, User: t.User, Token: p.token(t.Token), Dir: p.path("branches", t.Name, rand.Text()),
			RewriteHistory: t.RewriteHistory, MaxFileSize: int64(t.MaxFileSize), MaxSiteSize: int64(t.MaxSiteSize),
		})
	}
	return s, err
}

func (s siteTarget) in(store site.Store) site.Site {
	settings := s.p.Plan.Config.Site
	return site.Site{Store: store, Channel: settings.Channel, URL: s.t.URL, KeepDays: settings.KeepDays}
}

func (s siteTarget) check(ctx context.Context) error {
	if err := s.host.Check(ctx); err != nil {
		return err
	}
	return s.host.View(ctx, func(store site.Store) error { return s.in(store).Check(ctx) })
}

func (s siteTarget) stage(ctx context.Context, l *lane) error {
	if !l.Wheel {
		return nil
	}
	var staged []site.Staged
	err := s.host.Update(ctx, fmt.Sprintf("Stage %s for %s", l.Version, l.Name), func(store site.Store) (err error) {
		staged, err = s.in(store).Stage(ctx, s.p.siteBuild(l), l.siteFiles(), time.Now())
		return err
	})
	if err != nil {
		return err
	}
	s.t.note("staged in %s", staged[0].Page)
	if s.t.URL == "" {
		return nil
	}
	err = s.p.installFrom(ctx, l, s.t.URL, staged, s.p.Plan.Config.Site.Tries)
	l.installed = l.installed || err == nil
	return err
}

func (s siteTarget) conclude(ctx context.Context, verdict site.Verdict) error {
	files := s.p.siteFiles()
	if len(files) == 0 {
		return nil
	}
	message := "Record the results of "
	if verdict.Promote {
		message = "Promote "
	}
	var promoted bool
	var notes []string
	err := s.host.Update(ctx, message+s.p.run.Version, func(store site.Store) (err error) {
		promoted, notes, err = s.in(store).Conclude(ctx, s.p.siteBuild(nil), verdict, time.Now())
		return err
	})
	if err != nil {
		return err
	}
	s.t.result.Promoted, s.t.result.Notes = promoted, append(s.t.result.Notes, notes...)
	if s.t.URL != "" {
		s.p.run.Install = append(s.p.run.Install, installCommands(s.in(nil), s.p.run.Date, promoted, files)...)
	}
	return nil
}

func installCommands(s site.Site, date string, promoted bool, files []site.File) []string {
	folder := date + "/"
	if promoted {
		folder = "latest/"
	}
	return strings.Split(s.InstallCommand(folder, files), "\n")
}
