package bundle

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// AddDir adds what a directory holds, less what an ignore file lists. An empty ignoreFile means the directory's own
// .dispatchignore, if it has one.
func (b *Bundle) AddDir(ctx context.Context, dir, ignoreFile string) error {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory", dir)
	}
	ignore, err := readIgnore(root, ignoreFile)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(local string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		name, err := filepath.Rel(root, local)
		if err != nil {
			return err
		}
		name = filepath.ToSlash(name)
		ignored := name != "." && ignore.matches(name, d.IsDir())
		switch {
		case ignored && d.IsDir():
			return fs.SkipDir
		case ignored:
			return nil
		case d.IsDir():
			return b.add(&entry{path: name, kind: tar.TypeDir})
		case d.Type() == fs.ModeSymlink:
			target, err := os.Readlink(local)
			if err != nil {
				return err
			}
			return b.add(&entry{path: name, kind: tar.TypeSymlink, target: filepath.ToSlash(target)})
		}
		return b.AddFile(name, local, false)
	})
}

// AddFile adds a local file under a name. It is executable if it is so locally, or if asked.
func (b *Bundle) AddFile(name, local string, executable bool) error {
	info, err := os.Stat(local)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file; leave it out", local)
	}
	return b.add(&entry{path: name, kind: tar.TypeReg, executable: executable || isExecutable(info.Mode()), size: info.Size(),
		open: func() (io.ReadCloser, error) { return os.Open(local) }})
}
