package mcp

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/heic"
	"github.com/whogoes/whogoes/internal/scratch"
)

const (
	// maxHEIC is above any photo of a phone's.
	maxHEIC = 30_000_000
	// longestSide keeps a converted photo well under MaxInline.
	longestSide = "2048"
)

// inline reads an attachment for a tool's result, unless it is over MaxInline. A
// HEIC picture becomes a JPEG if sips can make one, and otherwise stays as it is.
func inline(ctx context.Context, sips string, file gate.Attachment, body io.Reader) (_ fetched, fits bool, _ error) {
	most, converts := MaxInline, sips != "" && heic.Is(file.Name, file.Type)
	if converts {
		most = maxHEIC
	}
	data, err := io.ReadAll(io.LimitReader(body, int64(most)+1))
	if err == nil && converts && len(data) <= most {
		if jpeg, err := toJPEG(ctx, sips, data); err == nil {
			data, file.Type = jpeg, "image/jpeg"
		}
	}
	file.Size = int64(len(data))
	return fetched{file, data}, len(data) <= MaxInline, err
}

func toJPEG(ctx context.Context, sips string, picture []byte) (_ []byte, err error) {
	scratch.Sweep()
	folder, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, folder.Erase()) }()
	path := filepath.Join(folder.Path, "picture.heic")
	if err := os.WriteFile(path, picture, 0o600); err != nil {
		return nil, err
	}
	if path, err = heic.Convert(ctx, sips, path, "-Z", longestSide); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
