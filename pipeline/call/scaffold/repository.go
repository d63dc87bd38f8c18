package scaffold

import (
	"context"
	"os"
	"strings"

	"nightwheel/pipeline/sys/git"
)

// Repository is what git knows about the checkout. The zero value is that of a project with no tag.
type Repository struct {
	Tags []string
	// Incomplete is set if the project may have tags that the checkout does not show.
	Incomplete bool
	// Ignored are the files that git ignores, such as a version file that a build has left.
	Ignored []string
}

// ReadRepository asks git about the checkout in dir, which need not have a commit or even a repository yet.
func ReadRepository(ctx context.Context, dir string) Repository {
	if !exists(os.DirFS(dir), ".git") {
		return Repository{}
	}
	repo := git.Repo{Dir: dir}
	tags, err := repo.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags")
	if err != nil {
		return Repository{Incomplete: true} // such as a worktree, whose repository is elsewhere
	}
	// Git works here, and these only refine the answer.
	shallow, _ := repo.Run(ctx, "rev-parse", "--is-shallow-repository")
	ignored, _ := repo.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return Repository{
		Tags:       strings.Fields(tags),
		Incomplete: shallow == "true",
		Ignored:    strings.FieldsFunc(ignored, func(r rune) bool { return r == 0 }),
	}
}

// ignores is whether git ignores the file, or a folder above it.
func (r Repository) ignores(name string) bool {
	for _, ignored := range r.Ignored {
		if name == ignored || strings.HasSuffix(ignored, "/") && strings.HasPrefix(name, ignored) {
			return true
		}
	}
	return false
}
