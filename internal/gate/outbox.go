package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// The outbox holds each open request's payload and files in a folder of their
// own, and uploads that wait for a send. Being files, they leave nothing behind
// in a database.

const (
	// MaxUpload is the largest file that an agent may hand over.
	MaxUpload = 100_000_000
	// maxOutbox keeps agents from filling the disk.
	maxOutbox = 20 * MaxUpload
	// unclaimedLasts is how long an upload, or a payload whose filing broke off, is kept.
	unclaimedLasts = 15 * time.Minute
	maxFileName    = 255
	uploadPrefix   = "upload."
	payloadFile    = "payload.json"
)

func (g *Gate) outbox(elem ...string) string {
	return g.Home.Path(config.OutboxDir, filepath.Join(elem...))
}

// Upload names a file that the gate holds for a send.
type Upload struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
}

// Upload takes a file's bytes. The gate opens no path that a caller names.
func (g *Gate) Upload(ctx context.Context, caller Caller, body io.Reader) (Upload, error) {
	c, err := g.admit(ctx, caller, "upload", config.Send)
	if err != nil {
		return Upload{}, err
	}
	g.sweep(ctx)
	if g.outboxSize() > maxOutbox {
		return Upload{}, fault.Throttled.Errorf("too many files are waiting to be sent; try again when the owner has decided on them")
	}
	if err := os.MkdirAll(g.outbox(), 0o700); err != nil {
		return Upload{}, err
	}
	file, err := os.CreateTemp(g.outbox(), uploadPrefix)
	if err != nil {
		return Upload{}, err
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(body, MaxUpload+1))
	if err == nil && size > MaxUpload {
		err = ErrUploadTooLarge
	}
	upload := Upload{hex.EncodeToString(sum.Sum(nil)) + "." + hub.NewID(), size}
	if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
		err = c.record(ctx, hub.Entry{Outcome: hub.OK, Detail: count(int(size), "byte")})
	}
	if err == nil {
		err = os.Rename(file.Name(), c.uploadPath(upload.ID))
	}
	if err != nil {
		g.erase(filepath.Base(file.Name()))
		return Upload{}, err
	}
	return upload, nil
}

// ErrUploadTooLarge refuses a file past MaxUpload.
var ErrUploadTooLarge = fault.TooLarge.Errorf("a file can be at most %d MB", MaxUpload/1_000_000)

func (c *call) uploadPath(id string) string { return c.outbox(uploadPrefix + c.agent.Name + "." + id) }

// FileRef attaches an upload under a name.
type FileRef struct {
	Upload string `json:"upload" jsonschema:"the id that the upload returned"`
	Name   string `json:"name"`
}

func (f FileRef) sha256() string {
	sum, _, _ := strings.Cut(f.Upload, ".")
	return sum
}

func (c *call) uploaded(ref FileRef) (channel.File, error) {
	unfit := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	if strings.Trim(ref.Name, ". ") == "" || len(ref.Name) > maxFileName || strings.ContainsFunc(ref.Name, unfit) {
		return channel.File{}, fault.Invalid.Errorf("%.64q cannot be a file's name: give a name without folders or control characters", ref.Name)
	}
	if !strings.ContainsFunc(ref.Upload, unfit) {
		if info, err := os.Stat(c.uploadPath(ref.Upload)); err == nil {
			return channel.File{Name: ref.Name, Size: info.Size(), SHA256: ref.sha256(), Path: c.uploadPath(ref.Upload)}, nil
		}
	}
	return channel.File{}, fault.Invalid.Errorf("there is no such upload; each serves one send, within %.0f minutes, so upload the file again", unclaimedLasts.Minutes())
}

// hold stores a payload, takes its files from the uploads, and returns its ref.
func (g *Gate) hold(id string, payload []byte, files []channel.File) (string, error) {
	ref := id + "." + hub.NewID()
	err := os.MkdirAll(g.outbox(ref), 0o700)
	for i := 0; err == nil && i < len(files); i++ {
		err = os.Rename(files[i].Path, g.outbox(ref, strconv.Itoa(i)))
	}
	if err == nil {
		err = config.WriteFile(g.outbox(ref, payloadFile), payload, 0o600)
	}
	if err != nil {
		g.erase(ref)
		return "", fault.Unavailable.Errorf("cannot keep the request, so nothing was done: %w", err)
	}
	return ref, nil
}

// held returns a request's payload, if this gate holds the very one that was approved.
func (g *Gate) held(r hub.Request) ([]byte, error) {
	if isRefOf(r) {
		if payload, err := os.ReadFile(g.outbox(r.PayloadRef, payloadFile)); err == nil {
			if hash, err := g.payloadHash(r.Agent, r.Kind, r.Channel, payload); err != nil || hash == r.Hash {
				return payload, err
			}
		}
	}
	return nil, errNotHeld
}

// isRefOf reports whether a request names a folder that was made for it, and not another request's.
func isRefOf(r hub.Request) bool {
	suffix, ok := strings.CutPrefix(r.PayloadRef, r.ID+".")
	return ok && hub.IsName(r.ID) && hub.IsName(suffix)
}

var errNotHeld = fault.Refused.Errorf("the gate no longer holds what was approved, so nothing was done; ask again")

// heldFiles points files at their bytes, which must be those on the card.
func (g *Gate) heldFiles(r hub.Request, files []channel.File) error {
	for i := range files {
		files[i].Path = g.outbox(r.PayloadRef, strconv.Itoa(i))
		file, err := os.Open(files[i].Path)
		if err != nil {
			return errNotHeld
		}
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		if errors.Join(err, file.Close()) != nil || hex.EncodeToString(sum.Sum(nil)) != files[i].SHA256 {
			return errNotHeld
		}
	}
	return nil
}

// release erases an ended request's payload.
func (g *Gate) release(r hub.Request) {
	if isRefOf(r) {
		g.erase(r.PayloadRef)
	}
}

func (g *Gate) erase(name string) {
	if name == "" || !filepath.IsLocal(name) {
		return
	}
	if err := os.RemoveAll(g.outbox(name)); err != nil {
		g.Log.Error("cannot erase a draft yet", "error", err)
	}
}

// sweep erases whatever in the outbox no open request needs.
func (g *Gate) sweep(ctx context.Context) {
	entries, err := os.ReadDir(g.outbox())
	if err != nil || len(entries) == 0 {
		return
	}
	open, err := g.Hub.Requests(ctx, hub.RequestQuery{Open: true})
	if err != nil {
		return
	}
	for _, entry := range entries {
		name := entry.Name()
		if slices.ContainsFunc(open, func(r hub.Request) bool { return r.PayloadRef == name }) {
			continue
		}
		id, _, _ := strings.Cut(name, ".")
		r, err := g.Hub.Request(ctx, id)
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return
		}
		if r.PayloadRef == name {
			if r.Status.Ended() {
				g.erase(name)
			}
		} else if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unclaimedLasts {
			// Until then it may be an upload, or a payload that is just being filed.
			g.erase(name)
		}
	}
}

func (g *Gate) outboxSize() (size int64) {
	//nolint:errcheck // the walk never fails, since a file that has vanished takes no room
	filepath.WalkDir(g.outbox(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
