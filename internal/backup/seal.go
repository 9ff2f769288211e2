package backup

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"filippo.io/age"

	"github.com/whogoes/whogoes/internal/fault"
)

// Seal returns the backup's file.
func (f Files) Seal(password string) (io.Reader, error) {
	recipient, err := age.NewScryptRecipient(password)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	sealed, err := age.Encrypt(&out, recipient)
	if err != nil {
		return nil, err
	}
	archive := zip.NewWriter(sealed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write(f[name])
		}
		if err != nil {
			return nil, err
		}
	}
	return &out, errors.Join(archive.Close(), sealed.Close())
}

// Unseal reads a backup's file, whole or not at all.
func Unseal(file io.Reader, password string) (Files, error) {
	files, err := unseal(file, password)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, fault.Unauthorized.Errorf("that password does not open the backup; give the one that you had when you made it")
	} else if err != nil {
		// The cause may quote the file's first line, which is no help.
		return nil, fault.Invalid.Errorf("this is not a file that `whogoes backup` made, or it is damaged or cut short")
	}
	return files, nil
}

func unseal(file io.Reader, password string) (Files, error) {
	identity, err := age.NewScryptIdentity(password)
	if err != nil {
		return nil, err
	}
	opened, err := age.Decrypt(file, identity)
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(opened)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(plain), int64(len(plain)))
	if err != nil {
		return nil, err
	}
	files := Files{}
	for _, entry := range archive.File {
		if files[entry.Name], err = fs.ReadFile(archive, entry.Name); err != nil {
			return nil, err
		}
	}
	return files, nil
}
