package service

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// systemAccount is the user of a gate that runs apart from its agents.
const systemAccount = "whogoes"

// systemRoot is a variable so that tests stay in a scratch folder.
var systemRoot = "/"

// SystemSocket returns where the system's gate is reached.
func SystemSocket() string { return filepath.Join(systemRoot, "run", "whogoes.sock") }

// System returns the machine's one service that runs as a user of its own, and
// that only the user with the uid client may call. Managing it takes root.
func System(client int) (*Service, error) {
	if platform != "linux" {
		return nil, fault.Invalid.Errorf("--system is for Linux; here, run `whogoes start`")
	}
	return &Service{
		Home:    &config.Home{Dir: filepath.Join(systemRoot, "var", "lib", "whogoes")},
		Program: filepath.Join(systemRoot, "usr", "local", "lib", "whogoes", "whogoes"),
		manager: systemd{name: "whogoes", dir: filepath.Join(systemRoot, "etc", "systemd", "system"), system: true, client: client},
	}, nil
}

// StartSystem starts the System service on this program, of which it keeps a
// copy that only root can replace.
func (s *Service) StartSystem(ctx context.Context) error {
	if !s.Current() {
		if err := s.Stop(ctx); err != nil {
			return err
		}
		// sudo keeps a strict umask, which would hide the copy from the gate's user.
		if err := errors.Join(s.copyProgram(0o755), os.Chmod(filepath.Dir(s.Program), 0o755)); err != nil {
			return err
		}
	}
	if err := s.Start(ctx); err != nil {
		// Left in place, the socket would keep every caller waiting.
		return errors.Join(err, s.Stop(ctx))
	}
	return nil
}

// Adopt starts the System service on a copy of a user's state. If it does not
// come up, the copy is removed again. A state that is there is never replaced.
func (s *Service) Adopt(ctx context.Context, from *config.Home) error {
	if exists(s.Home.Dir) {
		return fault.Conflict.Errorf("%s holds a gate already; move it away first, as root", s.Home.Dir)
	}
	if err := s.copyState(ctx, from); err != nil {
		return err
	}
	if err := s.StartSystem(ctx); err != nil {
		return errors.Join(err, s.Uninstall(ctx), os.RemoveAll(s.Home.Dir))
	}
	return nil
}

func (s *Service) copyState(ctx context.Context, from *config.Home) (err error) {
	uid, gid, err := account(ctx, s.Home.Dir)
	if err != nil {
		return err
	}
	// As root, we must follow no link that leads out of the user's folder.
	source, err := os.OpenRoot(from.Dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if err := os.MkdirAll(filepath.Dir(s.Home.Dir), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(s.Home.Dir), ".whogoes-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()

	for _, name := range portable(from) {
		if err := fs.WalkDir(source.FS(), name, func(path string, entry fs.DirEntry, err error) error {
			target := filepath.Join(staging, path)
			switch {
			case err != nil:
			case entry.IsDir():
				err = os.Mkdir(target, 0o700)
			case entry.Type().IsRegular():
				err = copyFile(source, path, target)
			default:
				err = errors.New(path + " is not a plain file")
			}
			if err != nil {
				return err
			}
			return os.Lchown(target, uid, gid)
		}); err != nil {
			return fault.Config.Errorf("cannot copy %s, which is unchanged: %w", from.Dir, err)
		}
	}
	if err := os.Lchown(staging, uid, gid); err != nil {
		return err
	}
	return os.Rename(staging, s.Home.Dir)
}

func copyFile(source *os.Root, name, target string) error {
	in, err := source.Open(name)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return errors.Join(err, in.Close())
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close(), in.Close())
}

// account returns the ids of the gate's user, whom it adds if need be.
func account(ctx context.Context, home string) (uid, gid int, err error) {
	id := func(flag string) (int, error) {
		out, err := run(ctx, "id", flag, systemAccount)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(out)
	}
	if _, err := id("-u"); err != nil {
		if _, err := run(ctx, "useradd", "--system", "--user-group", "--no-create-home", "--home-dir", home, "--shell", "/usr/sbin/nologin", systemAccount); err != nil {
			return 0, 0, err
		}
	}
	if uid, err = id("-u"); err == nil {
		gid, err = id("-g")
	}
	return uid, gid, err
}
