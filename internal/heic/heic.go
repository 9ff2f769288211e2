// Package heic makes a JPEG of an iPhone's picture, which no model's API takes as it is.
package heic

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const convertTime = 30 * time.Second

// Sips returns the system's converter, or "" where there is none.
func Sips() string {
	if runtime.GOOS == "darwin" {
		return "/usr/bin/sips"
	}
	return ""
}

// Is reports whether a file's name or type says that it is one.
func Is(name, mediaType string) bool {
	return strings.HasPrefix(mediaType, "image/hei") || slices.Contains([]string{".heic", ".heif"}, strings.ToLower(filepath.Ext(name)))
}

// Convert writes the JPEG beside the picture, and returns its path. The options are those of sips.
func Convert(ctx context.Context, sips, path string, options ...string) (jpeg string, _ error) {
	if sips == "" {
		return "", errors.New("it is a HEIC picture, which only macOS converts")
	}
	ctx, cancel := context.WithTimeout(ctx, convertTime)
	defer cancel()
	jpeg = path + ".jpg"
	err := exec.CommandContext(ctx, sips, slices.Concat(options, []string{"-s", "format", "jpeg", path, "--out", jpeg})...).Run()
	if err == nil {
		_, err = os.Stat(jpeg) // sips can fail and exit 0
	}
	if err != nil {
		return "", fmt.Errorf("it is a HEIC picture, which sips could not convert: %w", err)
	}
	return jpeg, nil
}
